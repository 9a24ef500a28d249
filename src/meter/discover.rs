//! Finding the logs. Each costs a `stat`, and no read.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::links;
use crate::agents::{self, Agent, Folder, Format};
use crate::error::Failure;
use crate::settings::Settings;
use crate::store::Env;
use crate::text::warn;
use crate::units::Time;

/// One place where one agent keeps its logs.
pub struct LogRoot {
    pub agent: &'static Agent,
    pub root: PathBuf,
    pub folders: Vec<Folder>,
}

pub fn sources(env: &Env, settings: &Settings) -> Result<Vec<LogRoot>> {
    if let Some(name) = settings
        .roots
        .keys()
        .find(|name| agents::named(name).is_none())
    {
        let known = crate::text::join(agents::ALL.map(|agent| agent.id), ", ");
        return Err(
            Failure::new(format!("roots.{name} in the configuration names no agent"))
                .hint(format!("use one of {known}"))
                .into(),
        );
    }
    let mut sources = Vec::<LogRoot>::new();
    for agent in agents::ALL {
        let is_its_name =
            |name: &str| agents::named(name).is_some_and(|named| named.id == agent.id);
        let configured = settings
            .roots
            .iter()
            .filter(|(name, _)| is_its_name(name))
            .flat_map(|(_, roots)| roots);
        let configured = configured.filter_map(|root| env.expand(root));
        for root in (agent.logs.roots)(env).into_iter().chain(configured) {
            let root = root.canonicalize().unwrap_or(root);
            if !sources
                .iter()
                .any(|known| known.root == root && known.agent.id == agent.id)
            {
                sources.push(LogRoot {
                    agent,
                    folders: (agent.logs.folders)(&root),
                    root,
                });
            }
        }
    }
    Ok(sources)
}

/// Which logs a refresh looks at.
pub enum RefreshScope {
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
        let marks = |stat: &Metadata| {
            [
                stat.len().cast_signed(),
                stat.ctime(),
                stat.ctime_nsec(),
                stat.mtime(),
            ]
        };
        let marks = [marks(stat), wal.as_ref().map(marks).unwrap_or_default()]
            .map(|marks| marks.map(i64::to_le_bytes));
        let modified = |stat: &Metadata| stat.modified().map_or(Time::MAX, Time::from);
        let seed = xxh3_64_with_seed(
            path.as_os_str().as_encoded_bytes(),
            agent.logs.version.into(),
        );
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

/// A path in one of an agent's folders.
struct Place<'a> {
    agent: &'static Agent,
    folder: &'a Folder,
    path: PathBuf,
    /// How many directories deep logs can lie below it, if it can hold any.
    depth: Option<usize>,
}

/// In no order, and twice if two folders overlap.
pub fn find(sources: &[LogRoot], reach: &RefreshScope) -> Vec<LogFile> {
    let mut walk = Walk::default();
    match reach {
        RefreshScope::Paths(paths) => paths.iter().for_each(|path| walk.enter_path(sources, path)),
        _ => {
            for (agent, folder) in folders(sources) {
                walk.enter(Place {
                    agent,
                    folder,
                    path: folder.path.clone(),
                    depth: Some(folder.depth),
                });
            }
        }
    }
    // One level by hand, so that there are directories to share out.
    std::mem::take(&mut walk.directories)
        .into_iter()
        .for_each(|directory| walk.list(directory));
    let (is_worth_sharing, shared) = (
        walk.directories.len() > 1,
        Mutex::new(std::mem::take(&mut walk.directories)),
    );
    if !is_worth_sharing {
        return walk.drain(&shared);
    }
    // This thread only waits. Linux starts a lone helper on its parent's core, and moves it milliseconds later.
    thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| Walk::default().drain(&shared));
        let walkers: Vec<_> = (0..super::refresh::cores().min(4)).map(spawn).collect();
        walkers
            .into_iter()
            .for_each(|walker| walk.logs.append(&mut walker.join().unwrap_or_default()));
    });
    walk.logs
}

fn folders(sources: &[LogRoot]) -> impl Iterator<Item = (&'static Agent, &Folder)> {
    sources
        .iter()
        .flat_map(|source| source.folders.iter().map(|folder| (source.agent, folder)))
}

/// The logs found so far, and the directories that are still to be listed.
#[derive(Default)]
struct Walk<'a> {
    directories: Vec<Place<'a>>,
    logs: Vec<LogFile>,
}

impl<'a> Walk<'a> {
    fn drain(mut self, shared: &Mutex<Vec<Place<'a>>>) -> Vec<LogFile> {
        let next = |found: &mut Vec<Place<'a>>| {
            let mut shared = shared.lock().ok()?;
            shared.append(found);
            shared.pop()
        };
        while let Some(directory) = next(&mut self.directories) {
            self.list(directory);
        }
        self.logs
    }

    /// Takes a path as somebody else spells it, and finds what a walk of its folder would find there.
    fn enter_path(&mut self, sources: &'a [LogRoot], path: &Path) {
        let database = path
            .to_str()
            .and_then(|path| path.strip_suffix("-wal"))
            .map(Path::new);
        let mut path = database.unwrap_or(path).to_owned();
        if !folders(sources).any(|(_, folder)| path.starts_with(&folder.path)) && path.exists() {
            let folders: Vec<_> = folders(sources).map(|(_, folder)| folder).collect();
            path = links::as_walked(&path, &folders).unwrap_or(path);
        }
        for (agent, folder) in folders(sources) {
            let Ok(below) = path.strip_prefix(&folder.path) else {
                continue;
            };
            let levels = below.iter().count();
            if levels <= folder.depth + 1 && below.parent().is_none_or(folder.admits) {
                self.enter(Place {
                    agent,
                    folder,
                    path: path.clone(),
                    depth: folder.depth.checked_sub(levels),
                });
            }
        }
    }

    /// Follows symlinks; `depth` bounds a loop of them.
    fn enter(&mut self, place: Place<'a>) {
        match fs::metadata(&place.path) {
            Ok(stat) if stat.is_dir() => self.add_directory(place),
            Ok(stat) if stat.is_file() => self.add_file(place, || Some(stat)),
            _ => {}
        }
    }

    fn add_directory(&mut self, place: Place<'a>) {
        if place.depth.is_some()
            && place
                .path
                .strip_prefix(&place.folder.path)
                .is_ok_and(place.folder.admits)
        {
            self.directories.push(place);
        }
    }

    fn add_file(
        &mut self,
        Place { agent, path, .. }: Place,
        stat: impl FnOnce() -> Option<Metadata>,
    ) {
        if let Some(format) = (agent.logs.format)(&path)
            && let Some(stat) = stat()
        {
            self.logs.push(LogFile::new(agent, format, path, &stat));
        }
    }

    fn list(&mut self, directory: Place<'a>) {
        let entries = match fs::read_dir(&directory.path) {
            Ok(entries) => entries.flatten(),
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => {
                return warn(format_args!(
                    "cannot list {}, so its logs are not counted: {error}",
                    directory.path.display()
                ));
            }
        };
        let depth = directory.depth.and_then(|depth| depth.checked_sub(1));
        for entry in entries {
            let place = Place {
                path: entry.path(),
                depth,
                ..directory
            };
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.add_directory(place),
                Ok(kind) if kind.is_file() => self.add_file(place, || entry.metadata().ok()),
                _ => self.enter(place),
            }
        }
    }
}
