//! The full-screen view, and its keys.

use std::io::{IsTerminal, stdin};
use std::sync::mpsc;

use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use crate::cli::terminal::Screen;
use crate::cli::terminal::frame::{self, Controls};
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::events::EventKind;
use crate::ids::SessionKey;
use crate::overview::{ChangeWatcher, DashboardData};
use crate::platform::{SignalCatcher, shut_down, shutting_down};
use crate::text::join;
use crate::watchdog::Watchdog;

/// Watch every agent's spend, the plan and the alerts, full screen
///
/// Up and down, or j and k, pick a session; a lets it run on for 30 minutes; s stops it, after showing the evidence and
/// asking; q quits. It stops nothing by itself: that is the job of `watch`. It prints no records: `status` does.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuer dashboard\n  cuer dashboard --once")]
pub struct Args {
    /// Print one frame, as happens in a pipe
    #[arg(long)]
    once: bool,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (watchdog, workspace) = (
        Watchdog::open(app.machine_for_guard()?)?,
        app.workspace_if_any()?,
    );
    let glance = DashboardData::read(&watchdog, workspace)?;
    if args.once || !out.is_terminal || !stdin().is_terminal() {
        return out.styled(&(frame::once(&glance, size().0).join("\n") + "\n"));
    }
    let mut pulse = ChangeWatcher::new();
    let (_catcher, screen) = (SignalCatcher::new(pulse.waker())?, Screen::enter()?);
    let inputs = listen(pulse.waker());
    let mut dashboard = Dashboard {
        watchdog,
        glance,
        controls: Controls::default(),
        stopping: None,
    };
    let mut is_stale = true;
    while !shutting_down() {
        if is_stale {
            dashboard.move_selection(0);
            screen.draw(&frame::full(&dashboard.glance, &dashboard.controls, size()))?;
        }
        // A half-edited configuration, or a full disk, is shown and outlived.
        let looked = pulse
            .beat(&dashboard.watchdog.meter, workspace)
            .and_then(|is_due| {
                if is_due {
                    dashboard.watchdog.reload()?;
                    (dashboard.glance, dashboard.controls.fault) =
                        (DashboardData::read(&dashboard.watchdog, workspace)?, None);
                }
                Ok(is_due)
            });
        is_stale = looked.unwrap_or_else(|error| {
            dashboard.controls.fault = Some(Failure::describe(&error));
            true
        });
        for input in inputs.try_iter() {
            is_stale = true;
            if let Event::Key(key) = input {
                dashboard.controls.message = dashboard
                    .press(key)
                    .unwrap_or_else(|error| Some(Failure::describe(&error)));
            }
        }
    }
    Ok(())
}

/// Columns and rows.
fn size() -> (usize, usize) {
    console::Term::stdout()
        .size_checked()
        .map_or((80, 24), |(rows, columns)| (columns.into(), rows.into()))
}

/// Keys and resizes.
fn listen(wake: impl Fn() + Send + 'static) -> mpsc::Receiver<Event> {
    let (sender, inputs) = mpsc::channel();
    std::thread::spawn(move || {
        while event::read().is_ok_and(|input| sender.send(input).is_ok()) {
            wake();
        }
        shut_down();
    });
    inputs
}

struct Dashboard<'a> {
    watchdog: Watchdog<'a>,
    glance: DashboardData,
    controls: Controls,
    /// The session that the question on the screen is about.
    stopping: Option<SessionKey>,
}

impl Dashboard<'_> {
    /// The selection is a session, not a row: rows move as agents spend.
    fn move_selection(&mut self, rows: isize) {
        let (working, selected) = (&self.glance.working, self.controls.selected.as_ref());
        let place = working
            .iter()
            .position(|session| Some(&session.key) == selected);
        let place = place.map_or(0, |place| place.saturating_add_signed(rows));
        self.controls.selected = working
            .get(place)
            .or(working.last())
            .map(|session| session.key.clone());
    }

    /// Returns what to tell the user.
    fn press(&mut self, key: KeyEvent) -> Result<Option<String>> {
        let selected = self.controls.selected.clone();
        match (key.code, self.stopping.take(), selected) {
            (KeyCode::Char('c'), ..) if key.modifiers == KeyModifiers::CONTROL => shut_down(),
            _ if key
                .modifiers
                .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
            (KeyCode::Char('y' | 'Y'), Some(session), _) => {
                return self.stop(&session, false).map(Some);
            }
            (_, Some(_), _) => return Ok(Some("It was left running.".into())),
            (KeyCode::Char('q') | KeyCode::Esc, ..) => shut_down(),
            (KeyCode::Down | KeyCode::Char('j'), ..) => self.move_selection(1),
            (KeyCode::Up | KeyCode::Char('k'), ..) => self.move_selection(-1),
            (KeyCode::Char('a'), _, Some(session)) => {
                let events = self.watchdog.ack(
                    &[self.watchdog.find(session.as_str())?.key],
                    Watchdog::USUAL_ACK,
                    None,
                )?;
                return Ok(events.into_iter().next().map(|event| event.message));
            }
            (KeyCode::Char('s'), _, Some(session)) => return self.stop(&session, true).map(Some),
            _ => {}
        }
        Ok(None)
    }

    fn stop(&mut self, session: &SessionKey, dry_run: bool) -> Result<String> {
        let events = self
            .watchdog
            .stop(&self.watchdog.find(session.as_str())?, dry_run)?;
        let said = join(events.iter().map(|event| &event.message), " ");
        if events
            .iter()
            .all(|event| event.kind != EventKind::SessionWouldStop)
        {
            return Ok(said);
        }
        self.stopping = Some(session.to_owned());
        Ok(format!("{said}. Stop it? [y/N]"))
    }
}
