//! Finding the logs. Each costs a `stat`, and no read.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::agents::{self, Agent, Folder, Format};
use crate::error::Failure;
use crate::store::Env;
use crate::store::config::Settings;
use crate::text::warn;
use crate::units::Time;

/// One place where one agent keeps its logs.
pub struct Source {
    pub agent: &'static Agent,
    pub root: PathBuf,
    pub folders: Vec<Folder>,
}

pub fn sources(env: &Env, settings: &Settings) -> Result<Vec<Source>> {
    if let Some(name) = settings.roots.keys().find(|name| agents::named(name).is_none()) {
        let known = crate::text::join(agents::ALL.map(|agent| agent.name), ", ");
        return Err(Failure::new(format!("roots.{name} in the configuration names no agent"))
            .hint(format!("use one of {known}"))
            .into());
    }
    let mut sources = Vec::<Source>::new();
    for agent in agents::ALL {
        let configured =
            settings.roots.get(agent.name).into_iter().flatten().filter_map(|root| env.expand(root));
        for root in (agent.logs.roots)(env).into_iter().chain(configured) {
            let root = root.canonicalize().unwrap_or(root);
            if !sources.iter().any(|known| known.root == root && known.agent.name == agent.name) {
                sources.push(Source { agent, folders: (agent.logs.folders)(&root), root });
            }
        }
    }
    Ok(sources)
}

/// Which logs a refresh looks at.
pub enum Reach {
    All,
    /// Those written in the last day or so: all that a live view needs.
    Recent,
    /// The same, but if another process is in a long read, only the newest of them, without waiting for it.
    Urgent,
    /// These files and directories.
    Paths(Vec<PathBuf>),
}

/// A session's log, and where its sub-agents write: in a directory named after that log, or after the session.
pub fn session_paths(log: PathBuf, session: &str) -> Vec<PathBuf> {
    vec![log.with_extension(""), log.with_file_name(session), log]
}

pub struct LogFile {
    pub agent: &'static Agent,
    pub format: Format,
    pub path: PathBuf,
    pub size: u64,
    pub modified: Time,
    pub born: Time,
    /// Of this file alone, and changes whenever the file or its reader may have.
    pub stamp: i64,
}

impl LogFile {
    fn new(agent: &'static Agent, format: Format, path: PathBuf, stat: &Metadata) -> Self {
        // Recent rows of a database can be in its write-ahead log alone. An empty one is left by readers.
        let wal = matches!(format, Format::Database(_))
            .then(|| fs::metadata(path.with_extension(wal_extension(&path))));
        let wal = wal.and_then(Result::ok).filter(|wal| wal.len() > 0);
        let marks =
            |stat: &Metadata| [stat.len().cast_signed(), stat.ctime(), stat.ctime_nsec(), stat.mtime()];
        let marks = [marks(stat), wal.as_ref().map(marks).unwrap_or_default()]
            .map(|marks| marks.map(i64::to_le_bytes));
        let modified = |stat: &Metadata| stat.modified().map_or(Time::MAX, Time::from);
        let seed = xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), agent.logs.version.into());
        Self {
            agent,
            format,
            path,
            size: stat.len(),
            modified: modified(stat).max(wal.as_ref().map_or(Time::MIN, modified)),
            born: stat.created().map_or(modified(stat), Time::from),
            stamp: xxh3_64_with_seed(marks.as_flattened().as_flattened(), seed).cast_signed(),
        }
    }
}

fn wal_extension(database: &Path) -> String {
    format!("{}-wal", database.extension().unwrap_or_default().display())
}

struct Directory {
    agent: &'static Agent,
    path: PathBuf,
    depth: usize,
}

/// In no order, and twice if two folders overlap.
pub fn find(sources: &[Source], reach: &Reach) -> Vec<LogFile> {
    let mut walk = Walk::default();
    for (agent, folder) in
        sources.iter().flat_map(|source| source.folders.iter().map(|folder| (source.agent, folder)))
    {
        let Reach::Paths(paths) = reach else {
            walk.enter(agent, folder.path.clone(), Some(folder.depth));
            continue;
        };
        for path in paths {
            let database = path.to_str().and_then(|path| path.strip_suffix("-wal")).map(Path::new);
            let path = database.unwrap_or(path);
            match path.strip_prefix(&folder.path).map(|below| below.iter().count()) {
                Ok(below) if below <= folder.depth + 1 => {
                    walk.enter(agent, path.to_owned(), folder.depth.checked_sub(below))
                }
                _ => {}
            }
        }
    }
    // One level by hand, so that there are directories to share out.
    std::mem::take(&mut walk.directories).into_iter().for_each(|directory| walk.list(directory));
    let (is_worth_sharing, shared) =
        (walk.directories.len() > 1, Mutex::new(std::mem::take(&mut walk.directories)));
    if !is_worth_sharing {
        return walk.drain(&shared);
    }
    // This thread only waits. Linux starts a lone helper on its parent's core, and moves it milliseconds later.
    thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| Walk::default().drain(&shared));
        let walkers: Vec<_> = (0..super::refresh::cores().min(4)).map(spawn).collect();
        walkers.into_iter().for_each(|walker| walk.logs.append(&mut walker.join().unwrap_or_default()));
    });
    walk.logs
}

#[derive(Default)]
struct Walk {
    directories: Vec<Directory>,
    logs: Vec<LogFile>,
}

impl Walk {
    fn drain(mut self, shared: &Mutex<Vec<Directory>>) -> Vec<LogFile> {
        let next = |found: &mut Vec<Directory>| {
            let mut shared = shared.lock().ok()?;
            shared.append(found);
            shared.pop()
        };
        while let Some(directory) = next(&mut self.directories) {
            self.list(directory);
        }
        self.logs
    }

    /// Follows symlinks; `depth` bounds a loop of them.
    fn enter(&mut self, agent: &'static Agent, path: PathBuf, depth: Option<usize>) {
        match (fs::metadata(&path), depth) {
            (Ok(stat), Some(depth)) if stat.is_dir() => {
                self.directories.push(Directory { agent, path, depth })
            }
            (Ok(stat), _) if stat.is_file() => {
                self.logs.extend(
                    (agent.logs.format)(&path).map(|format| LogFile::new(agent, format, path, &stat)),
                );
            }
            _ => {}
        }
    }

    fn list(&mut self, Directory { agent, path, depth }: Directory) {
        let entries = match fs::read_dir(&path) {
            Ok(entries) => entries.flatten(),
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => {
                return warn(format_args!(
                    "cannot list {}, so its logs are not counted: {error}",
                    path.display()
                ));
            }
        };
        for entry in entries {
            let (path, depth) = (entry.path(), depth.checked_sub(1));
            match (entry.file_type(), depth) {
                (Ok(kind), Some(depth)) if kind.is_dir() => {
                    self.directories.push(Directory { agent, path, depth })
                }
                (Ok(kind), _) if kind.is_file() => {
                    let log =
                        (agent.logs.format)(&path).and_then(|format| Some((format, entry.metadata().ok()?)));
                    self.logs.extend(log.map(|(format, stat)| LogFile::new(agent, format, path, &stat)));
                }
                _ => self.enter(agent, path, depth),
            }
        }
    }
}
