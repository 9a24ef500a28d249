//! What a log reader is, and what it reports. Nothing here has room for a prompt, a reply or tool output.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Sieve, Tokens};
use crate::store::Env;
use crate::units::Time;

pub struct Logs {
    /// Raise this when a reader's results change: logs still on disk are then read again.
    pub version: u32,
    /// The variables that move the logs.
    pub variables: &'static [&'static str],
    pub roots: fn(&Env) -> Vec<PathBuf>,
    pub folders: fn(root: &Path) -> Vec<Folder>,
    pub format: fn(file: &Path) -> Option<Format>,
}

/// Where logs lie, and how many directories deep.
pub struct Folder {
    pub path: PathBuf,
    pub depth: usize,
}

#[derive(Clone, Copy)]
pub enum Format {
    /// Appended JSON lines, possibly compressed since.
    Lines(fn(file: &Path, state: &str) -> Box<dyn Rows>),
    /// One file that its agent rewrites.
    Document(fn(file: &Path, &mut Findings) -> anyhow::Result<()>),
    /// A database, read on from a bookmark that the reader keeps.
    Database(ReadOn),
}

type ReadOn = fn(file: &Path, bookmark: &mut String, emit: &mut dyn FnMut(Findings)) -> anyhow::Result<()>;

/// The state of a reader part-way through a log of JSON lines.
pub trait Rows: Resumable {
    /// Lines with none of these words are skipped unparsed.
    fn sieve(&self) -> &'static Sieve;
    fn read(&mut self, row: &str, found: &mut Findings) -> serde_json::Result<()>;
}

pub trait Resumable {
    fn state(&self) -> String;
}

impl<T: Serialize> Resumable for T {
    fn state(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

pub(super) fn resume<T: Default + DeserializeOwned>(state: &str) -> T {
    serde_json::from_str(state).unwrap_or_default()
}

/// What a stretch of a log said.
#[derive(Default)]
pub struct Findings {
    pub threads: Vec<Thread>,
    /// Whether the latest reply had usage that the reader knows.
    pub understood: Option<bool>,
}

impl Findings {
    /// About how many are handed over at once, which bounds memory and what a `kill -9` wastes.
    pub const AT_ONCE: usize = 128;

    pub fn count(&self) -> usize {
        self.threads.iter().map(|thread| 1 + thread.requests.len() + thread.turns.len()).sum()
    }

    pub fn thread(&mut self, id: &str) -> &mut Thread {
        if self.threads.last().is_none_or(|thread| thread.id != id) {
            self.threads.push(Thread { id: id.to_owned(), ..Thread::default() });
        }
        let last = self.threads.len() - 1;
        &mut self.threads[last]
    }
}

/// One conversation: a session's own, or a sub-agent's.
#[derive(Default)]
pub struct Thread {
    pub id: String,
    pub parent: Option<String>,
    pub cwd: Option<String>,
    pub requests: Vec<Request>,
    /// The positions at which a human's input starts a turn.
    pub turns: Vec<Time>,
    /// Positions reported earlier that turned out not to start turns.
    pub retracted: Vec<RangeInclusive<Time>>,
    pub activity: Option<Activity>,
    /// The agent's own name for its latest turn, where that is needed to interrupt it.
    pub turn_id: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Activity {
    pub first: Time,
    pub last: Time,
    /// The agent means to go on without the human.
    pub open: bool,
}

impl Thread {
    pub fn place(&mut self, parent: Option<&str>, cwd: Option<&str>) {
        self.parent = self.parent.take().or_else(|| parent.map(Into::into));
        self.cwd = self.cwd.take().or_else(|| cwd.map(Into::into));
    }

    /// Rows of one reply repeat its id, and the largest count is the final one.
    pub fn request(&mut self, id: RequestId, (at, position): (Time, Time), model: &str, tokens: Tokens) {
        match self.requests.last_mut() {
            Some(same) if same.id == id && tokens.total() > same.tokens.total() => same.tokens = tokens,
            Some(same) if same.id == id => {}
            _ if tokens.total() == 0 => {}
            last => {
                let shared = last.map(|last| &last.model).filter(|last| ***last == *model);
                let model = shared.map_or_else(|| model.into(), Arc::clone);
                self.requests.push(Request { id, at, position, model, tokens });
            }
        }
    }

    pub fn turn(&mut self, position: Time) {
        self.turns.push(position);
        self.active(position, true);
    }

    pub(super) fn retract(&mut self, positions: RangeInclusive<Time>) {
        self.turns.retain(|turn| !positions.contains(turn));
        if !self.retracted.contains(&positions) {
            self.retracted.push(positions);
        }
    }

    pub fn active(&mut self, at: Time, open: bool) {
        let (first, last) = self.activity.map_or((at, at), |known| (known.first.min(at), known.last.max(at)));
        self.activity = Some(Activity { first, last, open });
    }
}

#[derive(Clone)]
pub struct Request {
    pub id: RequestId,
    pub at: Time,
    /// Where it falls among the turns; never before `at`.
    pub position: Time,
    pub model: Arc<str>,
    pub tokens: Tokens,
}

/// The same for every copy of a request, in any file. It is stored, so the hash must never change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub i64);

impl RequestId {
    pub fn of(parts: &[&str]) -> Self {
        Self(parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed)).cast_signed())
    }
}

/// Timestamps are not in order within a file. This turns file order into positions that are, and that stay
/// close enough to the clock to place a sub-agent's requests from another file.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Timeline(i64);

impl Timeline {
    pub fn turn(&mut self, at: Option<Time>) -> Time {
        self.0 = at.unwrap_or_default().0.max(self.0 + 1);
        Time(self.0)
    }

    /// A row's time and position.
    pub fn row(&mut self, at: Option<Time>) -> (Time, Time) {
        let at = at.unwrap_or(Time(self.0));
        self.0 = self.0.max(at.0);
        (at, Time(self.0))
    }
}

pub(super) const UNKNOWN_MODEL: &str = "unknown";

pub(super) fn named(file: &Path, suffix: &str) -> bool {
    file.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes())
}

/// Invalid bytes in somebody's text are no reason to lose the row.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode_with_bom_removal(bytes).0
}

/// The most that is held in memory at once: one line, or one document.
pub const LONGEST_ROW: usize = 128 << 20;

pub(super) fn read_document(file: &Path) -> anyhow::Result<String> {
    anyhow::ensure!(
        file.metadata()?.len() <= LONGEST_ROW as u64,
        "it is larger than {} MB",
        LONGEST_ROW >> 20
    );
    Ok(decode(&std::fs::read(file)?).into_owned())
}
