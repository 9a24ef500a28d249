//! Asking a model API, with the retries that the server asks for and no others.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use ureq::http::{HeaderMap, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::dialect::{self, ApiRequest, RequestInput};
use super::{Asker, Completion, JsonSchema, Prompt};
use crate::accounts::{Backoff, Dialect, ErrorResponse, NextTry, Refusal, Worker, is_loopback};
use crate::agents::ReportedUsage;
use crate::error::Failure;
use crate::jobs::Job;
use crate::text::{beginning, one_line};
use crate::units::{Period, Time};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_RESPONSE: u64 = 64 << 20;
/// How much of a server's error is shown.
const QUOTED_BYTES: usize = 500;

pub fn ask(
    worker: &Worker,
    dialect: Dialect,
    prompt: &Prompt,
    schema: JsonSchema,
    asker: &Asker,
    job: &Job,
) -> Result<Completion> {
    let account = &worker.account;
    let Some(model) = &account.model else {
        let name = &account.name;
        let hint = format!("cuer update-account --name {name} --model MODEL");
        bail!(Failure::new(format!("account `{name}` has no model")).hint(hint));
    };
    let input = RequestInput {
        account,
        model,
        prompt,
        schema,
    };
    let request = dialect::request(dialect, &input);
    let url = request.url.parse();
    let url = url.context("the model's name does not fit in a URL")?;
    let client = Client {
        http: http_client(&url, asker.timeout),
        url,
        dialect,
        model,
        worker,
        asker,
        job,
    };
    client.ask(request)
}

fn http_client(url: &Uri, timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let mut config = ureq::Agent::config_builder()
        // A redirect would take the key along.
        .max_redirects(0)
        .http_status_as_error(false)
        .tls_config(tls.build())
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(Some(timeout));
    if is_loopback(url) {
        // A proxy would be handed the key of a local server.
        config = config.proxy(None);
    }
    config.build().new_agent()
}

/// Sends one question's requests, and charges each to the job.
struct Client<'a> {
    http: ureq::Agent,
    url: Uri,
    dialect: Dialect,
    model: &'a str,
    worker: &'a Worker,
    asker: &'a Asker<'a>,
    job: &'a Job<'a>,
}

impl Client<'_> {
    fn ask(&self, mut request: ApiRequest) -> Result<Completion> {
        let host = self.url.authority().map_or("", |host| host.as_str());
        let mut backoff = Backoff::between_requests();
        loop {
            let sent = self.send(&request);
            self.charge(sent.as_ref().ok())?;
            let now = Time::now();
            let failed = match sent {
                Ok(response) if response.is_success() => {
                    return Ok(dialect::completion(self.dialect, &response.json));
                }
                Ok(response) => FailedRequest::from_response(&response, now),
                Err(error) => FailedRequest::from_error(&error, self.asker.timeout),
            };
            if failed.is_about_schema && request.has_optional_schema() {
                request.remove_schema();
                continue;
            }
            let message = format!("{host} {}", failed.message);
            let next = backoff.after_refusal(failed.refusal, now);
            let NextTry::At(time) = next else {
                bail!(Failure::new(message).hint(self.hint(failed.status, next, now)));
            };
            let wait = time.since(now);
            let seconds = wait.as_secs_f64();
            let warnings = &self.asker.watchdog.machine.env.warnings;
            warnings.note(format_args!("{message}; trying again in {seconds:.1}s"));
            std::thread::sleep(wait);
        }
    }

    fn send(&self, request: &ApiRequest) -> Result<ApiResponse, ureq::Error> {
        let mut post = self.http.post(&self.url);
        for (name, value) in dialect::headers(self.dialect, self.worker) {
            post = post.header(name, value);
        }
        let post = post.content_type("application/json");
        let (head, mut body) = post.send(request.body.to_string())?.into_parts();
        let bytes = body.with_config().limit(LARGEST_RESPONSE).read_to_vec()?;
        let text = self.worker.redact(&bytes);
        Ok(ApiResponse {
            status: head.status.as_u16(),
            headers: head.headers,
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
        })
    }

    /// Every request is charged before it is judged, since one that failed may have been billed.
    fn charge(&self, response: Option<&ApiResponse>) -> Result<()> {
        let json = response.map_or(&Value::Null, |response| &response.json);
        let model = dialect::served_model(json).unwrap_or(self.model);
        let tokens = dialect::tokens(self.dialect, json);
        let usage = ReportedUsage::new(Some(model.to_owned()), tokens);
        let meter = &self.asker.watchdog.meter;
        meter.add_usage(self.job.id(), &[usage])?;
        let ending = match response {
            Some(response) => format!("HTTP {}", response.status),
            None => "no reply".to_owned(),
        };
        (self.asker.on_call)(&ending, tokens)
    }

    fn hint(&self, status: Option<u16>, next: NextTry, now: Time) -> String {
        match (status, next) {
            (Some(300..=399), _) => "a redirect is not followed, since the key would go with it; \
                                     give the final address as --base-url"
                .to_owned(),
            (Some(401 | 403), _) => format!(
                "give it a new secret: cuer update-account --name {} --secret-stdin",
                self.worker.account.name
            ),
            (_, NextTry::TooLate(time)) => {
                let wait = Period(time.since(now));
                format!("it asks for a wait of {wait}; try again then")
            }
            _ => "check the account with `cuer accounts`".to_owned(),
        }
    }
}

/// A server's response, with any key in its body masked.
struct ApiResponse {
    status: u16,
    headers: HeaderMap,
    text: String,
    /// Null if the text is not JSON.
    json: Value,
}

impl ApiResponse {
    fn is_success(&self) -> bool {
        (200..300).contains(&self.status) && self.json.is_object() && self.json["error"].is_null()
    }

    fn as_error(&self) -> ErrorResponse<'_> {
        let error = &self.json["error"];
        let code = error["code"].as_u64().and_then(|code| code.try_into().ok());
        let message = error["message"].as_str().or(self.json["message"].as_str());
        ErrorResponse {
            status: match code {
                // Some routers answer 200, and put the real status in the error.
                Some(code) if self.status == 200 => code,
                _ => self.status,
            },
            headers: &self.headers,
            error,
            message: message.unwrap_or(&self.text),
        }
    }
}

/// A request that brought no completion.
struct FailedRequest {
    /// What the server did, as the rest of a sentence that begins with its name.
    message: String,
    /// None if there was no response.
    status: Option<u16>,
    refusal: Refusal,
    /// The server seems not to know structured output.
    is_about_schema: bool,
}

impl FailedRequest {
    fn from_response(response: &ApiResponse, now: Time) -> Self {
        let error = response.as_error();
        let status = error.status;
        let line = one_line(error.message);
        let quoted = beginning(&line, QUOTED_BYTES);
        let mentions_schema = quoted.contains("response_format") || quoted.contains("schema");
        Self {
            message: if error.is_out_of_quota() {
                format!("answered {status} (out of quota): {quoted}")
            } else {
                format!("answered {status}: {quoted}")
            },
            status: Some(status),
            refusal: Refusal::from_response(&error, now),
            is_about_schema: matches!(status, 400 | 422) && mentions_schema,
        }
    }

    fn from_error(error: &ureq::Error, timeout: Duration) -> Self {
        let (message, refusal) = match error {
            // The server may have done, and billed, the work.
            ureq::Error::Timeout(ureq::Timeout::Global) => (
                format!("timed out after {}", Period(timeout)),
                Refusal::Permanent,
            ),
            _ => (
                format!("could not be reached: {error}"),
                Refusal::Busy { retry_at: None },
            ),
        };
        Self {
            message,
            status: None,
            refusal,
            is_about_schema: false,
        }
    }
}
