//! Telling the user, on the desktop and through their own command. Neither can hold up or fail a
//! stop.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::Watchdog;
use crate::events::{Event, EventKind, EventRecord, Journal};
use crate::platform;
use crate::store::Machine;
use crate::text::printable;

/// How long a channel gets for one event.
const PATIENCE: Duration = Duration::from_secs(10);

/// The notifications that are under way. They are waited for before cuer exits.
#[derive(Default)]
pub struct Deliveries(Vec<JoinHandle<()>>);

impl Drop for Deliveries {
    fn drop(&mut self) {
        for delivery in self.0.drain(..) {
            let _ = delivery.join();
        }
    }
}

impl Watchdog<'_> {
    /// The command gets every event. The desktop gets only the last about each session.
    pub fn announce(&self, events: &[Event]) {
        if self.settings.desktop_notifications {
            self.deliver("desktop", last_about_each_session(events), show);
        }
        let command = self.settings.notify_command.clone();
        if !command.is_empty() {
            self.deliver("command", events.to_vec(), move |event| {
                pipe(event, &command)
            });
        }
    }

    fn deliver(
        &self,
        channel: &'static str,
        events: Vec<Event>,
        send: impl Fn(&EventRecord) -> Result<()> + Send + 'static,
    ) {
        if events.is_empty() {
            return;
        }
        let env = self.machine.env.clone();
        // An alert about a damaged store must go out even without the id.
        let machine_id = self.machine.id().unwrap_or_default();
        let delivery = thread::spawn(move || {
            for event in events {
                let record = event.into_record(&machine_id);
                if let Err(error) = send(&record)
                    && let Ok(machine) = Machine::open_for_guard(&env)
                {
                    let failure = failure_of(record, channel, &error);
                    let _ = machine.save(&[Journal::ledger_entry(&failure)]);
                }
            }
        });
        let deliveries = &mut self.deliveries.borrow_mut().0;
        deliveries.retain(|delivery| !delivery.is_finished());
        deliveries.push(delivery);
    }

    /// Waits for the deliveries that are under way.
    pub(super) fn finish_deliveries(&self) {
        drop(self.deliveries.take());
    }

    /// Whether anything on the desktop would show a notification.
    pub fn check_desktop() -> Result<()> {
        with_timeout(platform::notification_service)
    }
}

fn last_about_each_session(events: &[Event]) -> Vec<Event> {
    let mut last = Vec::<Event>::new();
    for event in events {
        last.retain(|earlier| event.session.is_none() || earlier.session != event.session);
        last.push(event.clone());
    }
    last
}

fn failure_of(event: EventRecord, channel: &str, error: &anyhow::Error) -> Event {
    let message = format!(
        "the {channel} notification of {} failed: {error:#}",
        event.kind
    );
    let failure =
        Event::new(EventKind::NotificationFailed, message).with(json!({ "channel": channel }));
    Event {
        session: event.session,
        ..failure
    }
}

fn show(event: &EventRecord) -> Result<()> {
    let title = format!("cuer: {}", event.kind.name().replace(['.', '_'], " "));
    let body = printable(&event.message).into_owned();
    with_timeout(move || platform::notify(&title, &body))
}

fn pipe(event: &EventRecord, script: &str) -> Result<()> {
    let mut command = platform::shell(script);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // It need not read the event.
        let _ = stdin.write_all(format!("{}\n", json!(event)).as_bytes());
    }
    platform::await_briefly(&mut child, PATIENCE)
}

fn with_timeout(call: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let (sender, outcome) = mpsc::channel();
    thread::spawn(move || sender.send(call()));
    outcome
        .recv_timeout(PATIENCE)
        .context("the notification service did not answer")?
}
