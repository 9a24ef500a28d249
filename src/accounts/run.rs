//! Running an account's agent or command to its end.

use anyhow::Result;

use super::{Assignment, Engine, Worker};
use crate::agents::Report;
use crate::process::{Ending, Stream};
use crate::random;
use crate::text::{Tail, ending, one_line};
use crate::watchdog::{Verdict, Ward};

const LONGEST_ANSWER: usize = 64 << 20;
const LAST_WORDS: usize = 2000;

impl Worker {
    /// Unless it was stopped, the report has either `finished` or an `error`.
    pub fn run(
        &self,
        ward: &mut Ward,
        assignment: Assignment,
        mut log: impl FnMut(&str),
        is_wanted: impl FnMut() -> Result<bool>,
    ) -> Result<(Ending<Verdict>, Report)> {
        let agent = if let Engine::Agent(agent) = self.account.engine() { Some(agent) } else { None };
        let (session, mut report, mut last_words) =
            (random::uuid().to_string(), Report::default(), Tail::new(LAST_WORDS));
        let bind = ward.binder();
        if let Some(agent) = agent.filter(|agent| agent.headless.takes_session) {
            bind(&format!("{}:{session}", agent.name))?;
        }
        let launch = self.command(&assignment, &session)?;
        let mut bound = Ok(());
        let hear = |stream, line: &[u8]| {
            let line = self.redact(line);
            log(&line);
            match (stream, agent) {
                (Stream::Out, Some(agent)) if let Ok(event) = serde_json::from_str(&line) => {
                    let was_named = report.session.is_some();
                    (agent.headless.hear)(&mut report, &event);
                    if let Some(session) = report.session.as_ref().filter(|_| !was_named) {
                        bound = bind(&format!("{}:{session}", agent.name));
                    }
                }
                (Stream::Out, None) if report.answer.len() < LONGEST_ANSWER => report.answer += &line,
                _ => last_words.push(&line),
            }
        };
        let ended = ward.supervise(launch.command, assignment.prompt, hear, is_wanted)?;
        drop(launch.files);
        if let Ending::Exited(status) = ended {
            report.finished = status.success() && (agent.is_none() || report.finished);
            let said = format!("{} {}", ending(&report.answer, LAST_WORDS / 4), last_words.text());
            let what =
                if status.success() { "ended before it had finished".to_owned() } else { ended.to_string() };
            let unexplained =
                || format!("it {what}: {}", one_line(&said)).trim_end_matches([':', ' ']).to_owned();
            report.status = report.status.or_else(|| (agent?.headless.status_of_exit)(status.code()?));
            report.is_unexplained = report.error.is_none();
            report.error = (!report.finished).then(|| report.error.take().unwrap_or_else(unexplained));
        }
        bound.map(|()| (ended, report))
    }
}
