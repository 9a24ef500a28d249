//! Who may ask: this user, from a script or from our own page, and no other site.
//!
//! A script sends the user's token. The page sends a pass, which it makes from the token and this
//! server's random challenge. A pass dies with the server, so whatever listens on the port next
//! learns nothing from an open tab.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;
use tiny_http::Request;

use super::reply::{Rejection, Reply};
use crate::random;

/// Checks where a request comes from, and what it shows to get in.
pub struct Authenticator {
    port: u16,
    token: String,
    pub challenge: String,
    pass: String,
}

impl Authenticator {
    pub fn new(port: u16, token: String) -> Self {
        let challenge = random::token();
        let pass = sign(&token, &format!("{port} {challenge}"));
        Self {
            port,
            token,
            challenge,
            pass,
        }
    }

    /// A foreign Host is a name that was pointed at loopback. Another port of this machine is
    /// another origin.
    pub fn require_own_origin(&self, request: &Request) -> Result<(), Rejection> {
        let host = header(request, "Host").unwrap_or_default();
        let is_host = |name| host.eq_ignore_ascii_case(&format!("{name}:{}", self.port));
        if !is_host("127.0.0.1") && !is_host("localhost") {
            return Err(Rejection::new(403, "that Host is not this server"));
        }
        if let Some(origin) = header(request, "Origin")
            && origin.strip_prefix("http://") != Some(host)
        {
            return Err(Rejection::new(
                403,
                "requests from other origins are refused",
            ));
        }
        Ok(())
    }

    pub fn require_token(&self, request: &Request) -> Result<(), Rejection> {
        if bearer(request).is_some_and(|given| self.is_token(given) || self.is_pass(given)) {
            return Ok(());
        }
        let message = "the token is missing or wrong; `cuer app` prints a link that has it";
        Err(Rejection::new(401, message))
    }

    /// Whether it is the query of the link that this server printed.
    pub fn is_own_link(&self, query: &str) -> bool {
        query
            .strip_prefix("token=")
            .is_some_and(|token| self.is_token(token))
    }

    pub fn has_pass(&self, query: &str) -> bool {
        query
            .split('&')
            .filter_map(|field| field.strip_prefix("pass="))
            .any(|pass| self.is_pass(pass))
    }

    fn is_token(&self, given: &str) -> bool {
        given.as_bytes().ct_eq(self.token.as_bytes()).into()
    }

    fn is_pass(&self, given: &str) -> bool {
        given.as_bytes().ct_eq(self.pass.as_bytes()).into()
    }
}

/// As `sign` in `page/pass.js` does.
fn sign(key: &str, message: &str) -> String {
    let signer = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("a key may have any length");
    let signature = signer.chain_update(message).finalize().into_bytes();
    signature.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Version 0.1 kept the token in a cookie for each port, which the browser sends to every other
/// port too.
pub fn expire_old_cookies(request: &Request, mut reply: Reply) -> Reply {
    let cookies = header(request, "Cookie").unwrap_or_default().split(';');
    for port in cookies.filter_map(port_of_old_cookie) {
        reply = reply.header("Set-Cookie", &format!("cuer-{port}=; Path=/v1; Max-Age=0"));
    }
    reply
}

fn port_of_old_cookie(cookie: &str) -> Option<u16> {
    let name = cookie.trim().split('=').next()?;
    name.strip_prefix("cuer-")?.parse().ok()
}

fn bearer(request: &Request) -> Option<&str> {
    let (scheme, credential) = header(request, "Authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(credential)
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    let mut headers = request.headers().iter();
    let header = headers.find(|header| header.field.equiv(name))?;
    Some(header.value.as_str())
}
