//! Spend that no log has.
//!
//! A command reports it by appending a line of JSON for each request to `$CUER_USAGE_FILE`, and
//! cuer adds to the same file what it learns from an agent's output or a provider's reply. The file
//! is kept until the store has all of it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::lines::{Line, Splitter};
use crate::agents::{
    Billing, Logged, Placement, ReportedUsage, RequestId, Thread, Tokens, UNKNOWN_MODEL, decode,
};
use crate::ids::{AgentId, SessionKey};
use crate::meter::Meter;
use crate::meter::prices::{Spend, tier};
use crate::meter::store::{Batch, Binding, JobId, Provenance, jobs, stand_ins};
use crate::store::{Sql, files};
use crate::units::Time;

const BAD_LINE: &str =
    "a line in $CUER_USAGE_FILE is not counted: it is not a JSON object with token counts";

/// Whether more may be written to a usage file.
#[derive(Clone, Copy, PartialEq)]
pub enum WriterState {
    /// A last line with no newline is left for later.
    Running,
    Ended,
}

/// One line of a usage file.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct UsageLine {
    model: Option<String>,
    input: Logged,
    cache_write: Logged,
    cache_read: Logged,
    output: Logged,
    reasoning: Logged,
    cache_write_1h: Logged,
    /// The session whose log should have this request, and its number there. Only cuer writes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    stands_in_for: Option<(SessionKey, usize)>,
}

impl UsageLine {
    fn new(usage: &ReportedUsage) -> Self {
        let tokens = usage.tokens;
        Self {
            model: usage.model.clone(),
            input: Logged(tokens.input),
            cache_write: Logged(tokens.cache_write),
            cache_read: Logged(tokens.cache_read),
            output: Logged(tokens.output),
            reasoning: Logged(tokens.reasoning),
            cache_write_1h: Logged(tokens.cache_write_1h),
            stands_in_for: None,
        }
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let line: Self = serde_json::from_str(&decode(line)).ok()?;
        (line.tokens().total() > 0).then_some(line)
    }

    fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input.0,
            cache_write: self.cache_write.0,
            cache_read: self.cache_read.0,
            output: self.output.0,
            reasoning: self.reasoning.0,
            cache_write_1h: self.cache_write_1h.0.min(self.cache_write.0),
        }
    }

    /// The id of the request on this line, which starts at that offset of the job's file.
    fn request_id(&self, job: JobId, offset: u64) -> RequestId {
        match &self.stands_in_for {
            Some((session, number)) => stand_ins::request_id(job, session, *number),
            None => RequestId::of(&[AgentId::OWN.0, &job.0.to_string(), &offset.to_string()]),
        }
    }
}

impl Meter<'_> {
    fn usage_directory(&self) -> PathBuf {
        self.machine.dir.join("reports")
    }

    pub fn usage_file(&self, job: JobId) -> PathBuf {
        self.usage_directory().join(format!("{}.ndjson", job.0))
    }

    /// The same path, with its directory made.
    pub fn prepare_usage_file(&self, job: JobId) -> Result<PathBuf> {
        files::create_private_dir(&self.usage_directory())?;
        Ok(self.usage_file(job))
    }

    /// Takes in the lines after `offset`, and returns where to go on from. Reading a line twice
    /// adds nothing.
    pub fn read_usage_file(&self, job: JobId, offset: u64, writer: WriterState) -> Result<u64> {
        let path = self.usage_file(job);
        if !path.metadata().is_ok_and(|stat| stat.len() > offset) {
            return Ok(offset);
        }
        let mut file = File::open(&path)?;
        let length = file.metadata()?.len();
        file.seek(SeekFrom::Start(offset))?;
        let last_newline: &[u8] = match writer {
            WriterState::Running => b"",
            WriterState::Ended => b"\n",
        };
        let unread = file.take(length.saturating_sub(offset)).chain(last_newline);

        let mut lines = Vec::new();
        let mut line_start = offset;
        Splitter::default().split(unread, |line, consumed| {
            match line {
                Line::Whole(line) if line.trim_ascii().is_empty() => {}
                Line::Whole(line) if let Some(line) = UsageLine::parse(line) => {
                    lines.push((line.request_id(job, line_start), line));
                }
                _ => self.machine.env.warnings.warn(BAD_LINE),
            }
            line_start = length.min(offset + consumed);
        })?;
        if !lines.is_empty() {
            self.store_usage(job, &lines)?;
        }
        Ok(line_start)
    }

    /// A new copy of the store lacks what running jobs have reported since the last write.
    pub(super) fn read_all_usage_files(&self) -> Result<()> {
        let Ok(entries) = fs::read_dir(self.usage_directory()) else {
            return Ok(());
        };
        let job_of = |path: PathBuf| path.file_stem()?.to_str()?.parse().ok().map(JobId);
        for job in entries.flatten().filter_map(|entry| job_of(entry.path())) {
            self.read_usage_file(job, 0, WriterState::Running)?;
        }
        Ok(())
    }

    /// Charges the job for requests that no log will ever have.
    pub fn add_usage(&self, job: JobId, requests: &[ReportedUsage]) -> Result<()> {
        self.add_lines(job, requests, requests.iter().map(UsageLine::new))
    }

    /// Of all that an agent's output has reported, the requests beyond the end of its log.
    pub fn unlogged<'r>(
        &self,
        session: Option<&SessionKey>,
        reported: &'r [ReportedUsage],
    ) -> Result<&'r [ReportedUsage]> {
        let logged = match session {
            Some(session) if !reported.is_empty() => {
                stand_ins::logged_count(&self.machine.db(), session)?
            }
            _ => 0,
        };
        Ok(&reported[stand_ins::accounted_for(reported.len(), logged)..])
    }

    /// Charges the job for those requests, until the session's log is found to have them.
    pub fn add_unlogged(
        &self,
        job: JobId,
        session: Option<&SessionKey>,
        reported: &[ReportedUsage],
    ) -> Result<()> {
        let unlogged = self.unlogged(session, reported)?;
        if unlogged.is_empty() {
            return Ok(());
        }
        let numbers = reported.len() - unlogged.len()..;
        let lines = numbers.zip(unlogged).map(|(number, usage)| UsageLine {
            stands_in_for: session.map(|session| (session.clone(), number)),
            ..UsageLine::new(usage)
        });
        self.add_lines(job, unlogged, lines)
    }

    /// What these requests would add, without storing them.
    pub fn price_reported(&self, requests: &[ReportedUsage]) -> Spend {
        let now = Time::now();
        let price = |usage: &ReportedUsage| {
            let model = usage.model.as_deref().unwrap_or(UNKNOWN_MODEL);
            let tier = tier(&usage.tokens);
            self.prices
                .of_tokens(model, now, tier, usage.tokens, Billing::default())
        };
        requests.iter().map(price).sum()
    }

    /// Writes the lines for these requests to the job's file, and reads that.
    fn add_lines(
        &self,
        job: JobId,
        requests: &[ReportedUsage],
        lines: impl Iterator<Item = UsageLine>,
    ) -> Result<()> {
        if let Err(error) = self.append(job, lines) {
            let spend = self.price_reported(requests);
            let warning = format!("a job spent {spend}, which cannot be recorded: {error:#}");
            self.machine.env.warnings.warn(warning);
        }
        self.read_usage_file(job, 0, WriterState::Ended)?;
        Ok(())
    }

    fn append(&self, job: JobId, lines: impl Iterator<Item = UsageLine>) -> Result<()> {
        let mut text = String::new();
        for line in lines.filter(|line| line.tokens().total() > 0) {
            // The first newline ends a line that a command left open.
            text += &format!("\n{}\n", serde_json::to_string(&line)?);
        }
        let path = self.prepare_usage_file(job)?;
        let mut file = File::options().create(true).append(true).open(path)?;
        Ok(file.write_all(text.as_bytes())?)
    }

    /// Stores requests in the job's own session.
    fn store_usage(&self, job: JobId, lines: &[(RequestId, UsageLine)]) -> Result<()> {
        let session = job.own_session();
        if !jobs::is_bound(&self.machine.db(), &session)? {
            self.bind(&Binding {
                session: &session,
                job,
                since: Time::MIN,
                is_proof: true,
            })?;
        }
        let now = Time::now();
        let mut latest_first = lines.iter().rev();
        let last_stand_in = latest_first.find_map(|(_, line)| line.stands_in_for.as_ref());
        self.machine.persevere(|| {
            let mut thread = Thread {
                id: session.id().to_owned(),
                ..Thread::default()
            };
            for (id, line) in lines {
                let model = line.model.as_deref().unwrap_or(UNKNOWN_MODEL);
                thread.request(*id, Placement::at(now), model, line.tokens());
            }
            thread.active(now, false);
            let db = self.machine.db();
            db.write(|| {
                Batch::write(&db, |batch| {
                    batch.add_thread(AgentId::OWN, thread, Provenance::Reported)
                })?;
                if let Some((stood_for, number)) = last_stand_in {
                    stand_ins::note(&db, job, stood_for, number.saturating_add(1))?;
                }
                Ok(())
            })
        })
    }
}
