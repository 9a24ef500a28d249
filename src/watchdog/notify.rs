//! Telling the user, on the desktop and through their own command. Neither can hold up or fail a stop.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Event, Watchdog, ledger};
use crate::process;
use crate::store::Machine;
use crate::text::printable;

const PATIENCE: Duration = Duration::from_secs(10);

/// Those under way, which are waited for before cuer exits.
#[derive(Default)]
pub struct Deliveries(Vec<JoinHandle<()>>);

impl Drop for Deliveries {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|delivery| drop(delivery.join()));
    }
}

impl Watchdog<'_> {
    /// The command gets every event. The desktop gets only the last about each session.
    pub fn announce(&self, events: &[Event]) {
        let is_last = |(index, event): &(usize, &Event)| {
            event.session.is_none() || events[index + 1..].iter().all(|later| later.session != event.session)
        };
        if self.settings.desktop_notifications {
            self.deliver(
                "desktop",
                events.iter().enumerate().filter(is_last).map(|(_, event)| event.clone()).collect(),
                show,
            );
        }
        let command = self.settings.notify_command.clone();
        if !command.is_empty() {
            self.deliver("command", events.to_vec(), move |event| pipe(event, &command));
        }
    }

    fn deliver(
        &self,
        channel: &'static str,
        events: Vec<Event>,
        send: impl Fn(&Event) -> Result<()> + Send + 'static,
    ) {
        if events.is_empty() {
            return;
        }
        let env = self.machine.env.clone();
        let delivery = thread::spawn(move || {
            for (event, error) in events.iter().filter_map(|event| Some((event, send(event).err()?))) {
                let message = format!("the {channel} notification of {} failed: {error:#}", event.event);
                let failure = Event::new("notification.failed", event.session.as_deref(), message)
                    .with(json!({ "channel": channel }));
                let _ = Machine::open_for_guard(&env).and_then(|machine| ledger::append(&machine, &failure));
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
        patiently(process::notification_service)
    }
}

fn show(event: &Event) -> Result<()> {
    let title = format!("cuer: {}", event.event.replace(['.', '_'], " "));
    let body = printable(&event.message).into_owned();
    patiently(move || process::notify(&title, &body))
}

fn pipe(event: &Event, command: &str) -> Result<()> {
    let mut child =
        process::shell(command).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // It need not read the event.
    child.stdin.take().map(|mut stdin| stdin.write_all(format!("{}\n", json!(event)).as_bytes()));
    process::await_briefly(&mut child, PATIENCE)
}

fn patiently(call: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let (sender, outcome) = mpsc::channel();
    thread::spawn(move || sender.send(call()));
    outcome.recv_timeout(PATIENCE).context("the notification service did not answer")?
}
