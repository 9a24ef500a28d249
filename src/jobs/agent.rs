//! Running an account's agent or command, and finding out what it spent.

use std::process::ExitStatus;

use anyhow::Result;

use super::Job;
use super::supervise::{Listener, TimeLimit};
use crate::accounts::{Assignment, Engine, Worker};
use crate::agents::{Agent, AgentReport, Headless};
use crate::ids::SessionKey;
use crate::meter::{Binding, JobId, Meter, Spend};
use crate::platform::{Ending, Stream};
use crate::random;
use crate::text::{Tail, ending, one_line};
use crate::units::Time;
use crate::watchdog::Verdict;

const LONGEST_ANSWER: usize = 64 << 20;
/// How much of its other output is kept, to explain a failure.
const LAST_WORDS: usize = 2000;

/// How an account's agent or command ended.
pub struct AgentRun {
    pub ending: Ending<Verdict>,
    /// Unless it was stopped, this has either `finished` or an `error`.
    pub report: AgentReport,
    /// Whether a log, or its own report, showed any request.
    pub is_metered: bool,
}

impl Job<'_> {
    /// `log` gets its output, without secrets. `is_wanted` is asked many times a second, so it must
    /// not wait.
    pub fn run_agent(
        &mut self,
        worker: &Worker,
        assignment: Assignment,
        log: &mut dyn FnMut(&str),
        is_wanted: &mut dyn FnMut() -> bool,
    ) -> Result<AgentRun> {
        let meter = &self.watchdog.meter;
        let agent = match worker.account.engine() {
            Engine::Agent(agent, headless) => Some((agent, headless)),
            _ => None,
        };
        let mut listener = AgentListener {
            meter,
            job: self.id(),
            worker,
            agent,
            session: None,
            report: AgentReport::default(),
            last_words: Tail::new(LAST_WORDS),
            log,
            is_wanted,
        };
        let session = random::uuid().to_string();
        if let Some((agent, headless)) = agent
            && headless.takes_session
        {
            listener.bind(agent, &session)?;
        }
        let requests_before = self.spend()?.requests;
        let launch = worker.command(&assignment, &session)?;
        let ending = self.supervise(
            launch.command,
            assignment.prompt,
            TimeLimit::Agent,
            &mut listener,
        )?;
        drop(launch.files);

        meter.add_unlogged(self.id(), listener.session.as_ref(), &listener.report.usage)?;
        if let Ending::Exited(status) = ending {
            listener.conclude(status);
        }
        Ok(AgentRun {
            ending,
            report: listener.report,
            is_metered: self.spend()?.requests > requests_before,
        })
    }
}

struct AgentListener<'a> {
    meter: &'a Meter<'a>,
    job: JobId,
    worker: &'a Worker,
    /// None for a command.
    agent: Option<(&'static Agent, &'static Headless)>,
    /// The key of its session, once that is bound to the job.
    session: Option<SessionKey>,
    report: AgentReport,
    last_words: Tail,
    log: &'a mut dyn FnMut(&str),
    is_wanted: &'a mut dyn FnMut() -> bool,
}

impl Listener for AgentListener<'_> {
    fn on_line(&mut self, stream: Stream, line: &[u8]) {
        let line = self.worker.redact(line);
        (self.log)(&line);
        match (stream, self.agent) {
            (Stream::Out, Some((agent, headless)))
                if let Ok(event) = serde_json::from_str(&line) =>
            {
                (headless.on_line)(&mut self.report, &event);
                if let Some(id) = self
                    .report
                    .session
                    .clone()
                    .filter(|_| self.session.is_none())
                {
                    // This is tried again with the next line. Meanwhile, the budget counts what the
                    // output reports.
                    let _ = self.bind(agent, &id);
                }
            }
            (Stream::Out, None) if self.report.answer.len() < LONGEST_ANSWER => {
                self.report.answer += &line
            }
            _ => self.last_words.push(&line),
        }
    }

    fn is_wanted(&mut self) -> bool {
        (self.is_wanted)()
    }

    fn reported_tokens(&self) -> u64 {
        self.report
            .usage
            .iter()
            .map(|usage| usage.tokens.total())
            .sum()
    }

    fn unlogged_spend(&self, meter: &Meter) -> Result<Spend> {
        let unlogged = meter.unlogged(self.session.as_ref(), &self.report.usage)?;
        Ok(meter.price_reported(unlogged))
    }
}

impl AgentListener<'_> {
    fn bind(&mut self, agent: &Agent, id: &str) -> Result<()> {
        let session = SessionKey::new(agent.id, id);
        self.meter.bind(&Binding {
            session: &session,
            job: self.job,
            since: Time::MIN,
            is_proof: true,
        })?;
        self.session = Some(session);
        Ok(())
    }

    /// Gives the report either `finished` or an `error`.
    fn conclude(&mut self, status: ExitStatus) {
        let report = &mut self.report;
        report.finished = status.success() && (self.agent.is_none() || report.finished);
        if let Some((_, headless)) = self.agent
            && report.status.is_none()
        {
            report.status = status.code().and_then(headless.status_of_exit);
        }
        report.is_unexplained = report.error.is_none();
        if report.finished {
            report.error = None;
        } else if report.is_unexplained {
            let how = if status.success() {
                "ended before it had finished".to_owned()
            } else {
                format!("ended with {status}")
            };
            let said = one_line(&format!(
                "{} {}",
                ending(&report.answer, LAST_WORDS / 4),
                self.last_words.text()
            ));
            report.error = Some(if said.is_empty() {
                format!("it {how}")
            } else {
                format!("it {how}: {said}")
            });
        }
    }
}
