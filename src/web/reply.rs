//! Responses, and the status that each kind of error gets.

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tiny_http::{Header, Request, Response};

use crate::error::{Exit, Failure};

/// Even if some text were taken for markup, it could run nothing and reach nobody.
const SAFEGUARDS: [(&str, &str); 5] = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
];

pub struct Reply(Response<std::io::Cursor<Vec<u8>>>);

impl Reply {
    pub fn new(status: u16, kind: &str, body: impl Into<Vec<u8>>) -> Self {
        let reply = Self(
            Response::from_data(body)
                .with_status_code(status)
                .with_chunked_threshold(usize::MAX),
        );
        let reply = reply.header("Content-Type", &format!("{kind}; charset=utf-8"));
        SAFEGUARDS
            .iter()
            .fold(reply, |reply, (name, value)| reply.header(name, value))
    }

    pub fn json(status: u16, body: &impl Serialize) -> Result<Self> {
        Ok(Self::new(
            status,
            "application/json",
            serde_json::to_vec(body)?,
        ))
    }

    pub fn error(error: &anyhow::Error) -> Self {
        let status = match (
            error.downcast_ref::<Rejection>(),
            error.downcast_ref::<Failure>(),
        ) {
            (Some(rejection), _) => rejection.status,
            (
                _,
                Some(Failure {
                    exit: Exit::Usage, ..
                }),
            ) => 400,
            (
                _,
                Some(Failure {
                    exit: Exit::Refused,
                    ..
                }),
            ) => 403,
            (_, Some(_)) => 422,
            (None, None) => 500,
        };
        let record = json!({ "type": "error", "message": Failure::describe(error), "hint": Failure::hint_for(error) });
        Self::new(status, "application/json", record.to_string())
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self(
            self.0
                .with_header(Header::from_bytes(name, value).expect("our headers are ASCII")),
        )
    }

    pub fn send(self, request: Request) -> Result<()> {
        Ok(request.respond(self.0)?)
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
