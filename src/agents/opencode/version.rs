//! Which major version of OpenCode is installed. They share a name, but not flags or settings.

use std::fs;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::AGENT;
use crate::platform;
use crate::store::Env;

const TIMEOUT: Duration = Duration::from_secs(30);

/// A major version of OpenCode. Any after the second is driven as the second is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Major {
    One,
    Two,
}

/// The file that is run and when it was written, which together change with an upgrade.
type Stamp = (PathBuf, SystemTime);

impl Major {
    /// Asking takes up to a second, so the answer is kept until the program changes, as it may
    /// in the middle of a run.
    pub fn installed(env: &Env) -> Self {
        static KNOWN: Mutex<Option<(Stamp, Major)>> = Mutex::new(None);

        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = stamp(env);
        if let Some((known_stamp, major)) = &*known
            && Some(known_stamp) == stamp.as_ref()
        {
            return *major;
        }
        // The safe guess: 1 refuses the flags of 2, whereas 2 would take those of 1 and work in
        // its shared service.
        let Ok(version) = ask() else { return Self::Two };
        let major = Self::of(&version);
        *known = stamp.map(|stamp| (stamp, major));
        major
    }

    /// 1 prints a bare number, as did 0, and 2 puts its name first.
    fn of(version: &str) -> Self {
        let is_old = version
            .lines()
            .any(|line| line.starts_with("1.") || line.starts_with("0."));
        if is_old { Self::One } else { Self::Two }
    }
}

fn stamp(env: &Env) -> Option<Stamp> {
    let mut files =
        std::env::split_paths(env.text("PATH")?).map(|directory| directory.join(AGENT.program));
    let file = files.find(|file| file.is_file())?.canonicalize().ok()?;
    let written = fs::metadata(&file).ok()?.modified().ok()?;
    Some((file, written))
}

fn ask() -> Result<String> {
    let mut output = tempfile::tempfile()?;
    let mut command = Command::new(AGENT.program);
    command
        .arg("--version")
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(Stdio::null());
    platform::await_briefly(&mut command.spawn()?, TIMEOUT)?;
    let mut version = String::new();
    output.rewind()?;
    output.read_to_string(&mut version)?;
    Ok(version)
}
