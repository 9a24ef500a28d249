//! What outlasts a request: the user's token, and where the page is being served.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::store::Machine;
use crate::store::files::{self, Lease, Lock};

const TOKEN_LENGTH: usize = 32;
const NOTICE: &str = "app.json";

#[derive(Serialize)]
#[serde(tag = "type", rename = "listening")]
pub struct Listening {
    pub url: String,
    pub port: u16,
    pub pid: u32,
}

impl Listening {
    pub(super) fn new(port: u16, token: &str) -> Self {
        Self {
            url: format!("http://127.0.0.1:{port}/?token={token}"),
            port,
            pid: std::process::id(),
        }
    }
}

/// Made on first use. Deleting the file revokes it for every server started afterwards.
pub(super) fn token(machine: &Machine) -> Result<String> {
    let (_making, file) = (
        Lock::wait(&machine.lock_file("token"))?,
        machine.dir.join("token"),
    );
    let kept = files::read_if_present(&file)?.map(|text| text.trim().to_owned());
    let is_sound = |token: &String| {
        token.len() >= TOKEN_LENGTH && token.chars().all(|c| c.is_ascii_alphanumeric())
    };
    if let Some(token) = kept.filter(is_sound) {
        return Ok(token);
    }
    let token = crate::random::token();
    files::replace_with_mode(&file, token.as_bytes(), Some(0o600)).map(|()| token)
}

/// Writes a page that leads to the link and that only the user can read. A browser is given this, since every user
/// of the machine can see its arguments.
pub fn write_opener(machine: &Machine, link: &str) -> Result<PathBuf> {
    let file = machine.dir.join("open.html");
    let page = format!(
        "<!doctype html>\n<title>cuer</title>\n<meta http-equiv=\"refresh\" content=\"0; url={link}\">\n\
         <a href=\"{link}\">Open cuer</a>\n"
    );
    files::replace_with_mode(&file, page.as_bytes(), Some(0o600))?;
    Ok(file)
}

/// Tells other processes where the page is. It counts only while its lease is held, so that the token never goes
/// to whatever took the port of a server that died.
#[derive(Serialize, Deserialize)]
pub struct Notice {
    port: u16,
    pid: u32,
    lease: String,
}

impl Notice {
    pub fn post(machine: &Machine, listening: &Listening) -> Result<Lease> {
        let lease = Lease::take(&machine.locks())?;
        let notice = Self {
            port: listening.port,
            pid: listening.pid,
            lease: lease.name.clone(),
        };
        files::replace_json(&machine.dir.join(NOTICE), &notice).map(|()| lease)
    }

    pub fn find(machine: &Machine) -> Result<Option<Listening>> {
        let text = files::read_if_present(&machine.dir.join(NOTICE))?.unwrap_or_default();
        let live = serde_json::from_str(&text)
            .ok()
            .filter(|notice: &Self| Lease::is_held(&machine.locks(), &notice.lease));
        live.map(|Self { port, pid, .. }| {
            Ok(Listening {
                pid,
                ..Listening::new(port, &token(machine)?)
            })
        })
        .transpose()
    }
}
