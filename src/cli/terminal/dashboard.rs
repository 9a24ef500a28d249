//! The full-screen dashboard: keeping it up to date, and its keys.

use std::sync::mpsc;

use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::frame::{self, Controls};
use super::screen::{Screen, Size};
use crate::error::Failure;
use crate::events::{self, EventKind};
use crate::ids::SessionKey;
use crate::overview::{ChangeWatcher, DashboardData};
use crate::platform::{SignalCatcher, shut_down, shutting_down};
use crate::store::Workspace;
use crate::text::join;
use crate::watchdog::Watchdog;

/// Fills the terminal until the user quits or a signal comes.
pub fn run(watchdog: Watchdog, workspace: Option<&Workspace>, data: DashboardData) -> Result<()> {
    let mut changes = ChangeWatcher::new();
    let _catcher = SignalCatcher::new(changes.waker())?;
    let screen = Screen::enter()?;
    let inputs = read_inputs(changes.waker());
    let mut dashboard = Dashboard {
        watchdog,
        workspace,
        data,
        controls: Controls::default(),
        stop_to_confirm: None,
    };
    let mut needs_drawing = true;
    while !shutting_down() {
        if needs_drawing {
            dashboard.draw(&screen)?;
        }
        needs_drawing = match dashboard.refresh(&mut changes) {
            Ok(has_changed) => has_changed,
            // A half-edited configuration, or a full disk, is shown and outlived.
            Err(error) => {
                dashboard.controls.fault = Some(Failure::describe(&error));
                true
            }
        };
        for input in inputs.try_iter() {
            needs_drawing = true;
            if let Event::Key(key) = input {
                let outcome = dashboard.press(key);
                dashboard.controls.message =
                    outcome.unwrap_or_else(|error| Some(Failure::describe(&error)));
            }
        }
    }
    Ok(())
}

/// Keys and resizes. When the terminal goes, so does the dashboard.
fn read_inputs(wake: impl Fn() + Send + 'static) -> mpsc::Receiver<Event> {
    let (sender, inputs) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(input) = event::read() {
            let Ok(()) = sender.send(input) else { break };
            wake();
        }
        shut_down();
    });
    inputs
}

struct Dashboard<'a> {
    watchdog: Watchdog<'a>,
    workspace: Option<&'a Workspace>,
    data: DashboardData,
    controls: Controls,
    /// The session that the question on the screen is about.
    stop_to_confirm: Option<SessionKey>,
}

impl Dashboard<'_> {
    fn draw(&mut self, screen: &Screen) -> Result<()> {
        // The selected session may have finished.
        self.move_selection(0);
        screen.draw(&frame::full(&self.data, &self.controls, Size::of_stdout()))
    }

    /// Waits briefly for a change, and tells whether there was one.
    fn refresh(&mut self, changes: &mut ChangeWatcher) -> Result<bool> {
        let has_changed = changes.poll(&self.watchdog.meter, self.workspace)?;
        if has_changed {
            self.watchdog.reload()?;
            self.data = DashboardData::read(&self.watchdog, self.workspace)?;
            self.watchdog.note_store_fault();
            self.controls.fault = self.watchdog.describe_faults();
        }
        Ok(has_changed)
    }

    /// The selection is a session, not a row: rows move as agents spend.
    fn move_selection(&mut self, rows: isize) {
        let working = &self.data.working;
        let selected = self.controls.selected.as_ref();
        let current = working
            .iter()
            .position(|session| Some(&session.key) == selected);
        let next = current.map_or(0, |index| index.saturating_add_signed(rows));
        let session = working.get(next).or(working.last());
        self.controls.selected = session.map(|session| session.key.clone());
    }

    /// Returns what to tell the user.
    fn press(&mut self, key: KeyEvent) -> Result<Option<String>> {
        // Any key ends the question.
        let stop_to_confirm = self.stop_to_confirm.take();
        if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL {
            shut_down();
        }
        if key
            .modifiers
            .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
        {
            return Ok(None);
        }
        if let Some(session) = stop_to_confirm {
            return Ok(Some(match key.code {
                KeyCode::Char('y' | 'Y') => self.stop(&session)?,
                _ => "It was left running.".into(),
            }));
        }
        match (key.code, self.controls.selected.clone()) {
            (KeyCode::Char('a'), Some(session)) => return Ok(Some(self.ack(&session)?)),
            (KeyCode::Char('s'), Some(session)) => return Ok(Some(self.offer_stop(session)?)),
            (KeyCode::Char('q') | KeyCode::Esc, _) => shut_down(),
            (KeyCode::Down | KeyCode::Char('j'), _) => self.move_selection(1),
            (KeyCode::Up | KeyCode::Char('k'), _) => self.move_selection(-1),
            _ => {}
        }
        Ok(None)
    }

    fn ack(&self, key: &SessionKey) -> Result<String> {
        let session = self.watchdog.find(key.as_str())?;
        let events = self
            .watchdog
            .ack(&[session.key], Watchdog::USUAL_ACK, None)?;
        Ok(messages(&events))
    }

    /// Shows what a stop would do and, if it would do anything, asks for a yes.
    fn offer_stop(&mut self, key: SessionKey) -> Result<String> {
        let session = self.watchdog.find(key.as_str())?;
        let dry_run = true;
        let events = self.watchdog.stop(&session, dry_run)?;
        let would_stop = events
            .iter()
            .any(|event| event.kind == EventKind::SessionWouldStop);
        if !would_stop {
            return Ok(messages(&events));
        }
        self.stop_to_confirm = Some(key);
        Ok(format!("{}. Stop it? [y/N]", messages(&events)))
    }

    fn stop(&self, key: &SessionKey) -> Result<String> {
        let session = self.watchdog.find(key.as_str())?;
        let dry_run = false;
        Ok(messages(&self.watchdog.stop(&session, dry_run)?))
    }
}

fn messages(events: &[events::Event]) -> String {
    join(events.iter().map(|event| &event.message), " ")
}
