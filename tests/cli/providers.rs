//! Each dialect, over real HTTP, against a local server that plays a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Lab, data, independent, sample_plan};

const KEY: &str = "sk-made-up-0123456789";

struct Server {
    address: String,
    received: Arc<Mutex<Vec<Received>>>,
}

#[derive(Clone)]
struct Received {
    /// The request line and the headers, in lower case.
    head: String,
    body: Value,
}

impl Server {
    /// Each response is a status with any further headers, and a body. The last is repeated.
    fn playing(script: &[(&str, Value)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap().to_string(),
            received: Arc::default(),
        };
        let received = Arc::clone(&server.received);
        let responses: Vec<_> = script.iter().map(http_response).collect();
        std::thread::spawn(move || {
            for (number, mut stream) in listener.incoming().flatten().enumerate() {
                let request = receive(&stream);
                received.lock().unwrap().push(request);
                let response = &responses[number.min(responses.len() - 1)];
                let _ = stream.write_all(response.as_bytes());
            }
        });
        server
    }

    fn lab(&self, provider: &str) -> Lab {
        lab_with_account(provider, &self.address)
    }

    fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

fn http_response((status, body): &(&str, Value)) -> String {
    let body = body.to_string();
    let length = body.len();
    format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
}

fn receive(stream: &TcpStream) -> Received {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let head = lines.join("\n").to_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    Received { head, body }
}

fn lab_with_account(provider: &str, address: &str) -> Lab {
    let mut lab = Lab::new();
    lab.export("KEY", KEY);
    lab.ok(&format!(
        "cuer add-account --provider {provider} --name api --model gpt-5 \
         --base-url http://{address} --secret-env KEY"
    ));
    lab
}

#[derive(Clone, Copy)]
enum Stop {
    Finished,
    CutOff,
    Refused,
}

impl Stop {
    fn in_words(self, [finished, cut_off, refused]: [&str; 3]) -> &str {
        match self {
            Self::Finished => finished,
            Self::CutOff => cut_off,
            Self::Refused => refused,
        }
    }
}

/// How one provider's API is spoken.
struct Dialect {
    provider: &'static str,
    path: &'static str,
    /// The start of a header that its requests must have.
    header: &'static str,
    schema_pointer: &'static str,
    limit_pointer: &'static str,
    /// Each has a prompt of 1,000 tokens, 600 of them cached, and an output of 300, 100 of them
    /// reasoning.
    response: fn(&str, Stop) -> Value,
}

fn openai_usage(input: &str, output: &str) -> Value {
    json!({
        format!("{input}_tokens"): 1000,
        format!("{input}_tokens_details"): { "cached_tokens": 600 },
        format!("{output}_tokens"): 300,
        format!("{output}_tokens_details"): { "reasoning_tokens": 100 },
    })
}

fn openai_response(text: &str, stop: Stop) -> Value {
    let reason = stop.in_words(["", "max_output_tokens", "content_filter"]);
    json!({
        "status": stop.in_words(["completed", "incomplete", "incomplete"]),
        "error": null,
        "usage": openai_usage("input", "output"),
        "incomplete_details": { "reason": (!reason.is_empty()).then_some(reason) },
        "output": [
            { "type": "reasoning" },
            { "type": "message", "content": [{ "type": "output_text", "text": text }] },
        ],
    })
}

fn anthropic_response(text: &str, stop: Stop) -> Value {
    json!({
        "stop_reason": stop.in_words(["end_turn", "max_tokens", "refusal"]),
        "content": [
            { "type": "thinking", "thinking": "{\"mode\":1}" },
            { "type": "text", "text": text },
        ],
        "usage": {
            "input_tokens": 400,
            "cache_read_input_tokens": 600,
            "output_tokens": 300,
            "output_tokens_details": { "thinking_tokens": 100 },
        },
    })
}

fn gemini_response(text: &str, stop: Stop) -> Value {
    json!({
        "candidates": [{
            "finishReason": stop.in_words(["STOP", "MAX_TOKENS", "SAFETY"]),
            "content": { "parts": [{ "thought": true, "text": "{\"mode\":1}" }, { "text": text }] },
        }],
        "usageMetadata": {
            "promptTokenCount": 1000,
            "cachedContentTokenCount": 600,
            "candidatesTokenCount": 200,
            "thoughtsTokenCount": 100,
        },
    })
}

fn chat_response(text: &str, stop: Stop) -> Value {
    json!({
        "choices": [{
            "finish_reason": stop.in_words(["stop", "length", "content_filter"]),
            "message": { "content": text, "refusal": null },
        }],
        "usage": openai_usage("prompt", "completion"),
    })
}

fn good_plan() -> (&'static str, Value) {
    let plan = sample_plan().to_string();
    ("200 OK", chat_response(&plan, Stop::Finished))
}

/// Goes through questions, a refusal and three cut-off responses to a plan.
fn assert_is_spoken_and_metered(dialect: &Dialect) {
    let plan = independent(50).to_string();
    let questions = data("plans/order-export.ask-user.json").to_string();
    let script = [
        (&*questions, Stop::Finished),
        ("", Stop::Refused),
        (&plan, Stop::CutOff),
        (&plan, Stop::CutOff),
        (&plan[..99], Stop::CutOff),
        (&plan, Stop::Finished),
    ];
    let script = script.map(|(text, stop)| ("200 OK", (dialect.response)(text, stop)));
    let server = Server::playing(&script);
    let lab = server.lab(dialect.provider);
    lab.exits(3, "cuer plan Export orders");
    let answer = "cuer resume --answers-file $DATA/plans/order-export.answers.json";
    lab.fails(1, answer, "the model refused");
    lab.fails(1, "cuer resume", "cut off at the model's token limit");
    assert_eq!(lab.records("cuer resume").len(), 51);

    let Received { head, body } = server.requests().pop().unwrap();
    let request_line = format!("post {} ", dialect.path);
    assert!(head.starts_with(&request_line), "{head}");
    assert!(head.contains(dialect.header), "{head}");
    assert!(head.contains(KEY), "{head}");
    assert!(body.pointer(dialect.schema_pointer).unwrap()["properties"]["tasks"].is_object());
    assert!(body.pointer(dialect.limit_pointer).unwrap().as_u64() > Some(20_000));
    assert!(body.to_string().contains("Who may download the export?"));
    assert!(!body.to_string().contains("temperature"));
    assert_eq!(body["store"] == false, dialect.provider == "openai");

    let usage = lab.one("cuer usage --by account");
    assert_eq!(usage["requests"], 6);
    assert_eq!(usage["input"], 6 * 400);
    assert_eq!(usage["cache_read"], 6 * 600);
    assert_eq!(usage["output"], 6 * 200);
    assert_eq!(usage["reasoning"], 6 * 100);
    let charged = lab.one("cuer accounts")["cost_usd"].as_f64().unwrap();
    assert_eq!(usage["cost_usd"], charged);
    lab.exits(1, &format!("grep -ra {KEY} ~"));
}

#[test]
fn openai_is_spoken_and_every_call_is_metered_once() {
    assert_is_spoken_and_metered(&Dialect {
        provider: "openai",
        path: "/responses",
        header: "authorization: bearer",
        schema_pointer: "/text/format/schema",
        limit_pointer: "/max_output_tokens",
        response: openai_response,
    });
}

#[test]
fn anthropic_is_spoken_and_every_call_is_metered_once() {
    assert_is_spoken_and_metered(&Dialect {
        provider: "anthropic",
        path: "/v1/messages",
        header: "anthropic-version: 2026-10-21",
        schema_pointer: "/output_config/format/schema",
        limit_pointer: "/max_tokens",
        response: anthropic_response,
    });
}

#[test]
fn gemini_is_spoken_and_every_call_is_metered_once() {
    assert_is_spoken_and_metered(&Dialect {
        provider: "gemini",
        path: "/v1beta/models/gpt-5:generatecontent",
        header: "x-goog-api-key:",
        schema_pointer: "/generationConfig/responseJsonSchema",
        limit_pointer: "/generationConfig/maxOutputTokens",
        response: gemini_response,
    });
}

#[test]
fn chat_completions_is_spoken_and_every_call_is_metered_once() {
    assert_is_spoken_and_metered(&Dialect {
        provider: "openai-compatible",
        path: "/chat/completions",
        header: "authorization: bearer",
        schema_pointer: "/response_format/json_schema/schema",
        limit_pointer: "/max_tokens",
        response: chat_response,
    });
}

/// What the user is told when a server always gives this response. Each call must leave an event.
#[track_caller]
fn complaint_after(calls: usize, status: &str, body: Value) -> String {
    let server = Server::playing(&[(status, body)]);
    let lab = server.lab("custom");
    let complaint = lab.exits(1, "cuer plan Go").stderr;
    assert!(!complaint.contains(KEY));
    assert_eq!(server.requests().len(), calls);
    assert_eq!(lab.records("cuer events").len(), calls);
    complaint.replace(&server.address, "SERVER")
}

fn busy() -> Value {
    json!({ "error": { "message": "busy" } })
}

#[test]
fn an_overloaded_server_is_asked_twice_more() {
    let complaint = complaint_after(3, "529 Overloaded\r\nretry-after-ms: 1", busy());
    assert_snapshot!(complaint, @r"
    note: SERVER answered 529: busy; trying again in 0.0s
    note: SERVER answered 529: busy; trying again in 0.0s
    error: SERVER answered 529: busy
    hint: check the account with `cuer accounts`
    ");
}

#[test]
fn a_wait_can_be_given_as_a_date() {
    let status = "429 Slow\r\nretry-after: Thu, 01 Jan 2026 00:00:00 GMT";
    assert!(complaint_after(3, status, busy()).contains("again in 0.0s"));
}

#[test]
fn a_wait_can_be_given_in_the_body() {
    let body = json!({ "error": { "details": [{ "retryDelay": "0.01s" }] } });
    assert!(complaint_after(3, "429 Slow", body).contains("again in 0.0s"));
}

#[test]
fn a_routers_error_inside_a_200_is_retried() {
    let body = json!({ "error": { "code": 502, "message": "upstream" } });
    assert!(complaint_after(3, "200 OK\r\nretry-after: 0", body).contains("502: upstream"));
}

#[test]
fn a_long_wait_is_left_to_the_user() {
    assert_snapshot!(complaint_after(1, "429 Slow\r\nretry-after: 3600", busy()), @r"
    error: SERVER answered 429: busy
    hint: it asks for a wait of 1h; try again then
    ");
}

#[test]
fn a_server_can_say_not_to_retry() {
    let complaint = complaint_after(1, "500 Broken\r\nx-should-retry: false", busy());
    assert!(complaint.contains("answered 500"));
}

#[test]
fn a_used_up_quota_is_not_retried() {
    let daily = json!({ "violations": [{ "quotaId": "RequestsPerDay" }] });
    for error in [
        json!({ "type": "insufficient_quota" }),
        json!({ "details": { "error_code": "enforced_spend_limit_reached" } }),
        json!({ "details": [daily, { "retryDelay": "1s" }] }),
        json!({ "message": "Quota exceeded, limit: 0, model: x" }),
    ] {
        let complaint = complaint_after(1, "429 Poor", json!({ "error": error }));
        assert!(complaint.contains("out of quota"), "{complaint}");
    }
}

#[test]
fn a_demand_for_payment_is_not_retried() {
    assert!(complaint_after(1, "402 Pay", busy()).contains("answered 402"));
}

#[test]
fn a_key_that_the_server_quotes_is_masked() {
    let body = json!({ "message": format!("{KEY} is wrong") });
    assert_snapshot!(complaint_after(1, "401 No", body), @r"
    error: SERVER answered 401: •••• is wrong
    hint: give it a new secret: cuer update-account --name api --secret-stdin
    ");
}

#[test]
fn a_server_without_schemas_is_asked_again_without_one() {
    let rejection = json!({ "message": "response_format is not supported" });
    let server = Server::playing(&[("400 Bad", rejection), good_plan()]);
    server.lab("ollama").ok("cuer plan Go");
    let has_schema = |request: &Received| request.body["response_format"].is_object();
    let schemas: Vec<_> = server.requests().iter().map(has_schema).collect();
    assert_eq!(schemas, [true, false]);
}

#[test]
fn the_key_follows_no_redirect_and_no_proxy() {
    let elsewhere = Server::playing(&[good_plan()]);
    let url = format!("http://{}", elsewhere.address);
    let redirect = format!("307 Moved\r\nlocation: {url}/v1/messages");
    let server = Server::playing(&[(&redirect, Value::Null)]);
    let plan = format!("ALL_PROXY={url} HTTP_PROXY={url} cuer plan Go");
    let lab = server.lab("anthropic");
    lab.fails(1, &plan, "redirect is not followed");
    assert_eq!(server.requests().len(), 1);
    assert_eq!(elsewhere.requests().len(), 0);
}

#[test]
fn a_server_that_never_answers_is_asked_once() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let lab = lab_with_account("custom", &silent.local_addr().unwrap().to_string());
    let ran = lab.fails(1, "cuer plan Go --timeout 200ms", "timed out");
    assert!(!ran.stderr.contains("again in"));
}

#[test]
fn an_accounts_policy_refuses_before_anything_is_spent() {
    let server = Server::playing(&[good_plan()]);
    let transcript = server.lab("custom").transcript(
        "cuer update-account api --planning deny > /dev/null; cuer plan Go
         cuer update-account api --planning confirm > /dev/null; cuer plan Go
         cuer update-account api --disable > /dev/null; cuer plan Go --yes",
    );
    assert_snapshot!(transcript, @r"
    $ cuer update-account api --planning deny > /dev/null; cuer plan Go
    error: account `api` is denied planning
    hint: see `cuer accounts` and `cuer update-account --help`
    [exit 5]
    $ cuer update-account api --planning confirm > /dev/null; cuer plan Go
    error: account `api` needs confirmation for planning
    hint: confirm it with --yes
    [exit 5]
    $ cuer update-account api --disable > /dev/null; cuer plan Go --yes
    error: account `api` is disabled
    hint: see `cuer accounts` and `cuer update-account --help`
    [exit 5]
    ");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn an_account_over_its_cap_spends_no_more() {
    let server = Server::playing(&[good_plan()]);
    let lab = server.lab("custom");
    lab.ok("cuer update-account api --disable --planning confirm");
    lab.ok("cuer update-account api --enable --daily-usd 0.001");
    lab.ok("cuer plan Go --yes");
    lab.fails(5, "cuer plan Go --yes", "today, over its cap");
    lab.ok("cuer update-account api --daily-usd off --monthly-usd 0.001");
    lab.fails(5, "cuer run", "this month");
    lab.ok("cuer update-account api --monthly-usd off");
    lab.fails(1, "KEY= cuer plan Go --yes", "KEY is not set");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_secret_command_and_a_custom_header_are_used() {
    let server = Server::playing(&[good_plan()]);
    let lab = server.lab("custom");
    lab.write("vault", "from-the-vault\nuser: me\n");
    lab.ok("cuer update-account api --secret-command 'cat ~/vault' \
            --auth custom --auth-header api-key");
    lab.ok("cuer plan Go");
    let head = &server.requests()[0].head;
    assert!(head.contains("\napi-key: from-the-vault"), "{head}");
    lab.fails(1, "rm ~/vault; cuer plan Go", "--secret-command failed");
}
