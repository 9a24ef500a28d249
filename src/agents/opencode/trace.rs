//! Every OpenCode process appends to one `opencode.log`, tagging its lines with a random `run=`. A process's
//! position in that file is the end of its own last line, which gives its tag away.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::agents::presence::write_position;
use crate::agents::{Evidence, Link, ProcessSearch};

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
        let own = write_position(process, &path).and_then(|position| before(&file, position));
        own.is_some_and(|own| {
            own.lines()
                .next_back()
                .and_then(tagged)
                .is_some_and(|(tag, _)| tag == run)
        })
    })
}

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
