//! What a stop reaches, what it spares, and what a restart inherits.
#![cfg(target_os = "linux")]

use crate::support::{Lab, eventually, is_alive};
use crate::watchdog::{ENFORCE, agent};

#[test]
fn more_descendants_than_files_may_be_open_all_end() {
    let lab = Lab::new();
    let brood = "for n in $(seq 80); do sleep 300 & echo $! >> ~/brood; done";
    let (mut runaway, _) = agent(lab.session("a").spend(4_000_000), brood);
    let stopped = lab
        .records(&format!("ulimit -n 40; {ENFORCE}"))
        .pop()
        .unwrap();
    assert_eq!(stopped["signalled"].as_array().unwrap().len(), 82);
    assert!(!runaway.is_running());
    assert!(
        !lab.read("brood")
            .lines()
            .any(|pid| is_alive(pid.parse().unwrap()))
    );
}

#[test]
fn an_acked_session_below_a_stopped_one_is_spared() {
    let lab = Lab::new();
    lab.session("inner").spend(4_000_000);
    let inner = "bash -c '. $FAKE_CLAUDE; write_pid_file inner; echo $$ > ~/inner
                          while [ -e ~/inner ]; do sleep 0.1; done' & true";
    let (mut outer, tool) = agent(lab.session("outer").spend(4_000_000), inner);
    let inner = lab.pid_in("inner");
    let stopped = lab
        .records(&format!("cuer ack inner && {ENFORCE}"))
        .pop()
        .unwrap();
    assert_eq!(stopped["spared"], serde_json::json!([inner]));
    assert!(!outer.is_running() && !is_alive(tool));
    assert!(is_alive(inner));
}

#[test]
fn a_matcher_may_be_keyed_by_the_providers_name() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend(5);
    lab.ok("install /bin/sleep ~/bin/wrapped && cuer config set --matcher claude-code=wrapped");
    let writer = lab.spawn(&format!("exec wrapped 90 3>> ~/{}", session.file));
    eventually("the writer to be seen", || {
        lab.one("cuer scan | grep claude:a")["pid"] == writer.pid()
    });
}

/// A `claude` that asks its hook before its prompt and before each request's tool, and exits 0 when
/// halted.
fn with_headless_claude() -> Lab {
    let lab = Lab::new();
    lab.ok("install /bin/bash ~/bin/claude");
    let round = r#". $FAKE_CLAUDE
        may_go_on $$ UserPromptSubmit || exit 0
        row $$ '"type":"user","turnOrigin":"sdk"'
        for n in $(seq $1); do
            spend $$ 1000
            may_go_on $$ PreToolUse || exit 0
        done
        touch ~/finished"#;
    lab.write("round", round);
    lab.ok("cuer config set --mode enforce --warn-turn-tokens off --kill-turn-tokens 3k");
    lab
}

#[test]
fn a_loop_that_restarts_a_halted_agent_spends_no_more() {
    for script in [
        "while claude ~/round 9; do :; done",
        "for n in 1 2 3 4; do timeout 60 claude ~/round 9; done; true",
    ] {
        let lab = with_headless_claude();
        lab.ok(script);
        assert_eq!(lab.fresh(), 3000, "{script}");
        assert_eq!(lab.records("cuer events | grep carried_over").len(), 1);
    }
}

#[test]
fn a_session_that_somebody_else_starts_there_is_not_held() {
    let lab = with_headless_claude();
    lab.ok("while claude ~/round 9; do :; done");
    lab.ok("claude ~/round 2; test -e ~/finished");
}

#[test]
fn an_ack_or_a_higher_line_lets_the_loop_go_on() {
    for release in ["cuer ack --all", "cuer config set --kill-turn-tokens 5k"] {
        let lab = with_headless_claude();
        lab.ok(&format!(
            "claude ~/round 9; {release}; claude ~/round 2; test -e ~/finished"
        ));
    }
}

#[test]
fn a_halted_agent_says_why_and_a_scripts_next_command_is_not_held() {
    let lab = with_headless_claude();
    lab.fails(
        0,
        "claude ~/round 9; claude ~/round 2 --model other; test -e ~/finished",
        "Halted by cuer",
    );
}
