//! Who is answered, and what nobody can do or learn through the API.

use serde_json::json;

use super::{BEARER, Response, Server};
use crate::support::{Lab, column, independent};

const COOKIE: &str = "Cookie: other=1; cuer-PORT=TOKEN";

#[test]
fn only_the_user_and_their_own_page_are_answered() {
    let lab = Lab::new();
    let server = Server::start(&lab, "serve");
    for (line, headers, status) in [
        ("GET /v1/live", &[][..], 200),
        ("GET /v1/ready", &[], 200),
        ("GET /", &[], 200),
        ("GET /../Cargo.toml", &[], 404),
        ("GET /v1/sessions", &[], 401),
        ("GET /v1/changes", &[], 401),
        ("GET /v1/sessions?token=TOKEN", &[], 401),
        ("GET /v1/sessions", &["Authorization: Bearer TOKEN0"], 401),
        ("GET /v1/sessions", &["Cookie: cuer-PORT="], 401),
        ("GET /v1/sessions", &[BEARER], 200),
        ("GET /v1/sessions", &[BEARER, "Host: localhost:PORT"], 200),
        ("GET /v1/sessions", &[COOKIE], 401),
        ("GET /v1/changes?pass=", &[], 401),
        ("GET /?token=TOKEN", &[], 200),
        ("GET /?token=guess", &[], 303),
        ("GET /?x&token=guess", &[], 303),
        (
            "GET /v1/sessions",
            &[BEARER, "Host: elsewhere.example:PORT"],
            403,
        ),
        ("GET /v1/live", &["Host: elsewhere.example:PORT"], 403),
        (
            "GET /v1/sessions",
            &[BEARER, "Origin: http://elsewhere.example"],
            403,
        ),
        ("POST /v1/ack", &[BEARER, "Origin: http://127.0.0.1:1"], 403),
        ("POST /v1/ack", &[BEARER, "Origin: null"], 403),
        (
            "POST /v1/ack",
            &[BEARER, "Origin: http://127.0.0.1:PORT"],
            400,
        ),
    ] {
        let Response {
            status: given,
            text,
        } = server.raw(line, headers);
        assert_eq!(given, status, "{line} {headers:?}");
        assert!(!text.contains(&server.token), "{text}");
        assert!(text.contains("default-src 'none'"), "{text}");
    }
}

#[test]
fn no_cookie_is_set_and_an_old_one_is_expired() {
    let lab = Lab::new();
    let server = Server::start(&lab, "serve");
    let signing_in = server.raw("GET /?token=TOKEN", &[]);
    assert!(!signing_in.text.contains("Set-Cookie"));
    let with_old_cookie = server.raw("GET /v1/challenge", &[COOKIE]);
    assert!(with_old_cookie.text.contains("=; Path=/v1; Max-Age=0"));
}

#[test]
fn only_the_user_can_read_the_token() {
    let lab = Lab::new();
    let _server = Server::start(&lab, "serve");
    assert_eq!(lab.text("ls -l ~/.cuer/token | cut -c1-10"), "-rw-------");
}

#[test]
fn a_body_has_a_limit() {
    let lab = Lab::new();
    let server = Server::start(&lab, "serve");
    server.refuses("plan", json!({ "goal": "x".repeat(5 << 20) }), 413, "4 MB");
}

#[test]
fn the_page_can_set_no_command() {
    let mut lab = Lab::with_plan(&independent(1));
    lab.export("CLOUD_PASSWORD", "made-up-password");
    lab.export("SOME_API_KEY", "made-up-key-1234");
    let server = Server::start(&lab, "serve");
    for key in ["verify", "setup", "notify_command", "matchers", "roots"] {
        server.refuses(
            "config",
            json!({ key: "true", "mode": "enforce" }),
            403,
            key,
        );
    }
    server.refuses(
        "retry",
        json!({ "task": "T1", "verify": "true" }),
        400,
        "verify",
    );
    let local = format!("http://127.0.0.1:{}", server.port);
    for (mut account, status, complaint) in [
        (json!({ "provider": "command" }), 403, "runs a command"),
        (
            json!({ "provider": "command", "command": "true" }),
            400,
            "unknown field",
        ),
        (
            json!({ "provider": "openai", "secret_command": "true" }),
            400,
            "unknown field",
        ),
        (
            json!({ "provider": "codex", "agent_args": ["--yolo"] }),
            400,
            "unknown field",
        ),
        (
            json!({ "provider": "codex", "access": "full" }),
            400,
            "unknown field",
        ),
        (
            json!({ "provider": "gemini-cli", "model": "--yolo" }),
            403,
            "model",
        ),
        (
            json!({ "provider": "claude-code", "base_url": local }),
            403,
            "address",
        ),
        (
            json!({ "provider": "openai", "base_url": local, "secret_env": "SOME_API_KEY" }),
            403,
            "own address",
        ),
        (
            json!({ "provider": "ollama", "secret_env": "SOME_API_KEY" }),
            403,
            "own address",
        ),
        (
            json!({ "provider": "openai", "secret_env": "CLOUD_PASSWORD" }),
            403,
            "_API_KEY",
        ),
    ] {
        account["name"] = "new".into();
        server.refuses("accounts", account, status, complaint);
    }
    assert_eq!(
        lab.text("cuer accounts; cuer config | grep -v '\"default\"' || true"),
        ""
    );
}

#[test]
fn the_page_cannot_trust_a_workspace_of_someone_else() {
    let lab = Lab::with_plan(&independent(1));
    let server = Server::start(&lab, "serve");
    lab.ok("mkdir ~/theirs && cd ~/theirs && CUER_HOME=~/their-home cuer init");
    server.refuses(
        "workspaces",
        json!({ "root": "~/theirs" }),
        403,
        "not set up by you",
    );
    lab.write("planted/.cuer/config.json", r#"{ "verify": "true" }"#);
    server.refuses(
        "workspaces",
        json!({ "root": "~/planted" }),
        403,
        "not a workspace",
    );
    assert_eq!(
        server
            .call(
                &format!("GET /v1/tasks?workspace={}/theirs", lab.home.display()),
                ""
            )
            .status,
        404
    );
}

#[test]
fn no_route_returns_a_secret() {
    let mut lab = Lab::with_plan(&independent(1));
    lab.export("SOME_API_KEY", "CANARY-key-1234");
    lab.session("a").spend(10);
    lab.ok(
        "cuer add-account --provider command --name own --command 'KEY=CANARY tool' \
            --secret-command 'echo CANARY'",
    );
    lab.ok("cuer add-account --provider codex --name args --agent-arg key=CANARY");
    lab.ok("cuer config set --notify-command 'notify CANARY'");
    let server = Server::start(&lab, "serve");
    let added = server.post(
        "accounts",
        json!({ "provider": "openai", "name": "api", "secret_env": "SOME_API_KEY" }),
    );
    assert_eq!(column(&added, "secret"), "env");
    assert_eq!(column(&added, "hint"), "••••1234");
    let typed = json!({ "provider": "openai", "name": "b", "secret": "CANARY-typed" });
    let without_keychain = server.call("POST /v1/accounts", &typed.to_string()).json();
    let routes = [
        "accounts", "status", "config", "doctor", "events", "sessions", "usage", "plan",
    ];
    let everything = json!([
        added,
        without_keychain,
        routes.map(|route| server.get(route))
    ])
    .to_string();
    assert!(!everything.contains("CANARY"), "{everything}");
}
