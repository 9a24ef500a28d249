//! Spend that no log has. A command reports it by appending a line of JSON per request to `$CUER_USAGE_FILE`, and
//! cuer adds to the same file what it learns from an agent's output or a provider's reply. The file is kept until the
//! store has all of it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::index::{Index, Origin};
use super::lines::{Line, Splitter};
use super::{Binding, JobId, Meter, Spend};
use crate::agents::{Logged, ReportedUsage, RequestId, Thread, Tokens};
use crate::ids::AgentId;
use crate::store::{Sql, files};
use crate::units::Time;

const UNKNOWN_MODEL: &str = "unknown";

/// One line of the file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    model: Option<String>,
    input: Logged,
    cache_write: Logged,
    cache_read: Logged,
    output: Logged,
    reasoning: Logged,
    cache_write_1h: Logged,
}

/// Whether more may be written to a usage file.
#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    /// A last line with no newline is left for later.
    Running,
    Ended,
}

impl Meter<'_> {
    pub fn usage_file(&self, job: JobId) -> PathBuf {
        self.machine.dir.join(format!("reports/{}.ndjson", job.0))
    }

    /// The same path, with its directory made.
    pub fn prepare_usage_file(&self, job: JobId) -> Result<PathBuf> {
        files::create_private_dir(&self.machine.dir.join("reports"))?;
        Ok(self.usage_file(job))
    }

    /// Takes in the lines after `offset`, and returns where to go on from. Reading a line twice adds nothing.
    pub fn read_usage_file(&self, job: JobId, offset: u64, writer: Writer) -> Result<u64> {
        let path = self.usage_file(job);
        if !path.metadata().is_ok_and(|stat| stat.len() > offset) {
            return Ok(offset);
        }
        let mut file = File::open(&path)?;
        let length = file.metadata()?.len();
        file.seek(SeekFrom::Start(offset))?;
        let last_newline: &[u8] = if writer == Writer::Ended { b"\n" } else { b"" };
        let mut requests = Vec::new();
        let mut next = offset;
        Splitter::default().split(file.take(length.saturating_sub(offset)).chain(last_newline), |line, end| {
            match line {
                Line::Whole(line) if line.trim_ascii().is_empty() => {}
                Line::Whole(line) if let Some(usage) = parse(line) => requests.push((next, usage)),
                _ => self.machine.env.warnings.warn("a line in $CUER_USAGE_FILE is not counted: it is not a JSON object with token counts"),
            }
            next = length.min(offset + end);
        })?;
        self.record(job, &requests)?;
        Ok(next)
    }

    /// A new copy of the store lacks what running jobs have reported since the store was last written.
    pub(super) fn read_all_usage_files(&self) -> Result<()> {
        let entries = fs::read_dir(self.machine.dir.join("reports"))
            .into_iter()
            .flatten()
            .flatten();
        let jobs = entries.filter_map(|entry| entry.path().file_stem()?.to_str()?.parse().ok());
        jobs.map(JobId)
            .try_for_each(|job| self.read_usage_file(job, 0, Writer::Running).map(drop))
    }

    /// Charges the job for requests that no log has.
    pub fn add_usage(&self, job: JobId, requests: &[ReportedUsage]) -> Result<()> {
        let line = |usage: &ReportedUsage| {
            let mut row = json!(usage.tokens);
            row["model"] = json!(usage.model);
            row["cache_write_1h"] = json!(usage.tokens.cache_write_1h);
            format!("\n{row}\n")
        };
        let lines: String = requests
            .iter()
            .filter(|usage| usage.tokens.total() > 0)
            .map(line)
            .collect();
        let append = || {
            let mut file = File::options()
                .create(true)
                .append(true)
                .open(self.prepare_usage_file(job)?)?;
            anyhow::Ok(file.write_all(lines.as_bytes())?)
        };
        if let Err(error) = append() {
            let spend = self.price_reported(requests);
            self.machine.env.warnings.warn(format_args!(
                "a job spent {spend}, which cannot be recorded: {error:#}"
            ));
        }
        self.read_usage_file(job, 0, Writer::Ended).map(drop)
    }

    /// What these requests would add, without storing them.
    pub fn price_reported(&self, requests: &[ReportedUsage]) -> Spend {
        let price = |usage: &ReportedUsage| {
            let model = usage.model.as_deref().unwrap_or(UNKNOWN_MODEL);
            self.price(
                model,
                Time::now(),
                super::prices::tier(&usage.tokens),
                usage.tokens,
            )
        };
        requests.iter().map(price).sum()
    }

    /// Stores requests in the job's own session. Each is known by the offset of its line.
    fn record(&self, job: JobId, requests: &[(u64, ReportedUsage)]) -> Result<()> {
        if requests.is_empty() {
            return Ok(());
        }
        let session = job.own_session();
        if self
            .machine
            .db()
            .value::<i64>("SELECT job FROM binding WHERE session = ?", [&session])?
            .is_none()
        {
            self.bind(&Binding {
                session: &session,
                job,
                since: Time::MIN,
                is_proof: true,
            })?;
        }
        let now = Time::now();
        self.machine.persevere(|| {
            let mut thread = Thread {
                id: job.0.to_string(),
                ..Thread::default()
            };
            for (offset, usage) in requests {
                let id = RequestId::of(&[AgentId::OWN.0, &thread.id, &offset.to_string()]);
                thread.request(
                    id,
                    (now, now),
                    usage.model.as_deref().unwrap_or(UNKNOWN_MODEL),
                    usage.tokens,
                );
            }
            thread.active(now, false);
            Index::write(&self.machine.db(), |index| {
                index.add_thread(AgentId::OWN, thread, Origin::default())
            })
        })
    }
}

fn parse(line: &[u8]) -> Option<ReportedUsage> {
    let row: Row = serde_json::from_str(&crate::agents::decode(line)).ok()?;
    let tokens = Tokens {
        input: row.input.0,
        cache_write: row.cache_write.0,
        cache_read: row.cache_read.0,
        output: row.output.0,
        reasoning: row.reasoning.0,
        cache_write_1h: row.cache_write_1h.0.min(row.cache_write.0),
    };
    (tokens.total() > 0).then(|| ReportedUsage::new(row.model, tokens))
}
