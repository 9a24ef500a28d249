//! Each dialect, over real HTTP, against a local server that plays a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Lab, data, independent, sample_plan};

const KEY: &str = "sk-made-up-0123456789";

struct Server {
    url: String,
    /// The lower-cased head, and the body, of each request.
    seen: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Server {
    /// Each reply is a status with any further headers, and a body. The last is repeated.
    fn playing(replies: &[(&str, Value)]) -> Self {
        let (listener, seen) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            Arc::new(Mutex::new(Vec::new())),
        );
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: seen.clone(),
        };
        let replies: Vec<_> = replies
            .iter()
            .map(|(status, body)| (status.to_string(), body.to_string()))
            .collect();
        std::thread::spawn(move || {
            for (number, stream) in listener.incoming().flatten().enumerate() {
                let mut reader = BufReader::new(&stream);
                let head = (&mut reader)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n")
                    .to_lowercase();
                let length = head
                    .lines()
                    .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                    .unwrap_or(0);
                seen.lock().unwrap().push((
                    head,
                    serde_json::from_reader(reader.take(length)).unwrap_or_default(),
                ));
                let (status, body) = &replies[number.min(replies.len() - 1)];
                let _ = write!(
                    &stream,
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        server
    }

    fn lab(&self, provider: &str) -> Lab {
        let mut lab = Lab::new();
        lab.export("KEY", KEY);
        lab.ok(&format!(
            "cuer add-account --provider {provider} --name api --model gpt-5 --base-url {} --secret-env KEY",
            self.url
        ));
        lab
    }

    fn requests(&self) -> Vec<(String, Value)> {
        self.seen.lock().unwrap().clone()
    }
}

/// 1,000 prompt tokens of which 600 are cached, and 300 of output of which 100 are reasoning.
fn reply(provider: &str, text: &str, stop: usize) -> Value {
    let counts = |input: &str, output: &str| {
        json!({
            format!("{input}_tokens"): 1000, format!("{input}_tokens_details"): { "cached_tokens": 600 },
            format!("{output}_tokens"): 300, format!("{output}_tokens_details"): { "reasoning_tokens": 100 },
        })
    };
    let stop = |reasons: [&'static str; 3]| reasons[stop];
    match provider {
        "openai" => json!({
            "status": stop(["completed", "incomplete", "incomplete"]), "error": null, "usage": counts("input", "output"),
            "incomplete_details": { "reason": Some(stop(["", "max_output_tokens", "content_filter"])).filter(|reason| !reason.is_empty()) },
            "output": [{ "type": "reasoning" }, { "type": "message", "content": [{ "type": "output_text", "text": text }] }],
        }),
        "anthropic" => json!({
            "stop_reason": stop(["end_turn", "max_tokens", "refusal"]),
            "content": [{ "type": "thinking", "thinking": "{\"mode\":1}" }, { "type": "text", "text": text }],
            "usage": { "input_tokens": 400, "cache_read_input_tokens": 600, "output_tokens": 300, "output_tokens_details": { "thinking_tokens": 100 } },
        }),
        "gemini" => json!({
            "candidates": [{ "finishReason": stop(["STOP", "MAX_TOKENS", "SAFETY"]), "content": { "parts": [{ "thought": true, "text": "{\"mode\":1}" }, { "text": text }] } }],
            "usageMetadata": { "promptTokenCount": 1000, "cachedContentTokenCount": 600, "candidatesTokenCount": 200, "thoughtsTokenCount": 100 },
        }),
        _ => json!({
            "choices": [{ "finish_reason": stop(["stop", "length", "content_filter"]), "message": { "content": text, "refusal": null } }],
            "usage": counts("prompt", "completion"),
        }),
    }
}

const FINISHED: usize = 0;
const CUT_OFF: usize = 1;
const REFUSED: usize = 2;

fn good() -> (&'static str, Value) {
    (
        "200 OK",
        reply("custom", &sample_plan().to_string(), FINISHED),
    )
}

#[test]
fn each_dialect_is_spoken_and_every_call_is_metered_once() {
    for (provider, path, key, schema, limit) in [
        (
            "openai",
            "/responses",
            "authorization: bearer",
            "/text/format/schema",
            "/max_output_tokens",
        ),
        (
            "anthropic",
            "/v1/messages",
            "anthropic-version: 2026-10-21",
            "/output_config/format/schema",
            "/max_tokens",
        ),
        (
            "gemini",
            "/v1beta/models/gpt-5:generatecontent",
            "x-goog-api-key:",
            "/generationConfig/responseJsonSchema",
            "/generationConfig/maxOutputTokens",
        ),
        (
            "openai-compatible",
            "/chat/completions",
            "authorization: bearer",
            "/response_format/json_schema/schema",
            "/max_tokens",
        ),
    ] {
        let (plan, questions) = (
            independent(50).to_string(),
            data("plans/order-export.ask-user.json").to_string(),
        );
        let script = [
            (&*questions, FINISHED),
            ("", REFUSED),
            (&plan, CUT_OFF),
            (&plan, CUT_OFF),
            (&plan[..99], CUT_OFF),
            (&plan, FINISHED),
        ];
        let server =
            Server::playing(&script.map(|(text, stop)| ("200 OK", reply(provider, text, stop))));
        let lab = server.lab(provider);
        lab.exits(3, "cuer plan Export orders");
        lab.fails(
            1,
            "cuer resume --answers-file $DATA/plans/order-export.answers.json",
            "the model refused",
        );
        lab.fails(1, "cuer resume", "cut off at the model's token limit");
        assert_eq!(lab.records("cuer resume").len(), 51);

        let (head, body) = server.requests().pop().unwrap();
        assert!(
            head.starts_with(&format!("post {path} ")) && head.contains(key) && head.contains(KEY),
            "{head}"
        );
        assert!(
            body.pointer(schema).unwrap()["properties"]["tasks"].is_object()
                && body.pointer(limit).unwrap().as_u64() > Some(20_000)
        );
        assert!(
            !body.to_string().contains("temperature")
                && body.to_string().contains("Who may download the export?")
        );
        assert_eq!(body["store"] == false, provider == "openai");
        let usage = lab.one("cuer usage --by account");
        assert_eq!(
            ["requests", "input", "cache_read", "output", "reasoning"]
                .map(|count| usage[count].as_u64().unwrap()),
            [6, 2400, 3600, 1200, 600]
        );
        assert_eq!(
            lab.one("cuer accounts")["cost_usd"].as_f64().unwrap(),
            usage["cost_usd"]
        );
        lab.exits(1, &format!("grep -ra {KEY} ~"));
    }
}

#[test]
fn only_passing_failures_are_retried_and_only_twice() {
    let error = |error: Value| json!({ "error": error });
    let busy = error(json!({ "message": "busy" }));
    for (status, body, calls, complaint) in [
        (
            "529 Overloaded\r\nretry-after-ms: 1",
            busy.clone(),
            3,
            "529: busy",
        ),
        (
            "429 Slow\r\nretry-after: Thu, 01 Jan 2026 00:00:00 GMT",
            busy.clone(),
            3,
            "again in 0.0s",
        ),
        (
            "429 Slow",
            error(json!({ "details": [{ "retryDelay": "0.01s" }] })),
            3,
            "again in 0.0s",
        ),
        (
            "200 OK\r\nretry-after: 0",
            error(json!({ "code": 502, "message": "upstream" })),
            3,
            "502: upstream",
        ),
        (
            "429 Slow\r\nretry-after: 3600",
            busy.clone(),
            1,
            "a wait of 1h",
        ),
        (
            "500 Broken\r\nx-should-retry: false",
            busy.clone(),
            1,
            "500",
        ),
        (
            "429 Poor",
            error(json!({ "type": "insufficient_quota" })),
            1,
            "out of quota",
        ),
        (
            "429 Poor",
            error(json!({ "details": { "error_code": "enforced_spend_limit_reached" } })),
            1,
            "out of quota",
        ),
        (
            "429 Poor",
            error(
                json!({ "details": [{ "violations": [{ "quotaId": "RequestsPerDay" }] }, { "retryDelay": "1s" }] }),
            ),
            1,
            "out of quota",
        ),
        (
            "429 Poor",
            error(json!({ "message": "Quota exceeded, limit: 0, model: x" })),
            1,
            "out of quota",
        ),
        ("402 Pay", busy, 1, "402"),
        (
            "401 No",
            json!({ "message": format!("{KEY} is wrong") }),
            1,
            "•••• is wrong",
        ),
    ] {
        let server = Server::playing(&[(status, body)]);
        let lab = server.lab("custom");
        assert!(!lab.fails(1, "cuer plan Go", complaint).stderr.contains(KEY));
        assert_eq!(
            (server.requests().len(), lab.records("cuer events").len()),
            (calls, calls),
            "{status}"
        );
    }
}

#[test]
fn a_server_without_schemas_is_asked_again_without_one() {
    let server = Server::playing(&[
        (
            "400 Bad",
            json!({ "message": "response_format is not supported" }),
        ),
        good(),
    ]);
    server.lab("ollama").ok("cuer plan Go");
    assert_eq!(
        server
            .requests()
            .iter()
            .map(|(_, body)| body["response_format"].is_object())
            .collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn the_key_follows_no_redirect_and_no_proxy() {
    let elsewhere = Server::playing(&[good()]);
    let server = Server::playing(&[(
        &format!("307 Moved\r\nlocation: {}/v1/messages", elsewhere.url),
        Value::Null,
    )]);
    server.lab("anthropic").fails(
        1,
        &format!("ALL_PROXY={0} HTTP_PROXY={0} cuer plan Go", elsewhere.url),
        "redirect is not followed",
    );
    assert_eq!(
        (server.requests().len(), elsewhere.requests().len()),
        (1, 0)
    );
}

#[test]
fn a_server_that_never_answers_is_asked_once() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let lab = Server {
        url: format!("http://{}", silent.local_addr().unwrap()),
        seen: Arc::default(),
    }
    .lab("custom");
    assert!(
        !lab.fails(1, "cuer plan Go --timeout 200ms", "timed out")
            .stderr
            .contains("again in")
    );
}

#[test]
fn the_gateway_refuses_before_anything_is_spent() {
    let server = Server::playing(&[good()]);
    let lab = server.lab("custom");
    lab.fails(
        5,
        "cuer update-account api --planning deny && cuer plan Go",
        "is denied planning",
    );
    lab.fails(
        5,
        "cuer update-account api --planning confirm && cuer plan Go",
        "--yes",
    );
    lab.fails(
        5,
        "cuer update-account api --disable && cuer plan Go --yes",
        "is disabled",
    );
    lab.ok("cuer update-account api --enable --daily-usd 0.001 && cuer plan Go --yes");
    lab.fails(5, "cuer plan Go --yes", "today, over its cap");
    lab.fails(
        5,
        "cuer update-account api --daily-usd off --monthly-usd 0.001 && cuer run",
        "this month",
    );
    lab.fails(
        1,
        "cuer update-account api --monthly-usd off && KEY= cuer plan Go --yes",
        "KEY is not set",
    );
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_secret_command_and_a_custom_header_are_used() {
    let server = Server::playing(&[good()]);
    let lab = server.lab("custom");
    lab.write("vault", "from-the-vault\nuser: me\n");
    lab.ok("cuer update-account api --secret-command 'cat ~/vault' --auth custom --auth-header api-key && cuer plan Go");
    assert!(server.requests()[0].0.contains("\napi-key: from-the-vault"));
    lab.fails(1, "rm ~/vault; cuer plan Go", "--secret-command failed");
}
