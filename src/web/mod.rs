//! The optional page and its JSON API. They call what the commands call, and add no rule of their own.

mod api;
mod assets;
mod call;
mod changes;
mod guard;
mod instance;
mod reply;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tiny_http::{Method, Request};

pub use instance::{Listening, Notice, write_opener};

use crate::error::Failure;
use crate::platform::{SignalCatcher, shutting_down};
use crate::store::{Env, Machine};
use call::Call;
use guard::Guard;
use reply::{Rejection, Reply};

/// Tried first, so that an open tab finds the server again after a restart.
const USUAL_PORT: u16 = 8765;
/// Long enough to stop an agent that is planning.
const WINDING_UP: Duration = Duration::from_secs(5);

pub struct Server {
    http: Arc<tiny_http::Server>,
    site: Arc<Site>,
    pub listening: Listening,
    _catcher: SignalCatcher,
}

/// What every request shares.
struct Site {
    env: Env,
    /// Where the server was started, which gives the default workspace.
    directory: PathBuf,
    guard: Guard,
    has_page: bool,
}

impl Server {
    pub fn bind(
        machine: &Machine,
        directory: PathBuf,
        port: Option<u16>,
        has_page: bool,
    ) -> Result<Self> {
        let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match listen(port.unwrap_or(USUAL_PORT)) {
            Err(error) if port.is_none() && error.kind() == ErrorKind::AddrInUse => listen(0),
            outcome => outcome,
        };
        let listener = listener.map_err(|error| {
            Failure::new(format!("cannot listen on that port: {error}"))
                .hint("take any free one: --port 0")
        })?;
        // Connections inherit this. Without it, a body waits 40 ms for its headers to be acknowledged.
        rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
        let (port, token) = (listener.local_addr()?.port(), instance::token(machine)?);
        let http = Arc::new(
            tiny_http::Server::from_listener(listener, None).map_err(|error| anyhow!(error))?,
        );
        let waiting = http.clone();
        Ok(Self {
            http,
            listening: Listening::new(port, &token),
            site: Arc::new(Site {
                env: machine.env.clone(),
                directory,
                guard: Guard::new(port, token),
                has_page,
            }),
            _catcher: SignalCatcher::new(move || waiting.unblock())?,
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
        let deadline = Instant::now() + WINDING_UP;
        while Arc::strong_count(&self.site) > 1 && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }
}

impl Site {
    fn handle(&self, mut request: Request) {
        // A client that has left needs no answer.
        let _ = match self
            .answer(&mut request)
            .unwrap_or_else(|error| Answer::Reply(Reply::error(&error)))
        {
            Answer::Reply(reply) => guard::expire_old_cookies(&request, reply).send(request),
            Answer::Changes(call) => changes::stream(&call, request.into_writer()),
        };
    }

    fn answer(&self, request: &mut Request) -> Result<Answer<'_>> {
        self.guard.require_own_origin(request)?;
        let url = request.url().to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let reads = matches!(request.method(), Method::Get | Method::Head);
        let reply = match path.strip_prefix("/v1/") {
            Some("live") if reads => Reply::json(200, &serde_json::json!({ "type": "live" }))?,
            Some("ready") if reads => api::ready(&self.env)?,
            Some("challenge") if reads => Reply::json(
                200,
                &serde_json::json!({ "type": "challenge", "challenge": self.guard.challenge }),
            )?,
            Some("changes") if *request.method() == Method::Get => {
                // A browser cannot add a header when it asks for events.
                let mut passes = query
                    .split('&')
                    .filter_map(|field| field.strip_prefix("pass="));
                if !passes.any(|pass| self.guard.is_pass(pass)) {
                    self.guard.require_token(request)?;
                }
                return Ok(Answer::Changes(Box::new(Call::new(
                    self, "changes", query, request,
                )?)));
            }
            Some(route) => {
                self.guard.require_token(request)?;
                let handler = api::route(request.method(), route)?;
                Reply::json(200, &handler(&Call::new(self, route, query, request)?)?)?
            }
            None if !self.has_page || !reads => Err(Rejection::not_found())?,
            // The page keeps the token in its link, so another site must not be able to hand it a wrong one.
            None if !query.is_empty() && !self.is_own_link(query) => {
                Reply::new(303, "text/plain", "").header("Location", "/")
            }
            None => assets::find(path).ok_or_else(Rejection::not_found)?,
        };
        Ok(Answer::Reply(reply))
    }

    fn is_own_link(&self, query: &str) -> bool {
        query
            .strip_prefix("token=")
            .is_some_and(|token| self.guard.is_token(token))
    }
}

enum Answer<'a> {
    Reply(Reply),
    Changes(Box<Call<'a>>),
}
