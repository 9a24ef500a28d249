//! The routes under `/v1/`. Each answers with an array of the records that its command prints,
//! and then the call's warnings.

mod accounts;
mod agents;
mod planning;
mod plans;
mod workspaces;

use anyhow::Result;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tiny_http::Method::{self, Get, Post};

use super::call::{Call, OpenMachine};
use super::reply::Rejection;
use crate::error::Failure;
use crate::store::Machine;

const ROUTES: &[Route] = &[
    route(Get, "status", agents::status).for_guard(),
    route(Get, "sessions", agents::sessions).for_guard(),
    route(Get, "usage", agents::usage),
    route(Get, "events", agents::events).for_guard(),
    route(Get, "doctor", agents::doctor),
    route(Get, "config", agents::policy).for_guard(),
    route(Post, "config", agents::set_policy).for_guard(),
    route(Post, "ack", agents::ack).for_guard(),
    route(Post, "stop", agents::stop).for_guard(),
    route(Get, "workspaces", workspaces::list).for_guard(),
    route(Post, "workspaces", workspaces::add),
    route(Get, "plans", plans::list),
    route(Get, "plan", plans::show),
    route(Post, "plan", planning::start),
    route(Get, "questions", planning::questions),
    route(Post, "resume", planning::resume),
    route(Post, "planner-prompt", planning::prompt),
    route(Get, "planner-response", planning::last_response),
    route(Get, "tasks", plans::tasks),
    route(Get, "task", plans::task),
    route(Post, "retry", plans::retry),
    route(Get, "accounts", accounts::list),
    route(Post, "accounts", accounts::add),
    route(Get, "providers", accounts::providers),
];

type Handler = fn(&Call) -> Result<Records>;

/// A method and an address, and the function that answers them.
pub struct Route {
    method: Method,
    name: &'static str,
    pub handler: Handler,
    pub open_machine: OpenMachine,
}

const fn route(method: Method, name: &'static str, handler: Handler) -> Route {
    Route {
        method,
        name,
        handler,
        open_machine: Machine::open,
    }
}

impl Route {
    /// It shows or steers the guards, and so must work even while the store cannot be written.
    const fn for_guard(mut self) -> Self {
        self.open_machine = Machine::open_for_guard;
        self
    }
}

pub fn find_route(method: &Method, name: &str) -> Result<&'static Route, Rejection> {
    let named = || ROUTES.iter().filter(|route| route.name == name);
    match named().find(|route| route.method == *method) {
        Some(route) => Ok(route),
        None if named().count() == 0 => Err(Rejection::not_found()),
        None => Err(Rejection::new(
            405,
            format!("/v1/{name} does not take {method}"),
        )),
    }
}

/// A route's answer: records of any types, in order.
#[derive(Default, Serialize)]
pub struct Records(Vec<Box<RawValue>>);

impl Records {
    fn of(records: impl IntoIterator<Item: Serialize>) -> Result<Self> {
        Self::default().and(records)
    }

    pub fn and(mut self, records: impl IntoIterator<Item: Serialize>) -> Result<Self> {
        for record in records {
            self.0.push(to_raw_value(&record)?);
        }
        Ok(self)
    }
}

/// A parameter such as `day,model`, read as the command reads its flag.
fn list_of<T: clap::ValueEnum>(text: &str) -> Result<Vec<T>> {
    let ignore_case = true;
    let names = text.split_terminator(',');
    let values: Result<_, _> = names.map(|name| T::from_str(name, ignore_case)).collect();
    Ok(values.map_err(Failure::usage)?)
}
