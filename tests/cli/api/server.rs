//! The server's life: starting, announcing changes, and ending.

use std::io::{BufRead, BufReader};

use rustix::process::Signal;
use serde_json::json;

use super::{BEARER, Server};
use crate::support::{Lab, column, data, eventually, independent, is_alive};

#[test]
fn with_a_broken_configuration_it_is_live_but_not_ready() {
    let lab = Lab::new();
    let server = Server::start(&lab, "serve");
    lab.write(".cuer/config.json", "{");
    assert_eq!(server.raw("GET /v1/live", &[]).status, 200);
    assert_eq!(server.raw("GET /v1/ready", &[]).status, 503);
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
    assert_eq!(server.process.finish().code, 0);
    assert!(!is_alive(planner));
}

#[test]
fn a_change_in_a_log_or_a_store_is_announced() {
    let lab = Lab::with_plan(&independent(1));
    let session = lab.session("a");
    let server = Server::start(&lab, "serve");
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
fn what_the_stream_of_changes_warns_of_comes_with_the_next_answer() {
    let lab = Lab::new();
    let session = lab.session("a");
    let server = Server::start(&lab, "serve");
    let lines = BufReader::new(server.send("GET /v1/changes", &[BEARER], "")).lines();
    let mut events = lines
        .map(Result::unwrap)
        .filter(|line| line == "data: changed");
    events.next();
    lab.append(
        ".claude/projects/app/a.jsonl",
        "{\"type\":\"assistant\",bad\n",
    );
    session.spend(70);
    events.next();
    eventually("the warning", || {
        column(&server.get("providers"), "message").contains("malformed")
    });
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
    assert_eq!(next.raw("GET /", &[]).status, 200);
    assert_eq!(next.token, first.token);
    assert_eq!(lab.read("opened").lines().count(), 2);
}
