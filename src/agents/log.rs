//! What a log reader is.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use serde::{Serialize, de::DeserializeOwned};

use super::{Findings, LogClock, Sieve};
use crate::store::Env;

/// Where an agent keeps its logs, and how they are read.
pub struct Logs {
    /// Raise this when a reader's results or its state change: logs still on disk are
    /// then read again.
    pub version: u32,
    /// The variables that move the logs.
    pub variables: &'static [&'static str],
    /// The directories in which the agent keeps its state.
    pub roots: fn(&Env) -> Vec<PathBuf>,
    pub folders: fn(root: &Path) -> Vec<Folder>,
    /// `None` for a file that is not a log.
    pub format: fn(file: &Path) -> Option<LogFormat>,
}

/// Where logs lie, and how many directories deep.
pub struct Folder {
    pub path: PathBuf,
    pub depth: usize,
    /// Whether a directory can lead to logs, given its path from this folder.
    pub admits: fn(below: &Path) -> bool,
}

impl Folder {
    pub(super) fn new(path: PathBuf, depth: usize) -> Self {
        Self {
            path,
            depth,
            admits: |_| true,
        }
    }
}

/// How a log changes, and the reader for it.
#[derive(Clone, Copy)]
pub enum LogFormat {
    /// Appended JSON lines, possibly compressed since.
    Lines(OpenLines),
    /// One file that its agent rewrites.
    Document(fn(file: &Path, &mut Findings) -> anyhow::Result<()>),
    /// A database, read on from a bookmark that the reader keeps.
    Database(ReadOn),
}

/// Makes a reader that goes on from a state, which is empty at the start of the file.
pub type OpenLines = fn(file: &Path, state: &str) -> Box<dyn LineReader>;

type ReadOn = fn(
    file: &Path,
    bookmark: &mut String,
    LogClock,
    emit: &mut dyn FnMut(Findings),
) -> anyhow::Result<()>;

/// The state of a reader part-way through a log of JSON lines.
pub trait LineReader: Resumable {
    /// Lines with none of these words are skipped unparsed.
    fn sieve(&self) -> &'static Sieve;
    fn read(&mut self, row: &str, found: &mut Findings) -> serde_json::Result<()>;
    /// Whether this is a kind of row that the agent is known to write, and that is not a reply.
    fn is_routine(&self, row: &Outline) -> bool;
}

/// As much of a row as tells whether its format is known.
#[derive(Default)]
pub struct Outline<'a> {
    /// Its `type`, or else the first of its keys in the alphabet.
    pub kind: &'a str,
    /// The `type` of its payload, or the `role` of its message.
    pub detail: &'a str,
    /// It has something that looks like a count of tokens.
    pub has_counts: bool,
}

/// A reader's state as text, which is stored with every log and so is kept short. It has no field
/// names: a change to the fields of a reader needs a new `Logs::version`.
pub trait Resumable {
    fn state(&self) -> String;
}

impl<T: Serialize> Resumable for T {
    fn state(&self) -> String {
        BASE64.encode(postcard::to_allocvec(self).unwrap_or_default())
    }
}

/// The reader with that state, or a new one if it cannot be decoded.
pub(super) fn resume<T: Default + DeserializeOwned>(state: &str) -> T {
    postcard::from_bytes(&BASE64.decode(state).unwrap_or_default()).unwrap_or_default()
}

/// The model of a request whose log names none.
pub const UNKNOWN_MODEL: &str = "unknown";

/// Whether the name ends so. It is asked of every file, and `Path::extension` is slower.
pub(super) fn named(file: &Path, suffix: &str) -> bool {
    file.as_os_str()
        .as_encoded_bytes()
        .ends_with(suffix.as_bytes())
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

/// Whether some JSON has a key that speaks of tokens or usage, with a number or an
/// object as its value.
pub fn has_counts(json: &[u8]) -> bool {
    let is_key_of_counts = |start: usize| {
        let rest = &json[start..];
        let name_length = rest
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
            .count();
        let after_name = rest[name_length..]
            .strip_prefix(b"\"")
            .map(<[u8]>::trim_ascii_start);
        let value = after_name
            .and_then(|after| after.strip_prefix(b":"))
            .map(<[u8]>::trim_ascii_start);
        matches!(value, Some([b'{' | b'0'..=b'9', ..]))
    };
    ["token", "Token", "usage", "Usage"]
        .iter()
        .any(|word| memchr::memmem::find_iter(json, word).any(is_key_of_counts))
}
