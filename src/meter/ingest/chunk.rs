//! What a reader hands to the writer, and how that is stored.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::blindness::FormatEvidence;
use super::discover::LogFile;
use crate::agents::{Findings, LONGEST_ROW, LogFormat};
use crate::meter::store::logs::{self, Fingerprint, LogUpdate};
use crate::meter::store::{Batch, Provenance};
use crate::text::plural;

/// How many bytes are hashed to know a file again.
const ANCHOR_BYTES: usize = 512;

/// Where to go on reading a log from. It is stored as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LogCursor {
    pub offset: u64,
    /// A hash of the bytes just before `offset`, which tells a file that grew from a rewritten one.
    anchor: u64,
    #[serde(rename = "sight")]
    pub evidence: FormatEvidence,
    /// The reader's own.
    pub state: String,
}

impl LogCursor {
    /// Whether a log of lines has only grown since.
    pub fn still_fits(&self, log: &Path) -> bool {
        self.offset > 0 && File::open(log).is_ok_and(|file| self.fits(&file))
    }

    pub fn fits(&self, file: &File) -> bool {
        hash_before(file, self.offset) == Some(self.anchor)
    }

    /// Notes what the file has before `offset`.
    pub fn anchor_in(&mut self, file: &File) {
        self.anchor = hash_before(file, self.offset).unwrap_or_default();
    }
}

fn hash_before(file: &File, offset: u64) -> Option<u64> {
    let start = offset.saturating_sub(ANCHOR_BYTES as u64);
    let mut buffer = [0; ANCHOR_BYTES];
    let bytes = &mut buffer[..(offset - start) as usize];
    file.read_exact_at(bytes, start).ok()?;
    Some(xxh3_64(bytes))
}

/// What a part of a log said, to be stored whole or not at all.
#[derive(Default)]
pub struct Chunk {
    /// The file is no longer the one that was read before.
    pub is_rewritten: bool,
    pub found: Findings,
    /// Where to go on from once this is stored, if reading can go on from here.
    pub cursor: Option<LogCursor>,
    pub skipped: Skipped,
    /// Set on a log's last chunk.
    pub end: Option<ReadEnd>,
}

/// How many lines could not be read in full.
#[derive(Clone, Copy, Default)]
pub struct Skipped {
    pub malformed: usize,
    pub too_long: usize,
}

impl Skipped {
    fn describe(self) -> Option<String> {
        let mut losses = Vec::new();
        if self.malformed > 0 {
            let lines = plural(self.malformed, "malformed line");
            losses.push(format!("part of {lines}"));
        }
        if self.too_long > 0 {
            let lines = plural(self.too_long, "line");
            losses.push(format!("{lines} longer than {} MB", LONGEST_ROW >> 20));
        }
        (!losses.is_empty()).then(|| losses.join(" and "))
    }
}

/// How the reading of a log ended.
pub enum ReadEnd {
    Read,
    NotUnderstood,
    Unreadable(String),
}

impl ReadEnd {
    /// Why the log's spend cannot be seen.
    fn blindness(&self) -> Option<String> {
        const UNKNOWN_FORM: &str = "it has rows, but no usage in a form that this release knows";
        match self {
            Self::Read => None,
            Self::NotUnderstood => Some(UNKNOWN_FORM.into()),
            Self::Unreadable(cause) => Some(format!("it cannot be read: {cause}")),
        }
    }
}

impl Chunk {
    /// Adds it to a batch, and to `warnings` what the user should be told once that is written.
    pub fn store(
        self,
        file: &LogFile,
        db: &Connection,
        batch: &mut Batch,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        if self.is_rewritten {
            logs::release_path(db, &file.path)?;
        }
        let (known, was_blind) = logs::blindness(db, &file.path)?.unzip();
        let was_blind = was_blind.flatten();
        let blind = match &self.end {
            Some(end) => end.blindness(),
            None => was_blind.clone(),
        };
        let fingerprint = match self.end {
            Some(ReadEnd::Read | ReadEnd::NotUnderstood) => file.fingerprint,
            Some(ReadEnd::Unreadable(_)) | None => Fingerprint::NONE,
        };
        let update = LogUpdate {
            path: &file.path,
            agent: file.agent.id,
            reader_version: file.agent.logs.version,
            born: file.born,
            modified: file.modified,
            fingerprint,
            blind: blind.as_deref(),
            cursor: self.cursor.as_ref(),
        };
        let log = logs::save(db, known, &update)?;

        let provenance = match file.format {
            LogFormat::Lines(_) => Provenance::Lines(log),
            LogFormat::Document(_) | LogFormat::Database(_) => Provenance::Rewritable(log),
        };
        for thread in self.found.threads {
            batch.add_thread(file.agent.id, thread, provenance)?;
        }

        let path = file.path.display();
        if let Some(loss) = self.skipped.describe() {
            warnings.push(format!(
                "{path}: skipped {loss}; every whole row is counted"
            ));
        }
        if blind != was_blind
            && let Some(reason) = blind
        {
            warnings.push(format!("cuer is blind to {path}: {reason}"));
        }
        Ok(())
    }
}
