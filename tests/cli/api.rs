//! `serve`, `app` and `/v1/`, over real sockets. The page itself is tested in a browser by `tests/web/run`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{
    Background, Lab, column, data, eventually, independent, is_alive, sample_plan,
};

struct Server {
    process: Background,
    port: u16,
    token: String,
}

impl Server {
    fn start(lab: &Lab, command: &str) -> Self {
        let process = lab.spawn(&format!("exec cuer {command} --port 0"));
        eventually("the listening record", || process.stdout().ends_with('\n'));
        let listening: Value = serde_json::from_str(&process.stdout()).unwrap();
        let (address, token) = listening["url"]
            .as_str()
            .unwrap()
            .split_once("/?token=")
            .unwrap();
        Self {
            process,
            port: address
                .strip_prefix("http://127.0.0.1:")
                .unwrap()
                .parse()
                .unwrap(),
            token: token.into(),
        }
    }

    /// In `headers`, PORT and TOKEN stand for the real ones.
    fn send(&self, line: &str, headers: &[&str], body: &str) -> TcpStream {
        let host = (!headers.iter().any(|header| header.starts_with("Host")))
            .then_some(&"Host: 127.0.0.1:PORT");
        let headers: String = host
            .into_iter()
            .chain(headers)
            .map(|header| format!("{header}\r\n"))
            .collect();
        let head = format!(
            "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        let head = head
            .replace("PORT", &self.port.to_string())
            .replace("TOKEN", &self.token);
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(90)))
            .unwrap();
        socket.write_all((head + body).as_bytes()).unwrap();
        socket
    }

    fn raw(&self, line: &str, headers: &[&str]) -> (u16, String) {
        response(self.send(line, headers, ""))
    }

    fn call(&self, line: &str, body: &str) -> (u16, Value) {
        let (status, text) = response(self.send(line, &[BEARER], body));
        (
            status,
            serde_json::from_str(text.split_once("\r\n\r\n").unwrap().1).unwrap(),
        )
    }

    #[track_caller]
    fn records(&self, line: &str, body: &str) -> Vec<Value> {
        let (status, answer) = self.call(line, body);
        assert_eq!(status, 200, "{line}: {answer}");
        answer.as_array().unwrap().clone()
    }

    #[track_caller]
    fn get(&self, route: &str) -> Vec<Value> {
        self.records(&format!("GET /v1/{route}"), "")
    }

    #[track_caller]
    fn post(&self, route: &str, body: Value) -> Vec<Value> {
        self.records(&format!("POST /v1/{route}"), &body.to_string())
    }

    #[track_caller]
    fn refuses(&self, route: &str, body: Value, expected: u16, complaint: &str) {
        let (status, error) = self.call(&format!("POST /v1/{route}"), &body.to_string());
        assert_eq!(
            (status, &error["type"]),
            (expected, &json!("error")),
            "{body}: {error}"
        );
        assert!(
            error["message"].as_str().unwrap().contains(complaint),
            "{body}: {error}"
        );
    }
}

const BEARER: &str = "Authorization: Bearer TOKEN";
const COOKIE: &str = "Cookie: other=1; cuer-PORT=TOKEN";

fn response(mut socket: TcpStream) -> (u16, String) {
    let mut text = String::new();
    socket.read_to_string(&mut text).unwrap();
    (text[9..12].parse().unwrap(), text)
}

#[test]
fn routes_return_the_records_of_their_commands() {
    let lab = Lab::with_plan(&sample_plan());
    lab.session("a").spend(1_500_000).prompt();
    lab.session("b").spend(70).finish();
    lab.ok("cuer add-account --provider codex --name main && cuer ack a");
    lab.ok("cuer run --manual --task T1 && cuer update-task --status failed --summary 'No luck'");
    let server = Server::start(&lab, "serve --headless");
    for (route, command) in [
        ("status", "status"),
        ("sessions", "scan"),
        ("sessions?all=true&state=idle", "scan --all --state idle"),
        ("usage", "usage"),
        (
            "usage?by=day,model&since=30d&timezone=Asia/Tokyo",
            "usage --by day,model --since 30d --timezone Asia/Tokyo",
        ),
        (
            "usage?by=turn&session=claude:a&agent=claude",
            "usage --by turn --session claude:a",
        ),
        (
            "usage?agent=claude-code&project=.",
            "usage --agent claude --project ~/app",
        ),
        ("events?since=1h", "events"),
        ("doctor", "doctor || true"),
        (
            "config",
            "config | grep -E '\"(mode|grace|warn_.*|kill_.*)\"'",
        ),
        ("plans", "plans"),
        ("plan", "show-plan"),
        ("tasks", "tasks"),
        ("tasks?status=failed,ready", "tasks --status failed,ready"),
        ("task?task=T1", "show-task --task T1"),
        ("accounts", "accounts"),
    ] {
        let expected = lab.records(&format!("cuer {command}"));
        assert!(!expected.is_empty(), "{command}");
        assert_eq!(server.get(route), expected, "{route}");
    }
    for (line, status) in [
        ("GET /v1/usage?by=colour", 400),
        ("GET /v1/usage?agent=clod", 400),
        ("GET /v1/usage?since=soon", 400),
        ("GET /v1/usage?sinse=1d", 400),
        ("GET /v1/task?task=T99", 422),
        ("GET /v1/stop", 405),
        ("POST /v1/ack", 400),
        ("GET /v1/nothing", 404),
        ("GET /", 404),
    ] {
        assert_eq!(server.call(line, "").0, status, "{line}");
    }
}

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
        let (got, text) = server.raw(line, headers);
        assert_eq!(got, status, "{line} {headers:?}");
        assert!(
            !text.contains(&server.token) && text.contains("default-src 'none'"),
            "{text}"
        );
    }
    assert!(
        !server
            .raw("GET /?token=TOKEN", &[])
            .1
            .contains("Set-Cookie")
    );
    assert!(
        server
            .raw("GET /v1/challenge", &[COOKIE])
            .1
            .contains("=; Path=/v1; Max-Age=0")
    );
    assert_eq!(lab.text("ls -l ~/.cuer/token | cut -c1-10"), "-rw-------");
    server.refuses("plan", json!({ "goal": "x".repeat(5 << 20) }), 413, "4 MB");

    lab.write(".cuer/config.json", "{");
    assert_eq!(
        (
            server.raw("GET /v1/ready", &[]).0,
            server.raw("GET /v1/live", &[]).0
        ),
        (503, 200)
    );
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
            .0,
        404
    );
}

#[test]
fn no_route_returns_a_secret() {
    let mut lab = Lab::with_plan(&independent(1));
    lab.export("SOME_API_KEY", "CANARY-key-1234");
    lab.session("a").spend(10);
    lab.ok("cuer add-account --provider command --name own --command 'KEY=CANARY tool' --secret-command 'echo CANARY'");
    lab.ok("cuer add-account --provider codex --name args --agent-arg key=CANARY");
    lab.ok("cuer config set --notify-command 'notify CANARY'");
    let server = Server::start(&lab, "serve");
    let added = server.post(
        "accounts",
        json!({ "provider": "openai", "name": "api", "secret_env": "SOME_API_KEY" }),
    );
    assert_eq!(
        (column(&added, "secret"), column(&added, "hint")),
        ("env".into(), "••••1234".into())
    );
    let (_, without_keychain) = server.call(
        "POST /v1/accounts",
        r#"{"provider":"openai","name":"b","secret":"CANARY-typed"}"#,
    );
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

#[test]
fn lines_workspaces_and_retries_are_the_commands_own() {
    let lab = Lab::with_plan(&independent(1));
    let server = Server::start(&lab, "serve");
    server.post(
        "config",
        json!({ "mode": "enforce", "kill_turn_tokens": "5M" }),
    );
    assert_eq!(
        column(
            &lab.records("cuer config | grep -v '\"default\"'"),
            "source"
        ),
        "user workspace"
    );
    assert_eq!(
        column(&server.get("events?ledger=true"), "event"),
        "policy.changed policy.changed"
    );
    server.refuses(
        "config",
        json!({ "warn_turn_tokens": "9M", "kill_turn_tokens": "1M" }),
        400,
        "above",
    );

    server.refuses("retry", json!({ "task": "T1" }), 422, "cannot become ready");
    lab.ok("cuer run --manual && cuer update-task --status failed");
    server.post("retry", json!({ "task": "T1" }));
    assert_eq!(lab.statuses(), "ready");

    server.refuses(
        "workspaces",
        json!({ "root": "~/second" }),
        400,
        "not the full path",
    );
    lab.ok("mkdir ~/second");
    let root = column(
        &server.post("workspaces", json!({ "root": "~/second" })),
        "root",
    );
    assert_eq!(column(&server.get("workspaces"), "name"), "app second");
    server.post(
        &format!("plan?workspace={root}"),
        json!({ "response": independent(2).to_string() }),
    );
    assert_eq!(
        (lab.records("cuer -C ~/second tasks").len(), lab.statuses()),
        (2, "ready".into())
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_stop_needs_the_same_proof() {
    let lab = Lab::new();
    let (mut runaway, _) = crate::watchdog::agent(lab.session("wild").spend(4_000_000), "");
    lab.session("unproven").spend(4_000_000);
    let server = Server::start(&lab, "serve");
    server.refuses(
        "stop",
        json!({ "session": "claude:unproven" }),
        403,
        "NOT stopped",
    );
    server.refuses(
        "stop?dry_run=true",
        json!({ "session": "wild" }),
        400,
        "as JSON",
    );
    assert_eq!(
        column(
            &server.post("stop", json!({ "session": "wild", "dry_run": true })),
            "evidence"
        ),
        "pid_file"
    );
    assert!(runaway.is_running());
    assert_eq!(
        column(&server.post("stop", json!({ "session": "wild" })), "event"),
        "session.stopped"
    );
    assert!(!runaway.is_running());
}

#[test]
fn questions_outlive_the_server_and_a_slow_planner_holds_up_nothing() {
    let lab = Lab::new();
    lab.program(
        "planner",
        "cat > ~/prompt; echo $$ > ~/planner.pid; exec sleep 600",
    );
    lab.ok("cuer add-account --provider command --name slow --command planner");
    let questions = data("plans/order-export.ask-user.json").to_string();
    let first = Server::start(&lab, "serve");
    first.post(
        "plan",
        json!({ "goal": "Export orders", "response": questions }),
    );
    assert_eq!(
        column(
            &first.post("resume", json!({ "answers": { "Q1": "CSV" } })),
            "id"
        ),
        "Q2 Q3"
    );
    drop(first);

    let mut server = Server::start(&lab, "serve");
    assert_eq!(
        column(&server.get("questions"), "type"),
        "inquiry question question question"
    );
    let _waiting = server.send(
        "POST /v1/resume",
        &[BEARER],
        r#"{"answers":{"Q2":"Staff","Q3":"Few"}}"#,
    );
    let planner = lab.pid_in("planner.pid");
    assert!(lab.read("prompt").contains("\"CSV\""));
    assert_eq!(
        server.get("questions")[0]["answers"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    server.process.signal(Signal::TERM);
    assert_eq!(
        (server.process.finish().code, is_alive(planner)),
        (0, false)
    );
}

#[test]
fn a_change_in_a_log_or_a_store_is_announced() {
    let lab = Lab::with_plan(&independent(1));
    let (session, server) = (lab.session("a"), Server::start(&lab, "serve"));
    let lines = BufReader::new(server.send("GET /v1/changes", &[BEARER], "")).lines();
    let mut events = lines
        .map(Result::unwrap)
        .filter(|line| line == "data: changed");
    assert!(events.next().is_some());
    session.spend(70);
    assert!(events.next().is_some());
    let store = rusqlite::Connection::open(lab.home.join(".cuer/meter.db")).unwrap();
    assert_eq!(
        store.query_row("SELECT sum(input) FROM rollup", [], |row| row.get(0)),
        Ok(70)
    );
    lab.ok("cuer run --manual");
    assert!(events.next().is_some());
}

#[test]
fn app_opens_the_instance_that_is_running() {
    let lab = Lab::new();
    lab.program("xdg-open", "echo \"$1\" >> ~/opened");
    let _headless = Server::start(&lab, "serve --headless");
    let mut first = Server::start(&lab, "app");
    let url = format!("http://127.0.0.1:{}/?token={}", first.port, first.token);
    eventually("the browser", || lab.read("opened").ends_with('\n'));
    assert!(!lab.read("opened").contains(&first.token));
    assert_eq!(lab.text("ls -l $(cat ~/opened) | cut -c1-10"), "-rw-------");
    assert!(
        lab.text("cat $(cat ~/opened)")
            .contains(&format!("url={url}\""))
    );
    assert_eq!(lab.one("cuer app --no-open")["url"], *url);
    lab.ok("cuer init && cuer app");
    eventually("the browser again", || {
        lab.read("opened").lines().count() == 2
    });
    assert!(
        lab.text("cat $(tail -n1 ~/opened)")
            .contains(&format!("{url}#workspace=%2F"))
    );
    lab.fails(1, &format!("cuer serve --port {}", first.port), "--port 0");

    first.process.signal(Signal::KILL);
    first.process.finish();
    let next = Server::start(&lab, "app --no-open");
    assert_eq!((next.raw("GET /", &[]).0, &next.token), (200, &first.token));
    assert_eq!(lab.read("opened").lines().count(), 2);
}
