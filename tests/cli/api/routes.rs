//! Each route does what its command does.

use serde_json::json;

use super::Server;
use crate::support::{Lab, column, independent, sample_plan};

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
}

#[test]
fn a_wrong_request_gets_the_status_of_its_fault() {
    let lab = Lab::with_plan(&independent(1));
    let server = Server::start(&lab, "serve --headless");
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
        assert_eq!(server.call(line, "").status, status, "{line}");
    }
}

#[test]
fn each_call_ends_with_its_own_warnings() {
    let lab = Lab::new();
    lab.session("a").spend(10);
    let server = Server::start(&lab, "serve");
    lab.write(".cuer/config.json", "{");
    for _ in 0..2 {
        let records = server.get("sessions");
        assert_eq!(column(&records, "type"), "session warning");
        assert!(column(&records[1..], "message").contains("config.json"));
    }
    lab.write(".cuer/config.json", "{}");
    assert_eq!(column(&server.get("sessions"), "type"), "session");
}

#[test]
fn turning_on_enforce_mode_names_the_agents_that_nothing_guards() {
    let lab = Lab::new();
    lab.session("a");
    let server = Server::start(&lab, "serve");
    let records = server.post("config", json!({ "mode": "enforce" }));
    assert!(column(&records, "message").contains("Claude Code is not guarded"));
}

#[test]
fn thresholds_are_checked_saved_and_noted_in_the_ledger() {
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
}

#[test]
fn only_a_failed_task_is_retried() {
    let lab = Lab::with_plan(&independent(1));
    let server = Server::start(&lab, "serve");
    server.refuses("retry", json!({ "task": "T1" }), 422, "cannot become ready");
    lab.ok("cuer run --manual && cuer update-task --status failed");
    server.post("retry", json!({ "task": "T1" }));
    assert_eq!(lab.statuses(), "ready");
}

#[test]
fn a_workspace_that_is_added_has_its_own_plan() {
    let lab = Lab::with_plan(&independent(1));
    let server = Server::start(&lab, "serve");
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
    assert_eq!(lab.records("cuer -C ~/second tasks").len(), 2);
    assert_eq!(lab.statuses(), "ready");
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
