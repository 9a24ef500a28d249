//! Posting to a model API, with the retries that the server asks for and no others.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use ureq::http::{HeaderMap, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::dialect::Call;
use super::elements;
use crate::accounts::{Worker, is_loopback};
use crate::error::Failure;
use crate::random;
use crate::text::{beginning, note, one_line};
use crate::units::{Period, Time};

const RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_mins(2);
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const LARGEST_REPLY: u64 = 64 << 20;

struct Rejection {
    message: String,
    status: u16,
    may_retry: bool,
    wait: Option<Duration>,
}

/// `account_for` sees the outcome of every call, and whatever JSON came with it, before it is judged.
pub fn post(
    mut call: Call,
    worker: &Worker,
    timeout: Duration,
    mut account_for: impl FnMut(&str, &Value) -> Result<()>,
) -> Result<Value> {
    let url: Uri = call
        .url
        .parse()
        .context("the model's name does not fit in a URL")?;
    // A redirect would take the key along, and a proxy would be given that of a local server.
    let config = ureq::Agent::config_builder()
        .max_redirects(0)
        .http_status_as_error(false);
    let config = if is_loopback(&url) {
        config.proxy(None)
    } else {
        config
    };
    let config = config.tls_config(
        TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .build(),
    );
    let agent = config
        .timeout_connect(Some(CONNECT_WITHIN))
        .timeout_global(Some(timeout))
        .build()
        .new_agent();
    let (host, mut retries) = (
        url.authority().map_or("", |authority| authority.as_str()),
        0,
    );
    loop {
        let request = call
            .headers
            .iter()
            .fold(agent.post(&url), |request, (name, value)| {
                request.header(name, value)
            });
        let answer = request
            .content_type("application/json")
            .send(call.body.to_string())
            .and_then(|mut response| {
                let body = worker.redact(
                    &response
                        .body_mut()
                        .with_config()
                        .limit(LARGEST_REPLY)
                        .read_to_vec()?,
                );
                Ok((
                    response.status().as_u16(),
                    std::mem::take(response.headers_mut()),
                    body,
                ))
            });
        let rejection = match answer {
            Ok((status, headers, body)) => {
                let reply: Value = serde_json::from_str(&body).unwrap_or_default();
                account_for(&format!("HTTP {status}"), &reply)?;
                // Some routers put an error in a 200.
                if (200..300).contains(&status) && reply.is_object() && reply["error"].is_null() {
                    return Ok(reply);
                }
                Rejection::read(status, &headers, &reply, &body)
            }
            Err(error) => {
                account_for("no reply", &Value::Null)?;
                // The server may have done, and billed, the work of a call that timed out.
                let is_slow = matches!(error, ureq::Error::Timeout(ureq::Timeout::Global));
                let message = if is_slow {
                    format!("timed out after {}", Period(timeout))
                } else {
                    format!("could not be reached: {error}")
                };
                Rejection {
                    message,
                    status: 0,
                    may_retry: !is_slow,
                    wait: None,
                }
            }
        };
        let Rejection {
            message,
            status,
            may_retry,
            wait,
        } = rejection;
        let lacks_schemas = matches!(status, 400 | 422)
            && ["response_format", "schema"]
                .iter()
                .any(|word| message.contains(word));
        if lacks_schemas
            && call
                .body
                .as_object_mut()
                .and_then(|body| body.shift_remove("response_format"))
                .is_some()
        {
            continue;
        }
        let jitter = 1.0 + f64::from(random::uuid().as_bytes()[0]) / 1024.0;
        let wait = wait.unwrap_or(FIRST_WAIT.mul_f64(jitter) * 2u32.pow(retries));
        if !may_retry || retries == RETRIES || wait > LONGEST_WAIT {
            let hint = match status {
                300..=399 => "a redirect is not followed, since the key would go with it; give the final address as --base-url".into(),
                401 | 403 => format!("give it a new secret: cuer update-account --name {} --secret-stdin", worker.account.name),
                _ if may_retry && wait > LONGEST_WAIT => format!("it asks for a wait of {}; try again then", Period(wait)),
                _ => "check the account with `cuer accounts`".into(),
            };
            bail!(Failure::new(format!("{host} {message}")).hint(hint));
        }
        note(format_args!(
            "{host} {message}; trying again in {:.1}s",
            wait.as_secs_f64()
        ));
        std::thread::sleep(wait);
        retries += 1;
    }
}

impl Rejection {
    fn read(status: u16, headers: &HeaderMap, reply: &Value, body: &str) -> Self {
        let (error, header) = (&reply["error"], |name| {
            headers.get(name).and_then(|value| value.to_str().ok())
        });
        let status = error["code"]
            .as_u64()
            .filter(|_| status == 200)
            .and_then(|code| code.try_into().ok())
            .unwrap_or(status);
        let said = error["message"]
            .as_str()
            .or(reply["message"].as_str())
            .unwrap_or(body);
        let seconds = |text: &str, scale: f64| {
            Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * scale).ok()
        };
        let date = |text| {
            Some(Time::from(jiff::fmt::rfc2822::parse(text).ok()?.timestamp()).since(Time::now()))
        };
        let wait = (header("retry-after-ms").and_then(|text| seconds(text, 0.001)))
            .or_else(|| {
                header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text)))
            })
            .or_else(|| {
                elements(&error["details"]).find_map(|detail| {
                    seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?, 1.0)
                })
            });
        let signs = [
            "insufficient_quota",
            "credit_balance_exhausted",
            "spend_limit",
            "billing_not_active",
            "PerDay",
            r#""quotaValue":"0""#,
        ];
        let is_quota = signs.iter().any(|sign| error.to_string().contains(sign))
            || said
                .split([',', '\n'])
                .any(|part| part.trim_end_matches('.').ends_with("limit: 0"));
        let is_passing =
            matches!(status, 408 | 409 | 429 | 500..) || status == 402 && wait.is_some();
        Self {
            message: format!(
                "answered {status}{}: {}",
                if is_quota { " (out of quota)" } else { "" },
                beginning(&one_line(said), 500)
            ),
            status,
            may_retry: !is_quota
                && header("x-should-retry").map_or(is_passing, |should| should == "true"),
            wait,
        }
    }
}
