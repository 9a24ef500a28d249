//! Which address gets which answer, and which need the token.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Result, bail};
use serde::Serialize;
use tiny_http::{Method, Request};

use super::auth::{self, Authenticator};
use super::call::Call;
use super::reply::{Rejection, Reply};
use super::{api, assets, changes};
use crate::meter::Meter;
use crate::store::{Env, Machine};
use crate::warnings::Warning;

/// How much of the site a server offers.
#[derive(Clone, Copy, PartialEq)]
pub enum Serves {
    PageAndApi,
    ApiOnly,
}

/// What every request shares.
pub struct Site {
    pub env: Env,
    /// Where the server was started, which gives the default workspace.
    pub directory: PathBuf,
    pub auth: Authenticator,
    pub serves: Serves,
    /// Those of a stream of changes, which has no answer of its own. The next call takes them.
    pub waiting_warnings: Mutex<Vec<Warning>>,
}

enum Answer<'a> {
    Reply(Reply),
    /// The stream of changes, which keeps the connection.
    Changes(Box<Call<'a>>),
}

/// What anyone on the machine may be told, without the token.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum PublicRecord<'a> {
    Live,
    Ready { ready: bool },
    Challenge { challenge: &'a str },
}

impl Site {
    pub fn handle(&self, mut request: Request) {
        let answer = self.answer(&mut request);
        let answer = answer.unwrap_or_else(|error| Answer::Reply(Reply::error(&error)));
        // A client that has left needs no answer.
        let _ = match answer {
            Answer::Reply(reply) => auth::expire_old_cookies(&request, reply).send(request),
            Answer::Changes(call) => changes::stream(&call, request.into_writer()),
        };
    }

    fn answer(&self, request: &mut Request) -> Result<Answer<'_>> {
        self.auth.require_own_origin(request)?;
        let url = request.url().to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let is_reading = matches!(request.method(), Method::Get | Method::Head);
        let reply = match path.strip_prefix("/v1/") {
            Some("live") if is_reading => Reply::json(200, &PublicRecord::Live),
            Some("ready") if is_reading => self.readiness(),
            Some("challenge") if is_reading => {
                let challenge = &self.auth.challenge;
                Reply::json(200, &PublicRecord::Challenge { challenge })
            }
            Some("changes") if *request.method() == Method::Get => {
                return self.changes(query, request);
            }
            Some(name) => self.api(name, query, request)?,
            None if is_reading && self.serves == Serves::PageAndApi => self.page(path, query)?,
            None => bail!(Rejection::not_found()),
        };
        Ok(Answer::Reply(reply))
    }

    /// Anyone may ask, so it gives no reason.
    fn readiness(&self) -> Reply {
        let ready = Machine::open(&self.env).is_ok_and(|machine| Meter::open(&machine).is_ok());
        let status = if ready { 200 } else { 503 };
        Reply::json(status, &PublicRecord::Ready { ready })
    }

    fn changes(&self, query: &str, request: &mut Request) -> Result<Answer<'_>> {
        // A browser cannot add a header when it asks for events.
        if !self.auth.has_pass(query) {
            self.auth.require_token(request)?;
        }
        let call = Call::new(self, Machine::open_for_guard, query, request)?;
        Ok(Answer::Changes(Box::new(call)))
    }

    fn api(&self, name: &str, query: &str, request: &mut Request) -> Result<Reply> {
        self.auth.require_token(request)?;
        let route = api::find_route(request.method(), name)?;
        let call = Call::new(self, route.open_machine, query, request)?;
        let records = (route.handler)(&call)?;
        Ok(Reply::json(200, &records.and(call.take_warnings())?))
    }

    fn page(&self, path: &str, query: &str) -> Result<Reply, Rejection> {
        // The page keeps the token from its link, so no other site may hand it a wrong one.
        if !query.is_empty() && !self.auth.is_own_link(query) {
            return Ok(Reply::new(303, "text/plain", "").header("Location", "/"));
        }
        assets::find(path).ok_or_else(Rejection::not_found)
    }
}
