//! Borrowing the whole terminal, and giving it back.

use std::io::{Write, stdout};

use anyhow::Result;
use crossterm::terminal::{self, Clear, ClearType, DisableLineWrap, EnableLineWrap};
use crossterm::{cursor, execute, queue};

/// A terminal's size, in cells.
#[derive(Clone, Copy)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    /// What output is made to fit when it does not go to a terminal.
    const STANDARD: Self = Self {
        width: 80,
        height: 24,
    };

    pub fn of_stdout() -> Self {
        match console::Term::stdout().size_checked() {
            Some((rows, columns)) => Self {
                width: columns.into(),
                height: rows.into(),
            },
            None => Self::STANDARD,
        }
    }
}

/// The terminal's alternate screen, in raw mode, until this is dropped.
pub struct Screen;

impl Screen {
    pub fn enter() -> Result<Self> {
        // A release build aborts on a panic, and so drops nothing.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
        }));
        terminal::enable_raw_mode()?;
        // From here on, a failure restores the terminal too.
        let screen = Self;
        execute!(
            stdout(),
            terminal::EnterAlternateScreen,
            DisableLineWrap,
            cursor::Hide
        )?;
        Ok(screen)
    }

    /// In one write, over what was there, so that nothing flickers.
    pub fn draw(&self, lines: &[String]) -> Result<()> {
        let mut frame = Vec::new();
        for (row, line) in (0..).zip(lines) {
            queue!(frame, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine))?;
            frame.extend(line.as_bytes());
        }
        stdout().write_all(&frame)?;
        Ok(stdout().flush()?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// The terminal may be gone.
fn restore() {
    let _ = execute!(
        stdout(),
        cursor::Show,
        EnableLineWrap,
        terminal::LeaveAlternateScreen
    );
    let _ = terminal::disable_raw_mode();
}
