//! Who may ask: this user, from a script or from our own page, and no other site.
//!
//! A script sends the user's token. The page sends a pass, which it makes from the token and this server's random
//! challenge. A pass dies with the server, so whatever listens on the port next learns nothing from an open tab.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tiny_http::Request;

use super::reply::{Rejection, Reply};
use crate::random;

/// Checks where a request comes from, and what it shows to get in.
pub struct Guard {
    port: u16,
    token: String,
    pub challenge: String,
    pass: String,
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request
        .headers()
        .iter()
        .find(|header| header.field.equiv(name))
        .map(|header| header.value.as_str())
}

impl Guard {
    pub fn new(port: u16, token: String) -> Self {
        let challenge = random::token();
        let signer =
            Hmac::<Sha256>::new_from_slice(token.as_bytes()).expect("a key may have any length");
        let signature = signer
            .chain_update(format!("{port} {challenge}"))
            .finalize()
            .into_bytes();
        let pass = signature.iter().map(|byte| format!("{byte:02x}")).collect();
        Self {
            port,
            token,
            challenge,
            pass,
        }
    }

    /// A foreign Host is a name that was pointed at loopback. Another port of this machine is another origin.
    pub fn require_own_origin(&self, request: &Request) -> Result<(), Rejection> {
        let host = header(request, "Host").unwrap_or_default();
        let is_ours = ["127.0.0.1", "localhost"]
            .iter()
            .any(|name| host.eq_ignore_ascii_case(&format!("{name}:{}", self.port)));
        if !is_ours {
            return Err(Rejection::new(403, "that Host is not this server"));
        }
        match header(request, "Origin") {
            Some(origin) if origin.strip_prefix("http://") != Some(host) => Err(Rejection::new(
                403,
                "requests from other origins are refused",
            )),
            _ => Ok(()),
        }
    }

    pub fn require_token(&self, request: &Request) -> Result<(), Rejection> {
        match header(request, "Authorization").and_then(|value| value.split_once(' ')) {
            Some((scheme, given))
                if scheme.eq_ignore_ascii_case("bearer")
                    && (self.is_token(given) || self.is_pass(given)) =>
            {
                Ok(())
            }
            _ => Err(Rejection::new(
                401,
                "the token is missing or wrong; `cuer app` prints a link that has it",
            )),
        }
    }

    pub fn is_token(&self, given: &str) -> bool {
        is_same(given, &self.token)
    }

    pub fn is_pass(&self, given: &str) -> bool {
        is_same(given, &self.pass)
    }
}

fn is_same(given: &str, secret: &str) -> bool {
    subtle::ConstantTimeEq::ct_eq(given.as_bytes(), secret.as_bytes()).into()
}

/// Version 0.1 kept the token in a cookie for each port, which the browser sends to every other port too.
pub fn expire_old_cookies(request: &Request, reply: Reply) -> Reply {
    let cookies = header(request, "Cookie").unwrap_or_default().split(';');
    let ports = cookies.filter_map(|cookie| {
        cookie
            .trim()
            .strip_prefix("cuer-")?
            .split('=')
            .next()?
            .parse()
            .ok()
    });
    ports.fold(reply, |reply, port: u16| {
        reply.header("Set-Cookie", &format!("cuer-{port}=; Path=/v1; Max-Age=0"))
    })
}
