//! The routes under `/v1/`. Each answers with an array of the records that its command prints.

mod accounts;
mod agents;
mod plans;
mod workspaces;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tiny_http::Method::{self, Get, Post};

use super::call::Call;
use super::reply::{Rejection, Reply};
use crate::meter::Meter;
use crate::store::{Env, Machine};

type Handler = fn(&Call) -> Result<Records>;

const ROUTES: &[(Method, &str, Handler)] = &[
    (Get, "status", agents::status),
    (Get, "sessions", agents::sessions),
    (Get, "usage", agents::usage),
    (Get, "events", agents::events),
    (Get, "doctor", agents::doctor),
    (Get, "config", agents::policy),
    (Post, "config", agents::set_policy),
    (Post, "ack", agents::ack),
    (Post, "stop", agents::stop),
    (Get, "workspaces", workspaces::list),
    (Post, "workspaces", workspaces::add),
    (Get, "plans", plans::list),
    (Get, "plan", plans::show),
    (Post, "plan", plans::start),
    (Get, "questions", plans::questions),
    (Post, "resume", plans::resume),
    (Post, "planner-prompt", plans::prompt),
    (Get, "planner-response", plans::last_response),
    (Get, "tasks", plans::tasks),
    (Get, "task", plans::task),
    (Post, "retry", plans::retry),
    (Get, "accounts", accounts::list),
    (Post, "accounts", accounts::add),
    (Get, "providers", accounts::providers),
];

/// Whether the route shows or steers the guards, and so must work even while the store cannot be written.
pub fn is_for_guard(method: &Method, name: &str) -> bool {
    [
        "status", "sessions", "events", "config", "ack", "stop", "changes",
    ]
    .contains(&name)
        || (method, name) == (&Get, "workspaces")
}

pub fn route(method: &Method, name: &str) -> Result<Handler, Rejection> {
    let mut named = ROUTES.iter().filter(|route| route.1 == name).peekable();
    named.peek().ok_or_else(Rejection::not_found)?;
    let route = named.find(|route| route.0 == *method);
    route
        .map(|route| route.2)
        .ok_or_else(|| Rejection::new(405, format!("/v1/{name} does not take {method}")))
}

/// Anyone may ask, so it gives no reason.
pub fn ready(env: &Env) -> Result<Reply> {
    let ready = Machine::open(env)
        .and_then(|machine| Meter::open(&machine).map(drop))
        .is_ok();
    Reply::json(
        if ready { 200 } else { 503 },
        &json!({ "type": "ready", "ready": ready }),
    )
}

#[derive(Default, Serialize)]
pub struct Records(Vec<Box<RawValue>>);

impl Records {
    fn of(records: impl IntoIterator<Item: Serialize>) -> Result<Self> {
        Self::default().and(records)
    }

    fn and(mut self, records: impl IntoIterator<Item: Serialize>) -> Result<Self> {
        for record in records {
            self.0.push(to_raw_value(&record)?);
        }
        Ok(self)
    }
}

/// A parameter such as `day,model`.
fn list_of<T: clap::ValueEnum>(text: &str) -> Result<Vec<T>> {
    let item =
        |name| T::from_str(name, true).map_err(|fault| crate::error::Failure::usage(fault).into());
    text.split_terminator(',').map(item).collect()
}
