//! Finding the logs. Each costs a `stat`, and no read.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{cores, links};
use crate::agents::{Agent, Folder, LogFormat};
use crate::meter::roots::LogRoot;
use crate::meter::store::logs::Fingerprint;
use crate::units::Time;
use crate::warnings::Warnings;

/// The most threads that list directories at once.
const MOST_WALKERS: usize = 4;

/// A session's log, and where its sub-agents write: in a directory named after that log, or after
/// the session.
pub fn session_paths(log: PathBuf, session: &str) -> Vec<PathBuf> {
    vec![log.with_extension(""), log.with_file_name(session), log]
}

/// A log, as the file system showed it.
pub struct LogFile {
    pub agent: &'static Agent,
    pub format: LogFormat,
    pub path: PathBuf,
    pub size: u64,
    pub modified: Time,
    pub born: Time,
    pub fingerprint: Fingerprint,
}

impl LogFile {
    fn new(agent: &'static Agent, format: LogFormat, path: PathBuf, stat: &Metadata) -> Self {
        let wal = match format {
            LogFormat::Database(_) => write_ahead_log(&path),
            LogFormat::Lines(_) | LogFormat::Document(_) => None,
        };
        let modified = |stat: &Metadata| stat.modified().map_or(Time::MAX, Time::from);
        Self {
            agent,
            format,
            size: stat.len(),
            modified: modified(stat).max(wal.as_ref().map_or(Time::MIN, modified)),
            born: stat.created().map_or(modified(stat), Time::from),
            fingerprint: fingerprint(&path, agent.logs.version, stat, wal.as_ref()),
            path,
        }
    }
}

/// A database's recent rows can be in its write-ahead log alone. An empty one is left by readers.
fn write_ahead_log(database: &Path) -> Option<Metadata> {
    let mut path = database.as_os_str().to_owned();
    path.push("-wal");
    fs::metadata(path).ok().filter(|wal| wal.len() > 0)
}

/// It is stored, so a change to the hash would have every log opened again.
fn fingerprint(path: &Path, version: u32, stat: &Metadata, wal: Option<&Metadata>) -> Fingerprint {
    let marks = |stat: &Metadata| {
        let length = stat.len().cast_signed();
        [length, stat.ctime(), stat.ctime_nsec(), stat.mtime()].map(i64::to_le_bytes)
    };
    let marks = [marks(stat), wal.map(marks).unwrap_or_default()];
    let seed = xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), version.into());
    Fingerprint(xxh3_64_with_seed(marks.as_flattened().as_flattened(), seed).cast_signed())
}

/// Every log, in no order, and twice if two folders overlap.
pub fn all(roots: &[LogRoot], warnings: &Warnings) -> Vec<LogFile> {
    let mut walk = Walk::new(warnings);
    for (agent, folder) in folders(roots) {
        walk.enter(Candidate {
            agent,
            folder,
            path: folder.path.clone(),
            depth: Some(folder.depth),
        });
    }
    walk.finish()
}

/// Likewise, those at these paths or below them.
pub fn at_paths(roots: &[LogRoot], paths: &[PathBuf], warnings: &Warnings) -> Vec<LogFile> {
    let mut walk = Walk::new(warnings);
    for path in paths {
        walk.enter_path(roots, path);
    }
    walk.finish()
}

fn folders(roots: &[LogRoot]) -> impl Iterator<Item = (&'static Agent, &Folder)> {
    roots
        .iter()
        .flat_map(|root| root.folders.iter().map(|folder| (root.agent, folder)))
}

/// A path in one of an agent's folders.
struct Candidate<'a> {
    agent: &'static Agent,
    folder: &'a Folder,
    path: PathBuf,
    /// How many directories deep logs can lie below it, if it can hold any.
    depth: Option<usize>,
}

/// The logs found so far, and the directories that are still to be listed.
struct Walk<'a> {
    directories: Vec<Candidate<'a>>,
    logs: Vec<LogFile>,
    warnings: &'a Warnings,
}

impl<'a> Walk<'a> {
    fn new(warnings: &'a Warnings) -> Self {
        Self {
            directories: Vec::new(),
            logs: Vec::new(),
            warnings,
        }
    }

    /// Lists the directories, and all below them.
    fn finish(mut self) -> Vec<LogFile> {
        // One level first, so that there are directories to share out.
        for directory in std::mem::take(&mut self.directories) {
            self.list(directory);
        }
        let is_worth_sharing = self.directories.len() > 1;
        let shared = Mutex::new(std::mem::take(&mut self.directories));
        if !is_worth_sharing {
            return self.drain(&shared);
        }
        // This thread only waits: Linux starts a lone helper on its parent's core, and takes
        // milliseconds to move it.
        thread::scope(|scope| {
            let mut walkers = Vec::new();
            for _ in 0..cores::count().min(MOST_WALKERS) {
                walkers.push(scope.spawn(|| Walk::new(self.warnings).drain(&shared)));
            }
            for walker in walkers {
                self.logs.extend(walker.join().unwrap_or_default());
            }
        });
        self.logs
    }

    /// Lists shared directories, and shares those that it finds, until none is left.
    fn drain(mut self, shared: &Mutex<Vec<Candidate<'a>>>) -> Vec<LogFile> {
        while let Ok(mut waiting) = shared.lock() {
            waiting.append(&mut self.directories);
            let Some(directory) = waiting.pop() else {
                break;
            };
            drop(waiting);
            self.list(directory);
        }
        self.logs
    }

    /// Takes a path as somebody else spells it, and finds what a walk of its folder would there.
    fn enter_path(&mut self, roots: &'a [LogRoot], path: &Path) {
        let database = path.to_str().and_then(|path| path.strip_suffix("-wal"));
        let mut path = database.map_or(path, Path::new).to_owned();
        let is_in_a_folder = folders(roots).any(|(_, folder)| path.starts_with(&folder.path));
        if !is_in_a_folder && path.exists() {
            let folders: Vec<_> = folders(roots).map(|(_, folder)| folder).collect();
            path = links::as_walked(&path, &folders).unwrap_or(path);
        }
        for (agent, folder) in folders(roots) {
            let Ok(below) = path.strip_prefix(&folder.path) else {
                continue;
            };
            let levels = below.iter().count();
            if levels <= folder.depth + 1 && below.parent().is_none_or(folder.admits) {
                self.enter(Candidate {
                    agent,
                    folder,
                    path: path.clone(),
                    depth: folder.depth.checked_sub(levels),
                });
            }
        }
    }

    /// Follows symlinks; `depth` bounds a loop of them.
    fn enter(&mut self, candidate: Candidate<'a>) {
        match fs::metadata(&candidate.path) {
            Ok(stat) if stat.is_dir() => self.add_directory(candidate),
            Ok(stat) if stat.is_file() => self.add_file(candidate, || Some(stat)),
            _ => {}
        }
    }

    fn add_directory(&mut self, directory: Candidate<'a>) {
        let below = directory.path.strip_prefix(&directory.folder.path);
        if directory.depth.is_some() && below.is_ok_and(directory.folder.admits) {
            self.directories.push(directory);
        }
    }

    /// `stat` is called only if the file's name is that of a log.
    fn add_file(&mut self, file: Candidate, stat: impl FnOnce() -> Option<Metadata>) {
        let Candidate { agent, path, .. } = file;
        if let Some(format) = (agent.logs.format)(&path)
            && let Some(stat) = stat()
        {
            self.logs.push(LogFile::new(agent, format, path, &stat));
        }
    }

    fn list(&mut self, directory: Candidate<'a>) {
        let entries = match fs::read_dir(&directory.path) {
            Ok(entries) => entries.flatten(),
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => {
                let path = directory.path.display();
                let warning = format!("cannot list {path}, so its logs are not counted: {error}");
                self.warnings.warn(warning);
                return;
            }
        };
        let depth = directory.depth.and_then(|depth| depth.checked_sub(1));
        for entry in entries {
            let candidate = Candidate {
                path: entry.path(),
                depth,
                ..directory
            };
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.add_directory(candidate),
                Ok(kind) if kind.is_file() => self.add_file(candidate, || entry.metadata().ok()),
                _ => self.enter(candidate),
            }
        }
    }
}
