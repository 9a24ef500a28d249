//! Who may ask: this user, from a script or from our own page, and no other site.

use tiny_http::{Method, Request};

use super::reply::{Rejection, Reply};

const YEAR_IN_SECONDS: u32 = 365 * 24 * 3600;

pub struct Guard {
    pub port: u16,
    pub token: String,
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

impl Guard {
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
            Some(origin) if origin.strip_prefix("http://") != Some(host) => {
                Err(Rejection::new(403, "requests from other origins are refused"))
            }
            _ => Ok(()),
        }
    }

    pub fn require_token(&self, request: &Request) -> Result<(), Rejection> {
        let credentials = header(request, "Authorization").and_then(|value| value.split_once(' '));
        if credentials
            .is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && self.is_token(token))
        {
            return Ok(());
        }
        let (name, cookies) = (self.cookie_name(), header(request, "Cookie").unwrap_or_default());
        let mut cookies = cookies.split(';').filter_map(|cookie| cookie.trim().split_once('='));
        if !cookies.any(|cookie| cookie.0 == name && self.is_token(cookie.1)) {
            return Err(Rejection::new(
                401,
                "the token is missing or wrong; `cuer app` prints a link that has it",
            ));
        }
        // A browser adds the cookie for pages on other ports too, so it must also say who is asking.
        let is_our_page = header(request, "Sec-Fetch-Site")
            .is_none_or(|site| ["same-origin", "none"].contains(&site))
            && (*request.method() == Method::Get || header(request, "Origin").is_some());
        if is_our_page { Ok(()) } else { Err(Rejection::new(403, "the cookie serves only cuer's own page")) }
    }

    /// Trades the token for a cookie, and takes it out of the address bar. After a wrong one, the page says what to do.
    pub fn sign_in(&self, token: &str) -> Reply {
        let reply = Reply::new(303, "text/plain", &b""[..]).header("Location", "/");
        if !self.is_token(token) {
            return reply;
        }
        let attributes = format!("Path=/v1; HttpOnly; SameSite=Strict; Max-Age={YEAR_IN_SECONDS}");
        reply.header("Set-Cookie", &format!("{}={}; {attributes}", self.cookie_name(), self.token))
    }

    /// Cookies are shared among ports.
    fn cookie_name(&self) -> String {
        format!("cuer-{}", self.port)
    }

    fn is_token(&self, given: &str) -> bool {
        subtle::ConstantTimeEq::ct_eq(given.as_bytes(), self.token.as_bytes()).into()
    }
}
