//! Responses, and the status that each kind of error gets.

use std::fmt::{self, Display};
use std::io::Cursor;

use anyhow::Result;
use serde::Serialize;
use tiny_http::{Header, Request, Response};

use crate::error::{Exit, Failure};

/// Even if some text were taken for markup, it could run nothing and reach nobody.
const CONTENT_SECURITY_POLICY: &str = "\
    default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const SECURITY_HEADERS: [(&str, &str); 5] = [
    ("Content-Security-Policy", CONTENT_SECURITY_POLICY),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
];

/// An HTTP response. None can be made without the security headers.
pub struct Reply(Response<Cursor<Vec<u8>>>);

#[derive(Serialize)]
#[serde(tag = "type", rename = "error")]
struct ErrorRecord {
    message: String,
    hint: Option<String>,
}

impl Reply {
    pub fn new(status: u16, media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let response = Response::from_data(body)
            .with_status_code(status)
            .with_chunked_threshold(usize::MAX);
        let content_type = format!("{media_type}; charset=utf-8");
        let mut reply = Self(response).header("Content-Type", &content_type);
        for (name, value) in SECURITY_HEADERS {
            reply = reply.header(name, value);
        }
        reply
    }

    pub fn json(status: u16, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(body) => Self::new(status, "application/json", body),
            Err(error) => Self::error(&error.into()),
        }
    }

    pub fn error(error: &anyhow::Error) -> Self {
        let record = ErrorRecord {
            message: Failure::describe(error),
            hint: Failure::hint_for(error),
        };
        Self::json(status_of(error), &record)
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        let header = Header::from_bytes(name, value).expect("our headers are ASCII");
        Self(self.0.with_header(header))
    }

    pub fn send(self, request: Request) -> Result<()> {
        Ok(request.respond(self.0)?)
    }
}

fn status_of(error: &anyhow::Error) -> u16 {
    if let Some(rejection) = error.downcast_ref::<Rejection>() {
        return rejection.status;
    }
    match error.downcast_ref::<Failure>().map(|failure| failure.exit) {
        Some(Exit::Usage) => 400,
        Some(Exit::Refused) => 403,
        Some(_) => 422,
        None => 500,
    }
}

/// A fault in a request as HTTP, for which no command has an exit code.
#[derive(Debug)]
pub struct Rejection {
    status: u16,
    message: String,
}

impl Rejection {
    pub fn new(status: u16, message: impl Display) -> Self {
        Self {
            status,
            message: message.to_string(),
        }
    }

    pub fn not_found() -> Self {
        Self::new(404, "there is nothing at that address")
    }
}

impl Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Rejection {}
