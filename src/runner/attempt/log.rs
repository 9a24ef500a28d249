//! An attempt's output, in `.cuer/logs/`.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::text::Tail;

const BEGINNING_BYTES: usize = 4 << 20;
const END_BYTES: usize = 512 << 10;

/// A file with all that an attempt's processes print, or else the beginning and the end of it.
pub struct AttemptLog {
    file: File,
    /// How much more is written as it comes.
    room: usize,
    /// The end of what came after that. It is written when the log is dropped.
    rest: Tail,
}

impl AttemptLog {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            file,
            room: BEGINNING_BYTES,
            rest: Tail::new(END_BYTES),
        })
    }

    /// Errors are ignored: a log that cannot be written is no reason to waste the work.
    pub fn write(&mut self, text: &str) {
        let (written, rest) = text.split_at(text.floor_char_boundary(self.room));
        self.room = if rest.is_empty() {
            self.room - written.len()
        } else {
            0
        };
        let _ = self.file.write_all(written.as_bytes());
        self.rest.push(rest);
    }
}

impl Drop for AttemptLog {
    fn drop(&mut self) {
        let _ = self.file.write_all(self.rest.text().as_bytes());
    }
}
