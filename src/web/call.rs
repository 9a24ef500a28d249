//! One request to the API: its input, and the stores that it is about.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use tiny_http::{Method, Request};

use super::Site;
use super::reply::Rejection;
use crate::error::Failure;
use crate::store::{Machine, Workspace};

/// Holds a pasted plan of some thousands of tasks.
const LARGEST_BODY_MB: usize = 4;

pub struct Call<'a> {
    pub machine: Machine,
    pub site: &'a Site,
    /// Its `workspace` parameter.
    named: Option<PathBuf>,
    input: Input,
}

enum Input {
    Query(String),
    Json(Vec<u8>),
}

impl<'a> Call<'a> {
    pub fn new(site: &'a Site, route: &str, query: &str, request: &mut Request) -> Result<Self> {
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_str(query).map_err(Failure::usage)?;
        let (mut named, others): (Vec<_>, Vec<_>) =
            pairs.into_iter().partition(|(name, _)| name == "workspace");
        let input = if *request.method() == Method::Post {
            // Such as a `dry_run` that would otherwise be ignored.
            ensure!(
                others.is_empty(),
                Failure::usage("apart from `workspace`, a POST takes its fields as JSON")
            );
            Input::Json(body(request)?)
        } else {
            Input::Query(serde_urlencoded::to_string(others)?)
        };
        let open = if super::api::is_for_guard(request.method(), route) {
            Machine::open_for_guard
        } else {
            Machine::open
        };
        Ok(Self {
            machine: open(&site.env)?,
            site,
            named: named.pop().map(|(_, root)| root.into()),
            input,
        })
    }

    /// The query of a GET, or the body of a POST.
    pub fn input<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(match &self.input {
            Input::Query(query) => serde_urlencoded::from_str(query).map_err(Failure::usage)?,
            Input::Json(body) => serde_json::from_slice(body).map_err(Failure::usage)?,
        })
    }

    /// The server's own workspace first, then those that the user has initialised.
    pub fn known_roots(&self) -> Result<Vec<PathBuf>> {
        let (own, mut others) = (
            Workspace::locate(&self.site.directory),
            self.machine.workspaces()?,
        );
        others.retain(|root| Some(root) != own.as_ref());
        others.sort();
        Ok(own.into_iter().chain(others).collect())
    }

    /// Where the command would be typed: in the workspace that the request names, or else where the server started.
    pub fn directory(&self) -> Result<&Path> {
        let Some(root) = &self.named else {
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

fn body(request: &mut Request) -> Result<Vec<u8>> {
    let (limit, mut body) = (LARGEST_BODY_MB << 20, Vec::new());
    let too_large = || {
        Rejection::new(
            413,
            format!("the body is larger than the limit of {LARGEST_BODY_MB} MB"),
        )
    };
    ensure!(request.body_length() <= Some(limit), too_large());
    request
        .as_reader()
        .take(limit as u64 + 1)
        .read_to_end(&mut body)?;
    ensure!(body.len() <= limit, too_large());
    Ok(body)
}
