//! Listening on this machine's loopback address.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::auth::Authenticator;
use super::instance::{self, ListeningRecord};
use super::site::{Serves, Site};
use crate::error::Failure;
use crate::platform::{SignalCatcher, shutting_down};
use crate::store::Machine;

/// Tried first, so that an open tab finds the server again after a restart.
const USUAL_PORT: u16 = 8765;
const ANY_PORT: u16 = 0;
/// How long requests get to finish after a signal: enough to stop an agent that is planning.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
const SHUTDOWN_POLL: Duration = Duration::from_millis(5);

/// A bound port, which answers once `serve` is called.
pub struct Server {
    http: Arc<tiny_http::Server>,
    site: Arc<Site>,
    pub listening: ListeningRecord,
    _catcher: SignalCatcher,
}

impl Server {
    /// `directory` gives the workspace of the requests that name none.
    pub fn bind(
        machine: &Machine,
        directory: PathBuf,
        port: Option<u16>,
        serves: Serves,
    ) -> Result<Self> {
        let listener = listen(port).map_err(|error| {
            Failure::new(format!("cannot listen on that port: {error}"))
                .hint("take any free one: --port 0")
        })?;
        // Connections inherit this. Without it, a body waits 40 ms for the headers' ACK.
        rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
        let port = listener.local_addr()?.port();
        let token = instance::token(machine)?;
        let listening = ListeningRecord::new(port, std::process::id(), &token);
        let site = Arc::new(Site {
            env: machine.env.clone(),
            directory,
            auth: Authenticator::new(port, token),
            serves,
            waiting_warnings: Mutex::default(),
        });

        let http = tiny_http::Server::from_listener(listener, None);
        let http = Arc::new(http.map_err(|error| anyhow!(error))?);
        let blocked = http.clone();
        let _catcher = SignalCatcher::new(move || blocked.unblock())?;
        Ok(Self {
            http,
            site,
            listening,
            _catcher,
        })
    }

    /// Until a signal comes. Each request has a thread, so that a slow one holds up no other.
    pub fn serve(self) -> Result<()> {
        while !shutting_down() {
            match self.http.recv() {
                Ok(request) => {
                    let site = self.site.clone();
                    // Without a thread, the request is dropped, which answers it with an error.
                    let _ = thread::Builder::new().spawn(move || site.handle(request));
                }
                Err(_) if shutting_down() => {}
                Err(error) => return Err(error.into()),
            }
        }
        let deadline = Instant::now() + SHUTDOWN_GRACE;
        while self.has_open_requests() && Instant::now() < deadline {
            thread::sleep(SHUTDOWN_POLL);
        }
        Ok(())
    }

    /// Each request's thread holds the site.
    fn has_open_requests(&self) -> bool {
        Arc::strong_count(&self.site) > 1
    }
}

fn listen(port: Option<u16>) -> io::Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match bind(port.unwrap_or(USUAL_PORT)) {
        Err(error) if port.is_none() && error.kind() == ErrorKind::AddrInUse => bind(ANY_PORT),
        outcome => outcome,
    }
}
