//! An attempt's output, in `.cuer/logs/`: all of it, or else its beginning and its end.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::text::Tail;

const BEGINNING: usize = 4 << 20;
const END: usize = 512 << 10;

pub struct Log {
    file: File,
    room: usize,
    rest: Tail,
}

impl Log {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(path);
        Ok(Self {
            file: file.with_context(|| format!("cannot write {}", path.display()))?,
            room: BEGINNING,
            rest: Tail::new(END),
        })
    }

    /// A log that cannot be written is no reason to waste the work.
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

impl Drop for Log {
    fn drop(&mut self) {
        let _ = self.file.write_all(self.rest.text().as_bytes());
    }
}
