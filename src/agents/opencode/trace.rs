//! Telling from OpenCode 1's diagnostic log which process runs a session.
//!
//! Every process appends to one `opencode.log`, and tags its lines with a random `run=`. A
//! process's position in that file is the end of its own last line, which gives its tag away.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::agents::presence::write_position;
use crate::agents::{Evidence, Link, ProcessSearch};
use crate::platform::Process;

const RECENT_BYTES: u64 = 4 << 20;

pub fn link<'a>(search: &ProcessSearch<'a, '_>) -> Option<Link<'a>> {
    let path = search.root?.join("log/opencode.log");
    let file = File::open(&path).ok()?;
    let recent = before(&file, file.metadata().ok()?.len())?;
    // Only this line is trusted to name a session: others quote commands.
    let step = format!("message=loop session.id={} ", search.session);
    let (run, _) = recent
        .lines()
        .rev()
        .filter_map(tagged)
        .find(|(_, rest)| rest.starts_with(&step))?;
    search.only(Evidence::LogPosition, |process| {
        tag_of(process, &file, &path).as_deref() == Some(run)
    })
}

fn tag_of(process: &Process, file: &File, path: &Path) -> Option<String> {
    let written = before(file, write_position(process, path)?)?;
    let (tag, _) = tagged(written.lines().next_back()?)?;
    Some(tag.to_owned())
}

/// The file's last `RECENT_BYTES` up to that position.
fn before(file: &File, end: u64) -> Option<String> {
    let mut bytes = vec![0; end.min(RECENT_BYTES) as usize];
    file.read_exact_at(&mut bytes, end.saturating_sub(RECENT_BYTES))
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// `timestamp=… level=… run=TAG REST`
fn tagged(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("timestamp=")?
        .splitn(3, ' ')
        .nth(2)?
        .strip_prefix("run=")?
        .split_once(' ')
}
