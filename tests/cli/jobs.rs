//! Whose a session is, and what a budget covers.
#![cfg(target_os = "linux")]

use rustix::process::Signal;
use serde_json::json;

use crate::night::REQUEST;
use crate::runner::{outcomes, staffed};
use crate::support::{Lab, column, eventually, independent, is_alive, sample_plan};
use crate::watchdog::{ENFORCE, agent, events};

const WAIT_FOR_GO: &str = "echo $$ > ~/worker; until [ -e ~/go ]; do sleep 0.02; done; touch made";

/// `spend SESSION TOKENS` logs one request as Claude Code would, from the current directory.
fn with_spend(lab: Lab) -> Lab {
    lab.ok("mkdir -p ~/.claude/projects/app");
    lab.program("spend", ". $FAKE_CLAUDE; spend $1 $2");
    let runaway = ". $FAKE_CLAUDE; write_pid_file wild; echo $$ > ~/runaway
                   while spend wild 100000; do sleep 0.05; done";
    lab.program("runaway", runaway);
    lab
}

fn fresh_by_task(lab: &Lab) -> String {
    let usage = lab.records("cuer usage --by task");
    format!("{}: {}", column(&usage, "key"), column(&usage, "fresh"))
}

#[test]
fn a_shared_directory_is_never_proof() {
    let lab = with_spend(staffed(&independent(1), WAIT_FOR_GO));
    let mut run = lab.spawn("exec cuer run --in-place");
    let worker = lab.pid_in("worker");
    lab.ok("spend unproven 7; sleep 0.5");
    lab.fails(5, "cuer stop unproven", "no process here is proven");

    let (mut users, _) = agent(&lab.session("users"), "");
    lab.ok("spend users 4000000; sleep 0.5");
    assert_eq!(lab.one("cuer stop users")["pid"], users.pid());
    assert!(!users.is_running() && is_alive(worker));
    lab.write("go", "");
    assert_eq!(run.finish().code, 0);
    assert_eq!(fresh_by_task(&lab), "(none) T1: 4000000 7");
}

#[test]
fn a_task_that_crosses_the_hourly_line_gets_no_bystander_stopped() {
    let lab = with_spend(staffed(
        &independent(1),
        "spend task 2000000; echo $$ > ~/worker; sleep 90",
    ));
    let _run = lab.spawn("exec cuer run");
    lab.pid_in("worker");
    eventually("the task's spend", || {
        lab.text("cuer usage --by task").contains("T1")
    });
    let session = lab.session("bystander");
    let (mut bystander, _) = agent(session.spend(100), "");
    let pass =
        format!("{ENFORCE} --warn-turn-tokens off --warn-hourly-usd 1 --kill-hourly-usd 1.5");
    assert_eq!(events(&lab, &pass), "warned");
    assert!(bystander.is_running());

    session.spend(1_600_000);
    lab.ok(&pass);
    assert!(!bystander.is_running());
    lab.ok("cuer update-task T1 --status failed");
}

#[test]
fn an_agent_that_a_check_or_a_setup_starts_anywhere_obeys_the_tasks_budget() {
    for flag in ["--verify", "--setup"] {
        let lab = with_spend(staffed(&independent(1), "touch made"));
        lab.fails(
            5,
            &format!("cuer run --task-tokens 300k {flag} 'cd && runaway'"),
            "over its budget of 300k",
        );
        assert_eq!(outcomes(&lab, "T1"), "over_budget");
        assert!(!is_alive(lab.pid_in("runaway")));
        assert_eq!(column(&lab.records("cuer usage --by task"), "key"), "T1");
    }
}

#[test]
fn a_session_is_charged_to_whoever_ran_it_at_the_time() {
    let lab = with_spend(staffed(
        &independent(2),
        "touch $CUER_TASK; spend continued ${CUER_TASK#T}0",
    ));
    lab.ok("cuer run --all; spend continued 5");
    assert_eq!(fresh_by_task(&lab), "(none) T1 T2: 5 10 20");
    assert_eq!(column(&lab.records("cuer review"), "fresh"), "10 20");
    assert_eq!(lab.one("cuer accounts")["fresh"], 30);
}

#[test]
fn a_last_line_of_usage_with_no_newline_is_counted() {
    let lab = staffed(
        &independent(1),
        r#"touch made; printf '{"input":5}\n{"input":7}' >> $CUER_USAGE_FILE"#,
    );
    lab.ok("cuer run --verify true");
    assert_eq!(fresh_by_task(&lab), "T1: 12");
}

#[test]
fn a_budget_holds_while_either_store_is_locked() {
    for store in [".cuer/meter.db", "app/.cuer/cuer.db"] {
        for spender in [
            "runaway".to_owned(),
            format!("echo $$ > ~/runaway; while {REQUEST}; do sleep 0.05; done"),
        ] {
            let waiter =
                format!("echo $$ > ~/worker; until [ -e ~/go ]; do sleep 0.02; done; {spender}");
            let lab = with_spend(staffed(&independent(1), &waiter));
            let mut run = lab.spawn("exec cuer run --task-tokens 500k");
            lab.pid_in("worker");
            let holder = lab.lock(store);
            lab.write("go", "");
            let runaway = lab.pid_in("runaway");
            eventually("the stop", || !is_alive(runaway));

            drop(holder);
            assert_eq!(run.finish().code, 5);
            lab.ok("cuer watch --once");
            assert_eq!(fresh_by_task(&lab), format!("T1: {}", lab.fresh()));
            assert!(lab.fresh() >= 500_000);
        }
    }
}

#[test]
fn a_run_can_begin_while_the_meters_store_is_locked() {
    let lab = staffed(&independent(3), &format!("touch $CUER_TASK; {REQUEST}"));
    let holder = lab.lock(".cuer/meter.db");
    lab.fails(5, "cuer run --all --plan-usd 0.15", "of $0.15");
    drop(holder);
    lab.ok("cuer watch --once");
    assert_eq!(fresh_by_task(&lab), "T1 T2: 100000 100000");
}

#[test]
fn a_job_whose_lease_cannot_be_examined_is_not_taken_for_dead() {
    let lab = staffed(&independent(1), WAIT_FOR_GO);
    let mut run = lab.spawn("exec cuer run");
    lab.pid_in("worker");
    // A link to itself cannot be opened, even by root.
    lab.ok(
        r#"for lease in ~/.cuer/locks/???????????? .cuer/locks/????????????; do
                  ln -sf "$(basename $lease)" $lease
              done"#,
    );
    lab.exits(
        4,
        "cuer watch --once && rm -r ~/.cuer/locks && cuer watch --once && cuer run",
    );
    lab.write("go", "");
    assert_eq!(run.finish().code, 0);
    assert_eq!(outcomes(&lab, "T1"), "done");
}

#[test]
fn planning_is_stopped_at_the_accounts_cap_and_a_wrapped_agent_is_charged_to_it() {
    let lab = with_spend(Lab::with_plan(&sample_plan()));
    lab.ok("cuer add-account --provider command --name main --command runaway --daily-usd 1");
    lab.fails(5, "cuer plan Export orders", "over its cap of $1.00");
    assert!(!is_alive(lab.pid_in("runaway")));
    assert_eq!(lab.one("cuer usage --by account")["key"], "main");
}

/// A `claude` that writes no log.
fn with_logless_claude(script: &str) -> Lab {
    let lab = Lab::with_plan(&independent(3));
    lab.program("claude", &format!("touch $CUER_TASK; {script}"));
    lab.ok("cuer add-account --provider claude-code --name main");
    lab
}

const FINISH: &str = r#"echo '{"type":"result","is_error":false}'"#;
const REPLY: &str = r#". $FAKE_CLAUDE; echo "{$(message 1000)}""#;

#[test]
fn without_a_log_what_the_agent_itself_reported_is_counted() {
    let lab = with_logless_claude(&format!("{REPLY}; {FINISH}"));
    lab.ok("cuer run --all");
    assert_eq!(fresh_by_task(&lab), "T1 T2 T3: 1000 1000 1000");
}

#[test]
fn without_a_log_a_runaway_is_stopped_by_what_it_reports() {
    let lab = with_logless_claude(&format!("while {REPLY}; do sleep 0.02; done"));
    lab.fails(5, "cuer run --task-tokens 5k", "over its budget of 5k");
    assert!(lab.fresh() >= 5000);
}

#[test]
fn after_an_agent_spends_unseen_no_more_tasks_start_unless_no_budget_is_in_force() {
    let lab = with_logless_claude(FINISH);
    lab.fails(
        5,
        "cuer run --all",
        "no log showed what Claude Code spent on T1",
    );
    assert_eq!(lab.statuses(), "done ready ready");
    lab.ok("cuer run --all --task-tokens off --task-usd off");
}

#[test]
fn a_command_that_reports_nothing_goes_on_and_its_spend_is_unknown() {
    let lab = staffed(&independent(3), "touch $CUER_TASK");
    let summary = lab.ok("cuer run").of_type("summary").remove(0);
    assert_eq!(summary["unknown_spend"], 1);
    assert!(summary["cost_usd"].is_null());
    assert!(
        lab.text("cuer run --all --format table")
            .contains("the spend of 2 attempts in this run is unknown")
    );
}

#[test]
fn an_agent_that_a_check_starts_with_its_logs_elsewhere_obeys_the_budget() {
    let lab = with_spend(staffed(&independent(1), "touch made"));
    lab.ok("install /bin/bash ~/bin/claude && mkdir -p ~/other/projects/app");

    let check = "CLAUDE_CONFIG_DIR=~/other claude ~/bin/runaway";
    lab.fails(
        5,
        &format!("cuer run --task-tokens 300k --verify '{check}'"),
        "over its budget of 300k",
    );
    assert_eq!(column(&lab.records("cuer usage --by task"), "key"), "T1");
}

#[test]
fn ctrl_z_suspends_the_agent_too_and_uses_none_of_its_time() {
    let lab = staffed(&independent(1), WAIT_FOR_GO);
    let mut run = lab.spawn("exec cuer run --timeout 3s");
    let worker = lab.pid_in("worker");
    run.signal(Signal::TSTP);
    let state = format!("cut -d' ' -f3 /proc/{}/stat", run.pid());
    eventually("the run to be suspended", || lab.text(&state) == "T");
    lab.ok("touch ~/go; sleep 3; cuer watch --once");
    assert!(is_alive(worker), "it went on, and saw the file");
    run.signal(Signal::CONT);
    assert_eq!(run.finish().code, 0);
}

#[test]
fn the_hook_keeps_the_budget_of_a_run_that_is_suspended_or_dead() {
    let ask = ". $FAKE_CLAUDE; echo $$ > ~/worker; until [ -e ~/go ]; do sleep 0.02; done
               while spend own 100000; may_go_on own PreToolUse; do :; done
               mv ~/answer ~/halted";
    for (signal, reason) in [
        (Signal::STOP, "over its budget"),
        (Signal::KILL, "has died"),
    ] {
        let lab = with_spend(staffed(&independent(1), "claude ~/ask; true"));
        lab.write("ask", ask);
        lab.ok("install /bin/bash ~/bin/claude");
        let mut run = lab.spawn("exec cuer run --task-tokens 300k");
        lab.pid_in("worker");
        lab.ok("sleep 0.3");
        run.signal(signal);
        lab.write("go", "");
        eventually(reason, || lab.read("halted").contains(reason));
        assert!(lab.fresh() <= 300_000);
    }
}

#[test]
fn the_users_own_session_of_an_agent_without_proof_is_not_charged_to_a_task() {
    let lab = with_spend(staffed(&independent(1), WAIT_FOR_GO));
    let mut run = lab.spawn("exec cuer run --in-place");
    lab.pid_in("worker");
    let header = json!({ "type": "session", "id": "users", "cwd": lab.project });
    let reply = json!({ "role": "assistant", "usage": { "input": 9, "output": 0 } });
    let now = jiff::Timestamp::now();
    let reply = json!({ "type": "message", "id": "a", "timestamp": now, "message": reply });
    lab.write("rows", format!("{header}\n{reply}\n"));
    lab.ok("install /bin/bash ~/bin/pi && mkdir -p ~/.pi/agent/sessions");
    lab.ok("pi -c 'log=~/.pi/agent/sessions/users.jsonl
                   cp ~/rows $log; sleep 2; head -1 ~/rows >> $log'");
    lab.write("go", "");
    assert_eq!(run.finish().code, 0);
    assert_eq!(fresh_by_task(&lab), "(none): 9");
}

#[test]
fn after_a_checks_agent_spends_unseen_no_more_tasks_start() {
    let lab = staffed(&independent(2), "touch $CUER_TASK");
    lab.ok("install /bin/bash ~/bin/claude");
    lab.fails(
        5,
        r#"cuer run --all --verify 'claude -c "sleep 2; true"'"#,
        "no log showed what Claude Code spent on T1",
    );
    assert_eq!(lab.statuses(), "done ready");
}

#[test]
fn a_session_that_ended_with_its_job_is_not_working_until_it_is_continued() {
    let lab = with_spend(staffed(&independent(1), "runaway"));
    lab.exits(5, "cuer run --task-tokens 300k");
    let pass = "cuer watch --once --mode enforce --warn-turn-tokens 1k --kill-turn-tokens 2k";
    assert_eq!(events(&lab, pass), "warned");

    lab.ok("spend wild 1");
    assert_eq!(events(&lab, pass), "stop_pending");
}

#[test]
fn a_session_that_began_a_moment_before_a_task_is_not_charged_to_it() {
    let lab = with_spend(staffed(&independent(1), "touch made; spend own 7"));
    lab.ok("spend users 9; cuer run --in-place");
    assert_eq!(fresh_by_task(&lab), "(none) T1: 9 7");
}
