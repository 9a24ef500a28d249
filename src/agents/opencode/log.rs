//! Where OpenCode keeps messages: a database now, and one JSON file each before that.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::message::{Message, SessionRow};
use super::{database, order};
use crate::agents::log::{named, read_document};
use crate::agents::{Findings, Folder, LogFormat, Logs};
use crate::store::Env;
use crate::units::Time;

pub const LOGS: Logs = Logs {
    version: 2,
    variables: &["XDG_DATA_HOME", "OPENCODE_DB"],
    roots: |env| {
        let database = env
            .text("OPENCODE_DB")
            .zip(data_dir(env))
            .map(|(path, dir)| dir.join(path));
        data_dir(env).into_iter().chain(database).collect()
    },
    folders: |root| {
        vec![
            Folder::new(root.to_owned(), 0),
            Folder::new(root.join("storage/message"), 1),
        ]
    },
    format: |file| {
        let is_message = named(file, ".json")
            && file
                .ancestors()
                .nth(2)
                .is_some_and(|dir| dir.ends_with("storage/message"));
        let is_database = [".db", ".sqlite", ".sqlite3"]
            .iter()
            .any(|suffix| named(file, suffix));
        if is_message {
            return Some(LogFormat::Document(read_file));
        }
        is_database.then_some(LogFormat::Database(database::read))
    },
};

pub fn data_dir(env: &Env) -> Option<PathBuf> {
    Some(
        env.path_or_home("XDG_DATA_HOME", ".local/share")?
            .join("opencode"),
    )
}

/// `storage/message/<session>/<id>.json`, with `storage/part/<id>/*` and
/// `storage/session/<project>/<session>.json`.
fn read_file(file: &Path, found: &mut Findings) -> Result<()> {
    let storage = file.ancestors().nth(3).unwrap_or(file);
    let entries = |dir: PathBuf| {
        fs::read_dir(dir)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    let mut message: Message = parse(file)?;
    if message.needs_parts() {
        let files: BTreeSet<_> = entries(storage.join("part").join(&message.id)).collect();
        message.parts = files.iter().filter_map(|part| parse(part).ok()).collect();
    }
    let name = format!("{}.json", message.session);
    let session = entries(storage.join("session"))
        .find_map(|project| parse::<SessionRow>(&project.join(&name)).ok());
    let session = SessionRow {
        id: message.session.clone(),
        ..session.unwrap_or_default()
    };
    if let [Some(when)] =
        order::place(&[Time(message.time.created)], session.began(), found.clock)[..]
    {
        session.report(&message, when, true, &mut false, found);
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(file: &Path) -> Result<T> {
    Ok(serde_json::from_str(&read_document(file)?)?)
}
