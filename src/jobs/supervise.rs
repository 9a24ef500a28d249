//! Running one process of a job, and stopping it when the job may spend no more.

use std::cell::RefCell;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Job;
use super::nested::NestedAgents;
use crate::agents::is_shared_service;
use crate::events::Event;
use crate::meter::{Meter, RefreshScope, Spend, WriterState};
use crate::platform::{self, Child, Ending, Stream};
use crate::store::StoreVersion;
use crate::text::join;
use crate::units::Period;
use crate::watchdog::{Breach, Verdict};

/// How often the job makes sure that its store is the live one, and up to date.
const RENEW_EVERY: Duration = Duration::from_millis(50);
/// A job whose spend cannot be worked out for this long is stopped.
const LONGEST_BLINDNESS: Duration = Duration::from_secs(5);

/// Follows a process's output.
pub trait Listener {
    fn on_line(&mut self, stream: Stream, line: &[u8]);

    fn is_wanted(&mut self) -> bool;

    /// Changes whenever the output has reported more spend.
    fn reported_tokens(&self) -> u64 {
        0
    }

    /// What the output has reported and no log shows.
    fn unlogged_spend(&self, _: &Meter) -> Result<Spend> {
        Ok(Spend::default())
    }
}

/// What a process's time counts against.
#[derive(Clone, Copy)]
pub enum TimeLimit {
    /// The budget's timeout.
    Agent,
    /// A timeout of its own.
    Script(Option<Period>),
}

/// What is kept from one look at the budget to the next.
struct Supervision<'a> {
    nested: NestedAgents<'a>,
    /// Moves later by the time spent suspended.
    began: Instant,
    time_suspended: Duration,
    last_renewal: Instant,
    last_success: Instant,
    /// How much of the usage file has been read.
    usage_offset: u64,
    /// Spend is summed again only when this changes.
    summed_at: Option<Sources>,
    /// The ledger's note that this job is stopping the process.
    stopping: Option<Event>,
}

/// All that a job's spend is worked out from.
#[derive(PartialEq)]
struct Sources {
    store: StoreVersion,
    reported_tokens: u64,
}

impl Job<'_> {
    /// When this returns, nothing that the process started is running, and all that it spent has
    /// been read.
    pub(super) fn supervise(
        &mut self,
        mut command: Command,
        input: String,
        time_limit: TimeLimit,
        listener: &mut dyn Listener,
    ) -> Result<Ending<Verdict>> {
        let watchdog = self.watchdog;
        command.env(
            "CUER_USAGE_FILE",
            watchdog.meter.prepare_usage_file(self.id())?,
        );
        let requests_before = self.spend()?.requests;
        let mut child = Child::start(command, input, &self.running.mark, is_shared_service)?;
        self.running.worker = child.identity.clone();
        self.running.agent_began = matches!(time_limit, TimeLimit::Agent).then(platform::awake);
        watchdog.save_job(&self.running)?;

        let now = Instant::now();
        let mut supervision = Supervision {
            nested: NestedAgents::new(watchdog),
            time_suspended: platform::time_suspended(),
            began: now,
            last_renewal: now,
            last_success: now,
            usage_offset: 0,
            summed_at: None,
            stopping: None,
        };
        let listener = RefCell::new(listener);
        let ending = child.wait_with(
            |stream, line| listener.borrow_mut().on_line(stream, line),
            || self.reason_to_stop(time_limit, &mut supervision, *listener.borrow_mut()),
        )?;

        if !child.survivors.is_empty() {
            let pids = join(&child.survivors, ", ");
            let warnings = &watchdog.machine.env.warnings;
            warnings.warn(format_args!(
                "these processes of a job would not end: {pids}"
            ));
        }
        if let Some(stopping) = supervision.stopping {
            watchdog.announce(&[watchdog.confirm_stop(stopping)?]);
        }
        self.running.worker = None;
        self.running.agent_began = None;
        watchdog.save_job(&self.running)?;
        watchdog.meter.refresh(&RefreshScope::Recent)?;
        supervision.nested.read_logs()?;
        watchdog
            .meter
            .read_usage_file(self.id(), supervision.usage_offset, WriterState::Ended)?;
        self.attribution.conclude(watchdog, &self.running)?;
        if matches!(time_limit, TimeLimit::Script(_)) && self.spend()?.requests == requests_before {
            self.unseen_agent = self.unseen_agent.or(supervision.nested.lasting);
        }
        // A watchdog, or `cuer stop`, may have ended it.
        Ok(watchdog.verdict(self.id())?.map_or(ending, Ending::Stopped))
    }

    fn reason_to_stop(
        &mut self,
        time_limit: TimeLimit,
        supervision: &mut Supervision,
        listener: &mut dyn Listener,
    ) -> Result<Option<Verdict>> {
        self.discount_suspension(supervision)?;
        match self.breach(supervision, listener) {
            Ok(Some(breach)) => {
                // Nothing that goes wrong with the ledger may keep the job running.
                supervision.stopping = self
                    .watchdog
                    .mark_over_budget(&self.running, breach)
                    .unwrap_or_default();
                return Ok(Some(Verdict::Over(breach)));
            }
            Ok(None) => supervision.last_success = Instant::now(),
            Err(error) if supervision.last_success.elapsed() >= LONGEST_BLINDNESS => {
                return Err(error.context("the job was stopped, since its budget cannot be kept"));
            }
            Err(_) => {}
        }
        Ok(match time_limit {
            _ if platform::shutting_down() => Some(Verdict::Interrupted),
            _ if !listener.is_wanted() => Some(Verdict::Withdrawn),
            TimeLimit::Script(Some(timeout)) if supervision.began.elapsed() >= timeout.0 => {
                Some(Verdict::TimedOut(timeout))
            }
            _ => None,
        })
    }

    /// Time for which the job was suspended with cuer counts against no timeout.
    fn discount_suspension(&mut self, supervision: &mut Supervision) -> Result<()> {
        let pause = platform::time_suspended() - supervision.time_suspended;
        if pause.is_zero() {
            return Ok(());
        }
        supervision.time_suspended += pause;
        supervision.began += pause;
        supervision.last_success += pause;
        self.running.agent_began = self.running.agent_began.map(|began| began + pause);
        self.watchdog.save_job(&self.running)
    }

    fn breach(
        &mut self,
        supervision: &mut Supervision,
        listener: &dyn Listener,
    ) -> Result<Option<Breach>> {
        let meter = &self.watchdog.meter;
        let is_renewal_due = supervision.last_renewal.elapsed() >= RENEW_EVERY;
        if is_renewal_due {
            self.follower.bring_up_to_date(meter)?;
            supervision.nested.follow(&self.running.mark)?;
            supervision.last_renewal = Instant::now();
        }
        // What was read into a copy of the store is lost with it.
        let offset =
            meter.read_usage_file(self.id(), supervision.usage_offset, WriterState::Running)?;
        supervision.usage_offset = if meter.machine.is_on_copy() {
            0
        } else {
            offset
        };

        let sources = Some(Sources {
            store: meter.machine.version()?,
            reported_tokens: listener.reported_tokens(),
        });
        let overtime = self.running.overtime();
        if sources == supervision.summed_at {
            return Ok(overtime);
        }
        self.attribution.update(self.watchdog, &self.running)?;
        let mut breach = self.overspend(listener)?;
        if breach.is_some() {
            // A session that was placed by its directory may since have shown that it is the
            // user's.
            self.attribution.conclude(self.watchdog, &self.running)?;
            breach = self.overspend(listener)?;
        }
        supervision.summed_at = sources;
        Ok(breach.or(overtime))
    }

    fn overspend(&self, listener: &dyn Listener) -> Result<Option<Breach>> {
        let meter = &self.watchdog.meter;
        // One view, or a request that reached the log in between would count as both logged and
        // unlogged.
        meter.machine.snapshot(|| {
            self.running
                .budget
                .overspend(meter, listener.unlogged_spend(meter)?)
        })
    }
}
