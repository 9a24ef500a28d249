//! What outlasts a request: the user's token, and where the page is being served.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::random;
use crate::store::Machine;
use crate::store::files::{self, Lease, Lock};

const SHORTEST_TOKEN: usize = 32;
const REGISTRATION_FILE: &str = "app.json";
pub(super) const OWNER_ONLY: u32 = 0o600;

/// A running server, and the link that signs the user in to it.
#[derive(Serialize)]
#[serde(tag = "type", rename = "listening")]
pub struct ListeningRecord {
    pub url: String,
    pub port: u16,
    pub pid: u32,
}

impl ListeningRecord {
    pub(super) fn new(port: u16, pid: u32, token: &str) -> Self {
        let url = format!("http://127.0.0.1:{port}/?token={token}");
        Self { url, port, pid }
    }
}

/// Made on first use. Deleting the file revokes it for every server started afterwards.
pub(super) fn token(machine: &Machine) -> Result<String> {
    let _lock = Lock::wait(&machine.lock_file("token"))?;
    let file = machine.dir.join("token");
    let text = files::read_if_present(&file)?.unwrap_or_default();
    let kept = text.trim();
    if kept.len() >= SHORTEST_TOKEN && kept.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Ok(kept.to_owned());
    }
    let token = random::token();
    files::replace_with_mode(&file, token.as_bytes(), Some(OWNER_ONLY))?;
    Ok(token)
}

/// Tells other processes where the page is. It counts only while its lease is held, so that the
/// token never goes to whatever took the port of a server that died.
#[derive(Serialize, Deserialize)]
struct Registration {
    port: u16,
    pid: u32,
    lease: String,
}

/// Makes this server the one that `find_page` finds, until the lease is dropped.
pub fn register_page(machine: &Machine, listening: &ListeningRecord) -> Result<Lease> {
    let lease = Lease::take(&machine.locks())?;
    let registration = Registration {
        port: listening.port,
        pid: listening.pid,
        lease: lease.name.clone(),
    };
    files::replace_json(&machine.dir.join(REGISTRATION_FILE), &registration)?;
    Ok(lease)
}

/// The server that is serving the page now, if any is.
pub fn find_page(machine: &Machine) -> Result<Option<ListeningRecord>> {
    let text = files::read_if_present(&machine.dir.join(REGISTRATION_FILE))?.unwrap_or_default();
    let Ok(Registration { port, pid, lease }) = serde_json::from_str(&text) else {
        return Ok(None);
    };
    if !Lease::is_held(&machine.locks(), &lease) {
        return Ok(None);
    }
    Ok(Some(ListeningRecord::new(port, pid, &token(machine)?)))
}
