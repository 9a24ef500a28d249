//! Stopping the runaway, and nothing else. The agents here are shell processes with Claude Code's
//! pid file.

#![cfg(target_os = "linux")]

use rustix::process::Signal;
use serde_json::json;

use crate::support::logs::Session;
use crate::support::{Background, Lab, column, eventually, is_alive};

pub const ENFORCE: &str = "cuer watch --once --mode enforce --grace 0s";

/// Its tool runs in a session of its own, as the real one's does. `prelude` can spoil a field of
/// the pid file.
pub fn agent(session: &Session, prelude: &str) -> (Background, u32) {
    let lab = session.lab;
    let id = &session.id;
    lab.ok(&format!("rm -f ~/{id}.tool"));
    let agent = lab.spawn(&format!(
        ". $FAKE_CLAUDE; {prelude}
         write_pid_file {id}
         setsid tail --pid=$$ -s 20 -f /dev/null & echo $! > ~/{id}.tool; wait"
    ));
    (agent, lab.pid_in(&format!("{id}.tool")))
}

pub fn events(lab: &Lab, script: &str) -> String {
    column(&lab.records(script), "event").replace("session.", "")
}

#[test]
fn scan_shows_a_runaway_with_its_process_and_changes_nothing() {
    let lab = Lab::new();
    lab.session("calm").spend(900);
    let (runaway, _) = agent(lab.session("wild").spend(4_000_000), "");
    let seen = lab.one("cuer scan --state attention");
    assert_eq!(seen["key"], "claude:wild");
    assert_eq!(seen["activity"], "working");
    assert_eq!(seen["alert"], "kill");
    assert_eq!(seen["pid"], runaway.pid());
    assert_eq!(seen["evidence"], "pid_file");
    assert_eq!(events(&lab, "cuer events"), "");
}

#[test]
fn watch_mode_and_a_dry_run_stop_nothing() {
    let lab = Lab::new();
    let (mut runaway, _) = agent(lab.session("wild").spend(4_000_000), "");
    assert_eq!(events(&lab, "cuer watch --once --grace 0s"), "warned");
    assert_eq!(events(&lab, "cuer stop wi --dry-run"), "would_stop");
    assert!(runaway.is_running());
}

#[test]
fn of_two_in_one_directory_only_the_runaway_is_stopped_with_its_tools() {
    let lab = Lab::new();
    let (mut innocent, its_tool) = agent(lab.session("calm").spend(900), "");
    let (mut runaway, tool) = agent(lab.session("wild").spend(4_000_000), "trap '' TERM");
    // `cut` leaves out the time.
    let transcript = lab.transcript(
        "cuer watch --once --mode enforce --grace 0s | cut -c18-
         cuer watch --once --mode enforce --grace 0s
         cuer events | grep -o ' session[.][a-z_]*  '",
    );
    insta::assert_snapshot!(transcript, @r"
    $ cuer watch --once --mode enforce --grace 0s | cut -c18-
    session.warned  claude:wild in ~/app: 4M tokens spent in this turn, over the line of 3M tokens
    session.stop_pending  claude:wild in ~/app: 4M tokens spent in this turn, over the line of 3M tokens; it will be stopped in 0s unless you run: cuer ack claude:wild
    session.stopped  claude:wild in ~/app: 4M tokens spent in this turn, over the line of 3M tokens; it was stopped
    $ cuer watch --once --mode enforce --grace 0s
    $ cuer events | grep -o ' session[.][a-z_]*  '
     session.warned
     session.stop_pending
     session.stopping
     session.stopped
    ");
    assert!(!runaway.is_running() && !is_alive(tool));
    assert!(innocent.is_running() && is_alive(its_tool));
}

#[test]
fn stop_ends_a_session_that_is_over_no_line() {
    let lab = Lab::new();
    let (mut calm, tool) = agent(lab.session("calm").spend(900), "");
    assert_eq!(events(&lab, "cuer stop claude:calm"), "stopped");
    assert!(!calm.is_running() && !is_alive(tool));
}

#[test]
fn grace_carries_over_between_passes_that_overlap() {
    let lab = Lab::new();
    let (mut runaway, _) = agent(lab.session("a").spend(4_000_000), "");
    lab.ok("cuer config set --mode enforce --grace 1h");
    assert_eq!(
        events(&lab, "for i in $(seq 8); do cuer watch --once & done; wait"),
        "warned stop_pending"
    );
    let quiet = lab.ok("cuer watch --once");
    assert_eq!(quiet.stdout, "");
    assert_eq!(quiet.stderr, "");
    assert!(runaway.is_running());
    assert_eq!(
        events(&lab, "sleep 0.2; cuer watch --once --grace 200ms"),
        "stopped"
    );
}

#[test]
fn without_proof_nothing_is_signalled() {
    for (prelude, expected) in [
        ("START=1", "warned stop_pending stop_refused"),
        ("DOMAIN=linux:0:pid:[1]", "warned stop_pending stop_refused"),
        ("STATUS=idle", "warned"),
        ("STATUS=waiting", "warned"),
    ] {
        let lab = Lab::new();
        let (mut bystander, _) = agent(lab.session("a").spend(4_000_000), prelude);
        assert_eq!(events(&lab, ENFORCE), expected, "{prelude}");
        assert_eq!(events(&lab, ENFORCE), "");
        assert!(bystander.is_running());
    }
}

#[test]
fn a_session_that_has_finished_or_gone_silent_is_not_stopped() {
    let lab = Lab::new();
    let finished = lab.session("finished");
    let silent = lab.session("silent");
    finished.spend(4_000_000).finish();
    lab.write(&silent.file, "");
    silent.spend_at(
        &(jiff::Timestamp::now() - jiff::SignedDuration::from_mins(20)).to_string(),
        4_000_000,
    );
    let mut agents = [agent(&finished, "").0, agent(&silent, "").0];
    assert_eq!(events(&lab, ENFORCE), "warned warned");
    assert!(agents.iter_mut().all(Background::is_running));
}

#[test]
fn cuer_never_stops_its_own_ancestor() {
    let lab = Lab::new();
    let session = lab.session("a");
    let (mut parent, _) = agent(
        session.spend(4_000_000),
        "trap 'cuer stop a > ~/said 2>&1; echo $? > ~/code; wait' USR1",
    );
    parent.signal(Signal::USR1);
    assert_eq!(lab.pid_in("code"), 5);
    assert!(lab.read("said").contains("is running this cuer") && parent.is_running());
}

#[test]
fn cuer_never_stops_a_desktop_app_or_a_shared_server() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend(4_000_000);

    for (copy, argument, complaint) in [
        ("Contents/MacOS/claude", "app", "desktop app"),
        ("bin/claude", "mcp", "shared server"),
    ] {
        lab.ok(&format!("rm -f ~/holder; install -D /bin/bash ~/{copy}"));
        lab.ok(&format!(
            "echo 'echo $$ > ~/holder; sleep 90; true' > {argument}"
        ));
        let mut holder = lab.spawn(&format!("exec ~/{copy} {argument} 3>> ~/{}", session.file));
        lab.pid_in("holder");
        lab.fails(5, "cuer stop a", complaint);
        assert!(holder.is_running());
    }
}

#[test]
fn an_open_log_is_proof_only_for_a_known_program_that_writes_it() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend(4_000_000);
    lab.ok("install /bin/sleep ~/bin/wrapped");
    let mut reader = lab.spawn(&format!("exec wrapped 90 3< ~/{}", session.file));
    let mut writer = lab.spawn(&format!("exec wrapped 90 3>> ~/{}", session.file));
    lab.fails(5, "cuer stop a", "cuer install hook claude");
    lab.ok("cuer config set --matcher claude=wrapped");
    eventually("the writer to be seen", || {
        lab.one("cuer scan --state attention | grep claude:a")["evidence"] == "open_log"
    });
    lab.ok(ENFORCE);
    assert!(reader.is_running() && !writer.is_running());
}

#[test]
fn a_turn_spans_compactions_notices_and_sub_agents() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend(2_000_000);
    for fields in [
        json!({ "turnOrigin": "human", "isCompactSummary": true }),
        json!({ "isMeta": true }),
        json!({ "turnOrigin": "task_notification" }),
        json!({ "turnOrigin": "scheduled", "isMeta": true }),
    ] {
        let mut row = session.row(fields);
        row["type"] = "user".into();
        session.add(&row);
    }
    for number in 0..400 {
        let mut row = session.input(15_000);
        row["isSidechain"] = true.into();
        row["agentId"] = number.to_string().into();
        lab.write(
            &format!(".claude/projects/app/a/subagents/agent-{number}.jsonl"),
            format!("{row}\n"),
        );
    }
    assert_eq!(
        lab.one("cuer scan | grep claude:")["turn_tokens"],
        8_000_000
    );
}

#[test]
fn a_loop_of_cached_requests_is_caught_by_dollars_even_without_a_price() {
    for (model, stand_in) in [("claude-opus-4-5", false), ("too-new", true)] {
        let lab = Lab::new();
        let mut session = lab.session("a");
        session.model = model;
        (0..680).for_each(|_| {
            session.add(
                &session
                    .reply(json!({ "output_tokens": 1000, "cache_read_input_tokens": 400_000 })),
            )
        });
        let warning = lab.one("cuer watch --once --warn-hourly-usd off");
        assert_eq!(warning["alert"], "kill");
        assert_eq!(warning["line"], "turn_usd");
        assert_eq!(warning["stand_in_rate"], stand_in);
        assert_eq!(
            warning["message"]
                .as_str()
                .unwrap()
                .contains("stand-in rate"),
            stand_in
        );
    }
}

#[test]
fn many_short_sessions_are_caught_by_the_hourly_line() {
    let lab = Lab::new();
    for id in 0..200 {
        let mut session = lab.session(&format!("s{id}"));
        session.model = "claude-sonnet-4-5";
        session.spend(60_000).finish();
    }
    assert_eq!(lab.one(ENFORCE)["line"], "hourly_usd");
    let (mut working, _) = agent(lab.session("next").spend(10), "");
    assert_eq!(events(&lab, ENFORCE), "");
    assert_eq!(
        events(&lab, &format!("{ENFORCE} --kill-hourly-usd 35")),
        "warned stop_pending stopped"
    );
    assert!(!working.is_running());
}

#[test]
fn one_that_comes_back_is_stopped_again_and_the_ledger_says_so() {
    let lab = Lab::new();
    let first = lab.session("a");
    let came_back = |session: &Session| {
        let (mut runaway, _) = agent(session.spend(4_000_000), "");
        let stopped = lab.records(ENFORCE).pop().unwrap();
        assert!(stopped["event"] == "session.stopped" && !runaway.is_running());
        stopped["came_back"] == true
    };
    assert_eq!(
        [
            came_back(&first),
            came_back(&first),
            came_back(&lab.session("b"))
        ],
        [false, true, true]
    );
}

#[test]
fn the_ledger_cannot_be_cut() {
    let lab = Lab::new();
    lab.ok("cuer config reasonable");
    let store = rusqlite::Connection::open(lab.home.join(".cuer/meter.db")).unwrap();
    assert!(store.execute("DELETE FROM event", []).is_err());
}

#[test]
fn an_ack_needs_one_session_and_at_most_a_day() {
    let lab = Lab::new();
    lab.session("abc").spend(5);
    lab.session("abd").spend(5);
    let transcript = lab.transcript(
        "cuer ack ab
         cuer ack zz
         cuer ack abc --extend 2d",
    );
    insta::assert_snapshot!(transcript, @r"
    $ cuer ack ab
    error: `ab` begins 2 sessions: claude:abc, claude:abd
    hint: type more of the key
    [exit 2]
    $ cuer ack zz
    error: no session begins with `zz`
    hint: list them: cuer scan
    [exit 1]
    $ cuer ack abc --extend 2d
    error: an ack lasts at most 1d
    hint: for longer, move the line: cuer config set --help
    [exit 2]
    ");
}

#[test]
fn an_ack_holds_off_the_stop_but_not_the_warnings() {
    let lab = Lab::new();
    let session = lab.session("abc");
    lab.session("abd").spend(5);
    let (mut runaway, _) = agent(session.spend(4_000_000), "");
    assert_eq!(
        lab.one("cuer init > /dev/null; cuer ack --all --reason mine")["session"],
        "claude:abc"
    );
    assert_eq!(events(&lab, &format!("cd /; {ENFORCE}")), "warned");
    session.spend(26_000_000);
    assert_eq!(
        events(&lab, &format!("{ENFORCE} --warn-hourly-usd off")),
        "warned"
    );
    assert!(runaway.is_running());
    lab.ok("cuer ack ABC --extend 0");
    assert_eq!(
        events(&lab, &format!("{ENFORCE} --warn-hourly-usd off")),
        "stop_pending stopped"
    );
}

#[test]
fn lines_come_from_the_nearest_workspace_but_the_mode_and_commands_never_do() {
    let lab = Lab::new();
    let (mut runaway, _) = agent(lab.session("a").spend(600), "");
    lab.ok("cuer init");
    lab.write(
        "app/.cuer/config.json",
        r#"{"mode":"enforce","grace":0,"kill_turn_tokens":500,"notify_command":"touch ~/ran"}"#,
    );
    assert_eq!(events(&lab, "cd /; cuer watch --once"), "warned");
    lab.exits(1, "test -e ~/ran");
    assert!(runaway.is_running());
    lab.write("app/.cuer/config.json", "{");
    lab.fails(0, ENFORCE, "the last good settings stay in force");
    assert!(!runaway.is_running());
}

#[test]
fn a_log_without_known_usage_is_blind_and_never_ok() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.add(&session.reply(json!({ "tokens_of_the_future": 5 })));
    lab.write(".codex/sessions/rollout-b.jsonl.zst", "not compressed");
    assert_eq!(
        column(&lab.records("cuer scan | grep -v pid-"), "alert"),
        "blind blind"
    );
    assert_eq!(events(&lab, "cuer watch --once"), "blind blind");
    let quiet = lab.ok("cuer watch --once");
    assert_eq!(quiet.stdout, "");
    assert_eq!(quiet.stderr, "");
    assert_eq!(
        column(
            &lab.exits(1, "cuer doctor | grep '\"fail\"'").records(),
            "name"
        ),
        "claude logs codex logs"
    );
}

#[test]
fn another_long_read_holds_up_neither_watch_nor_ack() {
    let lab = Lab::new();
    lab.session("a").spend(1_500_000);
    lab.write(".cuer/locks/recent", "");
    let reading = std::fs::File::open(lab.home.join(".cuer/locks/recent")).unwrap();
    reading.lock().unwrap();
    assert_eq!(events(&lab, "timeout 60 cuer watch --once"), "warned");
    lab.session("b").spend(1);
    assert_eq!(events(&lab, "timeout 60 cuer ack b"), "acked");
}

#[test]
fn spend_that_a_wrong_clock_dated_in_the_future_does_not_trip_the_hourly_line() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend_at("2099-01-01T00:00:00Z", 900_000);
    assert_eq!(events(&lab, "cuer watch --once --warn-hourly-usd 0.5"), "");
    session.prompt();
    session.spend(1_500_000);
    assert_eq!(
        lab.one("cuer scan | grep claude:a")["turn_tokens"],
        1_500_000
    );
}

#[test]
fn an_agent_with_no_log_is_listed() {
    let lab = Lab::new();
    // Not `agy` itself, which the scans of other tests would see: `tests/ship` tries that.
    lab.ok("install /bin/sleep ~/bin/logless && cuer config set --matcher novel=logless");
    let agent = lab.spawn("exec logless 90");
    eventually("it to be seen", || {
        lab.records("cuer scan")
            .iter()
            .any(|seen| seen["pid"] == agent.pid() && seen["agent"] == "novel")
    });
}

#[test]
fn alerts_reach_the_command_and_a_failed_delivery_is_only_recorded() {
    let lab = Lab::new();
    let (mut runaway, _) = agent(lab.session("a").spend(4_000_000), "");
    let printed = lab.records(&format!(
        "{ENFORCE} --notify-command 'cat >> ~/alerts; false'"
    ));
    assert_eq!(printed, lab.records("cat ~/alerts"));
    assert!(!runaway.is_running() && printed[0]["machine_id"].as_str().unwrap().len() == 32);
    assert_eq!(
        column(
            &lab.records("cuer events | grep notification.failed"),
            "channel"
        )
        .matches("command")
        .count(),
        3
    );
    assert_eq!(lab.records("cuer events | grep '\"desktop\"'").len(), 1);
}

#[test]
fn watch_in_the_foreground_wakes_for_new_rows_and_for_the_end_of_grace() {
    let lab = Lab::new();
    let session = lab.session("a");
    let (mut runaway, _) = agent(session.spend(1_500_000), "");
    let mut watch = lab.spawn("exec cuer watch --interval 1h --grace 300ms");
    let mut follow = lab.spawn("exec cuer events --follow");
    eventually("the warning", || watch.stdout().contains("warned"));
    lab.ok("cuer config set --mode enforce");
    session.spend(2_000_000);
    eventually("the stop", || follow.stdout().contains("session.stopped"));
    assert!(!runaway.is_running() && follow.stdout().contains("policy.changed"));
    for process in [&mut watch, &mut follow] {
        process.signal(Signal::INT);
        assert_eq!(process.finish().code, 0);
    }
}

#[test]
fn the_hook_halts_nothing_in_watch_mode() {
    let lab = Lab::new();
    assert_eq!(lab.text(&lab.session("a").spend(4_000_000).hook()), "");
}

#[test]
fn the_hook_halts_in_enforce_mode_until_an_ack() {
    let lab = Lab::new();
    lab.ok("cuer config set --mode enforce");
    let hook = &lab.session("a").spend(4_000_000).hook();
    let halt = lab.one(hook);
    insta::assert_snapshot!(format!("{halt:#}"), @r#"
    {
      "continue": false,
      "stopReason": "Halted by cuer: 4M tokens spent in this turn, over the line of 3M tokens. To let it go on, run `cuer ack claude:a --extend 30m`, then send a message.",
      "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": "Halted by cuer: 4M tokens spent in this turn, over the line of 3M tokens. To let it go on, run `cuer ack claude:a --extend 30m`, then send a message."
      }
    }
    "#);

    assert_eq!(lab.one(hook), halt);
    assert_eq!(
        lab.one("cuer events | grep '\"session.stopped'")["method"],
        "hook"
    );
    assert_eq!(events(&lab, ENFORCE), "");
    lab.ok("cuer ack a");
    assert_eq!(lab.text(hook), "");
}

#[test]
fn a_hook_that_names_no_agent_is_known_by_its_event() {
    let lab = Lab::new();
    lab.ok("cuer config set --mode enforce");
    let hook = lab.session("a").spend(4_000_000).hook();
    assert_eq!(lab.one(hook.trim_end_matches(" claude"))["continue"], false);
}

#[test]
fn a_hook_that_fails_lets_the_tool_run_and_quotes_no_input() {
    let lab = Lab::new();
    let without_home = format!("unset HOME; {}", lab.session("a").hook());
    for broken in ["echo CANARY-CONTENT | cuer hook", &without_home] {
        let ran = lab.fails(0, broken, "let the tool call through");
        assert_eq!(ran.stdout, "");
        assert!(!ran.stderr.contains("CANARY"));
    }
}
