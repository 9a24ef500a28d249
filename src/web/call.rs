//! One request to the API: its input, the stores that it is about, and its warnings.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::sync::{MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use tiny_http::{Method, Request};

use super::reply::Rejection;
use super::site::Site;
use crate::error::Failure;
use crate::store::{Env, Machine, Workspace};
use crate::warnings::{Warning, Warnings};

/// Holds a pasted plan of some thousands of tasks.
const LARGEST_BODY_MB: usize = 4;

/// How a route opens the machine's store.
pub type OpenMachine = fn(&Env) -> Result<Machine>;

/// What a route starts from, as a command starts from its flags and `App`.
pub struct Call<'a> {
    pub machine: Machine,
    site: &'a Site,
    /// The root in its `workspace` parameter.
    named_root: Option<PathBuf>,
    input: Input,
    warnings: Receiver<Warning>,
}

enum Input {
    Query(String),
    Json(Vec<u8>),
}

impl<'a> Call<'a> {
    pub fn new(
        site: &'a Site,
        open: OpenMachine,
        query: &str,
        request: &mut Request,
    ) -> Result<Self> {
        let mut named_root = None;
        let mut fields = Vec::new();
        for (name, value) in parse_query::<Vec<(String, String)>>(query)? {
            if name == "workspace" {
                named_root = Some(value.into());
            } else {
                fields.push((name, value));
            }
        }
        let input = if *request.method() == Method::Post {
            // Such as a `dry_run`, which must not be ignored.
            ensure!(
                fields.is_empty(),
                Failure::usage("apart from `workspace`, a POST takes its fields as JSON")
            );
            Input::Json(read_body(request)?)
        } else {
            Input::Query(serde_urlencoded::to_string(fields)?)
        };
        let (env, warnings) = collecting_warnings(&site.env);
        Ok(Self {
            machine: open(&env)?,
            site,
            named_root,
            input,
            warnings,
        })
    }

    /// The query of a GET, or the body of a POST.
    pub fn input<T: DeserializeOwned>(&self) -> Result<T> {
        match &self.input {
            Input::Query(query) => parse_query(query),
            Input::Json(body) => Ok(serde_json::from_slice(body).map_err(Failure::usage)?),
        }
    }

    /// Those that this call has given so far, and those that were left for it.
    pub fn take_warnings(&self) -> Vec<Warning> {
        let mut warnings = std::mem::take(&mut *self.waiting_warnings());
        self.add_warnings_to(&mut warnings);
        warnings
    }

    /// Leaves this call's warnings for the next one that is answered.
    pub fn leave_warnings(&self) {
        self.add_warnings_to(&mut self.waiting_warnings());
    }

    fn add_warnings_to(&self, warnings: &mut Vec<Warning>) {
        for warning in self.warnings.try_iter() {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }

    fn waiting_warnings(&self) -> MutexGuard<'_, Vec<Warning>> {
        let waiting = self.site.waiting_warnings.lock();
        waiting.unwrap_or_else(PoisonError::into_inner)
    }

    /// The server's own workspace first, then those that the user has initialised.
    pub fn known_roots(&self) -> Result<Vec<PathBuf>> {
        let mut roots = self.machine.workspaces()?;
        roots.sort();
        if let Some(own) = Workspace::locate(&self.site.directory) {
            roots.retain(|root| *root != own);
            roots.insert(0, own);
        }
        Ok(roots)
    }

    /// Where the command would be typed: in the workspace that the request names, or else where
    /// the server was started.
    pub fn directory(&self) -> Result<&Path> {
        let Some(root) = &self.named_root else {
            return Ok(&self.site.directory);
        };
        ensure!(
            self.known_roots()?.contains(root),
            Rejection::new(404, "that is not a known workspace")
        );
        Ok(root)
    }

    pub fn workspace_if_any(&self) -> Result<Option<Workspace>> {
        Workspace::find(self.directory()?)
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::require(self.directory()?)
    }
}

/// An environment whose warnings are kept for the answer, besides going where the server's go.
/// A note says what is going on, which is over by the time of the answer, so none is kept.
fn collecting_warnings(env: &Env) -> (Env, Receiver<Warning>) {
    let (sender, receiver) = mpsc::channel();
    let of_server = env.warnings.clone();
    let warnings = Warnings::to(move |warning| {
        if warning.is_note {
            return of_server.note(warning.message);
        }
        of_server.warn(&warning.message);
        // A notification's thread may outlast the call.
        let _ = sender.send(warning);
    });
    (env.with_warnings(warnings), receiver)
}

fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    Ok(serde_urlencoded::from_str(query).map_err(Failure::usage)?)
}

fn read_body(request: &mut Request) -> Result<Vec<u8>> {
    let limit = LARGEST_BODY_MB << 20;
    let too_large = || {
        let message = format!("the body is larger than the limit of {LARGEST_BODY_MB} MB");
        Rejection::new(413, message)
    };
    ensure!(request.body_length().unwrap_or(0) <= limit, too_large());
    // A body that comes in chunks has not given its length.
    let mut body = Vec::new();
    request
        .as_reader()
        .take(limit as u64 + 1)
        .read_to_end(&mut body)?;
    ensure!(body.len() <= limit, too_large());
    Ok(body)
}
