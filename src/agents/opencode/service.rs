//! OpenCode 2's shared service.
//!
//! Plain OpenCode 2 is only a client: one service runs every session, and goes on spending if the
//! client dies. It publishes its address in a file that only the user can read, and can interrupt
//! one session.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use ureq::http::{Method, Request, Uri};

use super::AGENT;
use crate::agents::{Evidence, Link, ProcessSearch};
use crate::platform::{Process, ProcessTable};

/// Short, since a service that hangs holds up the watchdog's pass.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);
const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(10);
/// One listing serves all the sessions that a pass looks at.
const LISTING_LIFETIME: Duration = Duration::from_millis(250);

/// What a service writes to `service.json` when it starts. The file outlives it.
#[derive(Deserialize)]
struct Service {
    pid: u32,
    url: String,
    password: Option<String>,
}

pub fn is_service(process: &Process) -> bool {
    process.has_argument(&["serve"]) && process.has_argument(&["--service"])
}

/// The service that says that it is running the session now.
pub fn link<'a>(search: &ProcessSearch<'a, '_>) -> Option<Link<'a>> {
    search.only(Evidence::Service, |process| {
        is_service(process)
            && recent_sessions(process)
                .iter()
                .any(|session| session == search.session)
    })
}

/// Ends the session's turn, and those of its sub-agents. The service's other sessions go on.
pub fn interrupt(_root: &Path, session: &str, _turn: &str) -> Result<()> {
    let table = ProcessTable::read();
    let services = table
        .all()
        .filter(|process| process.runs(AGENT.program))
        .filter_map(Service::of);
    let mut hosts =
        services.filter(|service| service.sessions().iter().any(|running| running == session));
    let host = hosts.next().context(
        "its server is shared, and cannot be asked to interrupt it; stop it in OpenCode, \
         or have `cuer install hook opencode` halt such sessions from inside",
    )?;
    let route = format!("session/{session}/interrupt");
    host.call::<IgnoredAny>(Method::POST, &route, INTERRUPT_TIMEOUT)?;
    Ok(())
}

fn recent_sessions(process: &Process) -> Vec<String> {
    struct Listing {
        taken: Instant,
        pid: u32,
        sessions: Vec<String>,
    }
    static LISTINGS: Mutex<Vec<Listing>> = Mutex::new(Vec::new());

    let mut listings = LISTINGS.lock().unwrap_or_else(PoisonError::into_inner);
    listings.retain(|listing| listing.taken.elapsed() < LISTING_LIFETIME);
    if let Some(listing) = listings.iter().find(|listing| listing.pid == process.pid) {
        return listing.sessions.clone();
    }
    let sessions = Service::of(process)
        .map(|service| service.sessions())
        .unwrap_or_default();
    listings.push(Listing {
        taken: Instant::now(),
        pid: process.pid,
        sessions: sessions.clone(),
    });
    sessions
}

impl Service {
    /// Only a file that names this living process is believed, so that the password never goes to
    /// the port's next owner.
    fn of(process: &Process) -> Option<Self> {
        if !process.is_ours || !is_service(process) {
            return None;
        }
        let default = || Some(Path::new(process.variable("HOME")?).join(".local/state"));
        let state = process
            .variable("XDG_STATE_HOME")
            .map(PathBuf::from)
            .or_else(default)?;
        // Each release channel has a file of its own.
        let files = fs::read_dir(state.join("opencode")).ok()?.flatten();
        files
            .filter(|file| file.file_name().to_string_lossy().starts_with("service"))
            .filter_map(|file| serde_json::from_slice::<Self>(&fs::read(file.path()).ok()?).ok())
            .find(|service| service.pid == process.pid)
    }

    /// The ids of the sessions that it is running. It has none if it does not answer.
    fn sessions(&self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Active {
            data: HashMap<String, IgnoredAny>,
        }
        let active = self.call::<Active>(Method::GET, "session/active", LIST_TIMEOUT);
        active
            .map(|active| active.data.into_keys().collect())
            .unwrap_or_default()
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        timeout: Duration,
    ) -> Result<T> {
        let url: Uri = self.url.parse()?;
        let host = match url.host().unwrap_or_default() {
            "127.0.0.1" | "0.0.0.0" => "127.0.0.1",
            "[::1]" | "[::]" => "[::1]",
            other => other,
        };
        ensure!(
            ["127.0.0.1", "[::1]", "localhost"].contains(&host),
            "OpenCode's service is not on loopback"
        );
        let port = url.port_u16().context("OpenCode's service names no port")?;
        let login = format!("opencode:{}", self.password.as_deref().unwrap_or_default());
        let request = Request::builder()
            .method(method)
            .uri(format!("http://{host}:{port}/api/{route}"))
            .header(
                "Authorization",
                format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login)),
            )
            .body("")?;
        let client = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .timeout_global(Some(timeout));
        let mut response = client
            .build()
            .new_agent()
            .run(request)
            .context("OpenCode's service failed")?;
        Ok(serde_json::from_reader(response.body_mut().as_reader())?)
    }
}
