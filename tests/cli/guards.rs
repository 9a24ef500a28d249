//! A guard works with what it has, and says what it lacks.
#![cfg(target_os = "linux")]

use rustix::process::Signal;

use crate::support::{Lab, column, eventually};
use crate::watchdog::{ENFORCE, agent, events};

const STORE: &str = ".cuer/meter.db";
/// Makes the store refuse new rows, also in a copy. `tests/full-disk` fills a real disk.
const REFUSE_WRITES: &str = "
    CREATE TRIGGER no_logs BEFORE INSERT ON log BEGIN SELECT raise(ABORT, 'no room'); END;
    CREATE TRIGGER no_events BEFORE INSERT ON event BEGIN SELECT raise(ABORT, 'no room'); END;";

fn enforcing() -> Lab {
    let lab = Lab::new();
    lab.ok(
        "cuer config set --mode enforce --kill-turn-tokens 2M --notify-command 'cat >> ~/alerts'",
    );
    lab.ok("cuer config set --desktop-notifications false");
    lab
}

fn degraded(lab: &Lab) -> Vec<serde_json::Value> {
    lab.records("touch ~/alerts; grep guard.degraded ~/alerts; true")
}

#[test]
fn with_a_broken_configuration_the_last_good_settings_halt_and_the_user_is_told_once() {
    for broken in [
        r#"{"mode": "watch", "kill_turn_token": "9M"}"#,
        "{",
        "",
        r#"{"roots": {"clod": []}}"#,
    ] {
        let lab = enforcing();
        let session = lab.session("a");
        session.spend(2_500_000);
        lab.write(".cuer/config.json", broken);

        assert_eq!(lab.one(&session.hook())["continue"], false, "{broken}");
        assert_eq!(lab.one(&session.hook())["continue"], false);
        let (mut runaway, _) = agent(lab.session("b").spend(2_500_000), "");
        lab.ok("cuer watch --once --grace 0s && cuer status && cuer scan");
        assert!(!runaway.is_running());
        assert_eq!(degraded(&lab).len(), 1, "{broken}");
    }
}

#[test]
fn a_configuration_that_was_never_good_gives_the_settings_that_are() {
    let lab = Lab::new();
    lab.write(
        ".cuer/config.json",
        r#"{"mode": "enforce", "kill_turn_tokens": 500, "colour": true}"#,
    );
    assert_eq!(
        lab.one(&lab.session("a").spend(600).hook())["continue"],
        false
    );
}

#[test]
fn a_configuration_that_is_mended_and_broken_again_is_a_new_alert() {
    let lab = enforcing();
    lab.ok("cp ~/.cuer/config.json ~/good");
    for _ in 0..2 {
        lab.ok("echo '{' > ~/.cuer/config.json && cuer watch --once");
        lab.ok("cp ~/good ~/.cuer/config.json && cuer watch --once");
    }
    assert_eq!(degraded(&lab).len(), 2);
}

#[test]
fn with_the_store_locked_the_hook_halts_and_an_ack_lets_go() {
    let lab = enforcing();
    let session = lab.session("a");
    let holder = lab.lock(STORE);

    assert_eq!(lab.text(&session.spend(100).hook()), "");
    assert_eq!(lab.one(&session.spend(2_500_000).hook())["continue"], false);
    lab.fails(
        0,
        "cuer status",
        &format!("is held by process {}", std::process::id()),
    );
    lab.ok("cuer ack a");
    assert_eq!(lab.text(&session.hook()), "");

    drop(holder);
    assert_eq!(
        events(&lab, "cuer events | grep -v policy"),
        "stopped acked"
    );
    assert_eq!(lab.text(&session.hook()), "");
    assert_eq!(lab.fresh(), 2_500_100);
}

#[test]
fn grace_passes_between_processes_that_cannot_write_and_the_ledger_catches_up() {
    let lab = enforcing();
    lab.sql(STORE, REFUSE_WRITES);
    let (mut runaway, _) = agent(lab.session("a").spend(2_500_000), "");

    assert_eq!(
        events(&lab, "cuer watch --once --grace 1h"),
        "warned stop_pending guard.degraded"
    );
    assert_eq!(events(&lab, "cuer watch --once --grace 1h"), "");
    assert_eq!(
        events(&lab, "sleep 0.2; cuer watch --once --grace 200ms"),
        "stopped"
    );
    assert!(!runaway.is_running());
    let (mut other, _) = agent(lab.session("b").spend(5), "");
    assert_eq!(events(&lab, "cuer stop claude:b"), "stopped");
    assert!(!other.is_running());

    lab.sql(STORE, "DROP TRIGGER no_logs; DROP TRIGGER no_events");
    let ledger = "cuer events | grep -v policy";
    assert_eq!(
        events(&lab, ledger),
        "warned stop_pending guard.degraded stopping stopped stopping stopped"
    );
    assert_eq!(events(&lab, ENFORCE), "");
    assert_eq!(lab.fresh(), 2_500_005);
}

#[test]
fn with_the_store_destroyed_runaways_are_stopped_from_the_logs_alone() {
    let lab = enforcing();
    lab.write(STORE, "x".repeat(9000));
    assert_eq!(
        lab.one(&lab.session("a").spend(2_500_000).hook())["continue"],
        false
    );
    let (mut runaway, _) = agent(lab.session("b").spend(2_500_000), "");
    lab.ok(ENFORCE);
    assert!(!runaway.is_running());
    assert_eq!(degraded(&lab).len(), 1);
    assert_eq!(lab.read(STORE), "x".repeat(9000));
}

#[test]
fn a_damaged_row_leaves_every_session_guarded_and_every_ack_in_force() {
    for damage in [
        "UPDATE bundle SET requests = x'ff' WHERE id = 1",
        "REPLACE INTO memory VALUES ('claude:acked', 'not JSON'), ('machine', '[')",
        "INSERT INTO ward VALUES (7, '{}', NULL)",
        "INSERT INTO host VALUES ('not JSON', 'claude:wild')",
    ] {
        let lab = enforcing();
        let (mut acked, _) = agent(lab.session("acked").spend(2_500_000), "");
        lab.ok("cuer ack acked");
        lab.sql(STORE, damage);
        let (mut runaway, _) = agent(lab.session("wild").spend(2_500_000), "");
        lab.ok(ENFORCE);
        assert!(!runaway.is_running(), "{damage}");
        assert!(acked.is_running(), "{damage}");
    }
}

#[test]
fn a_suspended_cuer_holds_up_no_guard_and_no_view() {
    let lab = enforcing();
    let hold = r#"mkdir -p ~/.cuer/locks; cd ~/.cuer/locks; exec perl -e '
        for (qw(watch recent history)) { open $file{$_}, ">>", $_; flock $file{$_}, 2 }
        open $pid, ">", "$ENV{HOME}/holder"; print $pid "$$\n"; close $pid; sleep 90'"#;
    let mut holder = lab.spawn(hold);
    lab.pid_in("holder");
    holder.signal(Signal::STOP);
    let (mut runaway, _) = agent(lab.session("a").spend(2_500_000), "");
    assert_eq!(
        lab.ok("cuer status").of_type("status")[0]["today_tokens"],
        2_500_000
    );
    lab.ok(ENFORCE);
    assert!(!runaway.is_running());
}

#[test]
fn a_command_that_must_write_says_what_it_waits_for() {
    let lab = enforcing();
    lab.session("a").spend(5);
    let holder = lab.lock(STORE);
    let mut usage = lab.spawn("exec cuer usage --by total 2> ~/said");
    eventually("the note", || {
        lab.read("said").contains(&format!(
            "meter.db, which is held by process {}",
            std::process::id()
        ))
    });
    drop(holder);
    assert_eq!(usage.finish().records()[0]["fresh"], 5);
}

#[test]
fn watch_takes_up_a_store_that_is_restored_under_it() {
    let lab = enforcing();
    let session = lab.session("a");
    let (mut acked, _) = agent(session.spend(1_500_000), "");
    lab.ok("cp -a ~/.cuer ~/backup");
    let watch = lab.spawn("exec cuer watch --grace 0s");
    eventually("the warning", || watch.stdout().contains("warned"));

    lab.ok("mv ~/.cuer ~/old && mv -T ~/backup ~/.cuer && cuer ack a");
    session.spend(1_000_000);
    let (mut runaway, _) = agent(lab.session("b").spend(2_500_000), "");
    eventually("the stop", || {
        lab.text("cuer events").contains("session.stopped")
    });
    assert!(acked.is_running() && !runaway.is_running());
}

#[test]
fn a_hook_that_cannot_answer_is_one_alert() {
    let lab = enforcing();
    lab.ok("echo '[]' | cuer hook claude; echo '[]' | cuer hook claude");
    assert_eq!(column(&degraded(&lab), "subject"), "hook");
}

#[test]
fn a_hook_for_a_log_that_cuer_does_not_look_at_is_an_alert() {
    let lab = enforcing();
    let mut session = lab.session("a");
    lab.ok("mv ~/.claude ~/elsewhere");
    session.file = "elsewhere/projects/app/a.jsonl".into();
    assert_eq!(lab.text(&session.spend(2_500_000).hook()), "");
    assert_eq!(column(&degraded(&lab), "subject"), "claude logs");
}

#[test]
fn a_change_to_a_configuration_that_was_emptied_keeps_its_last_good_settings() {
    let lab = enforcing();
    lab.ok(": > ~/.cuer/config.json && cuer config set --grace 5s");
    assert_eq!(
        lab.one(r#"cuer config | grep '"mode"'"#)["value"],
        "enforce"
    );
}
