//! Budgets, limits, signals and crashes: what happens while nobody watches.

use rustix::process::Signal;
use serde_json::json;

use crate::runner::{BRANCH, checkouts, commits, landed, meeting, outcomes, staffed};
use crate::support::{Lab, column, dice, eventually, independent, is_alive, plan_of};

/// Reports a request of 100,000 tokens, which costs $0.10.
pub const REQUEST: &str =
    r#"echo '{"model":"claude-haiku-4-5","input":100000}' >> $CUER_USAGE_FILE"#;
/// Leaves a tool that has neither the agent's process group nor a parent.
const LINGER: &str =
    "(perl -e 'setpgrp; exec qw(sleep 300)' & echo $! > ~/tool); echo $$ > ~/pid; sleep 300";
const WAIT_FOR_GO: &str = "until [ -e ~/go ]; do sleep 0.02; done";

#[test]
fn the_task_that_crosses_its_budget_is_stopped_with_its_tools_and_others_go_on() {
    let agent = format!(
        "touch $CUER_TASK
         {REQUEST}
         [ $CUER_TASK = T1 ] || exit 0
         (sleep 0.2; while {REQUEST}; do sleep 0.05; done) &
         {LINGER}"
    );
    for (flag, complaint) in [
        ("--task-tokens 500k", "of 500k tokens"),
        ("--task-usd 0.5", "of $0.50"),
        ("--timeout 1s", "timeout of 1s"),
    ] {
        let lab = staffed(&plan_of(&[&[], &[1], &[]]), &agent);
        lab.fails(5, &format!("cuer run --all {flag}"), complaint);
        assert_eq!(lab.statuses(), "failed blocked done");
        assert_eq!(landed(&lab), "README T3");
        assert!(!is_alive(lab.pid_in("pid")));
        assert!(!is_alive(lab.pid_in("tool")));
        let events = lab.records(r#"cuer events | grep '"event":"session'"#);
        assert_eq!(column(&events, "event"), "session.stopping session.stopped");

        // To queue it again gives it no new budget.
        let spent = lab.fresh();
        lab.ok("cuer update-task T1 --status ready");
        lab.fails(5, &format!("cuer run {flag}"), complaint);
        assert_eq!(lab.fresh(), spent);
    }
}

#[test]
fn a_budget_is_summed_over_attempts_and_runs() {
    let lab = staffed(&independent(1), &format!("{REQUEST}; false"));
    lab.exits(1, "cuer run --task-tokens 450k");
    lab.ok("cuer update-task T1 --status ready");
    lab.exits(5, "cuer run --task-tokens 450k");
    assert_eq!(
        outcomes(&lab, "T1"),
        "agent_failed agent_failed agent_failed agent_failed over_budget"
    );
    assert_eq!(lab.one("cuer usage --by task,account")["key"], "T1,main");
}

#[test]
fn no_task_starts_once_the_plan_or_the_account_has_spent_its_share() {
    for command in [
        "cuer run --all --plan-usd 0.15",
        "cuer update-account main --daily-usd 0.15 && cuer run --all",
    ] {
        let lab = staffed(&independent(4), &format!("touch $CUER_TASK; {REQUEST}"));
        lab.fails(5, command, "of $0.15");
        lab.exits(5, command);
        assert!(lab.statuses().ends_with(" ready ready"));
        assert_eq!(lab.fresh(), 200_000);
    }
}

#[test]
fn a_command_that_wraps_an_agent_is_charged_by_its_directory() {
    let mut row = Lab::new().session("template").input(7);
    row["cwd"] = json!("$PWD");
    row["sessionId"] = json!("$CUER_TASK");
    row["message"]["id"] = json!("$CUER_TASK");
    let log = "~/.claude/projects/app/$CUER_TASK.jsonl";
    let agent = format!("touch $CUER_TASK; cat > {log} << END\n{row}\nEND");
    let lab = staffed(&independent(3), &agent);
    lab.session("bystander").spend(1);
    lab.ok("cuer run --all --jobs 2");
    let usage = lab.records("cuer usage --by task");
    assert_eq!(column(&usage, "key"), "(none) T1 T2 T3");
    assert_eq!(column(&usage, "fresh"), "1 7 7 7");
}

/// Notes each call, and defines `say`, which prints Claude Code's last line with more fields.
const CLAUDE_PRELUDE: &str = r#"
    say() {
        echo '{"type":"result","subtype":"success","modelUsage":{"m":{"inputTokens":9}},'"$1}"
    }
    echo $CUER_TASK >> ~/calls"#;

/// Two tasks, an account whose `claude` is that script, and the account `spare`, which works.
fn with_claude(script: &str) -> Lab {
    let lab = Lab::with_plan(&independent(2));
    lab.program("claude", &format!("{CLAUDE_PRELUDE}\n{script}"));
    lab.ok("cuer add-account --provider claude-code --name main");
    lab.ok("cuer add-account --provider command --name spare --command 'touch spare-$CUER_TASK'");
    lab
}

/// The first call meets a usage limit that resets in that many seconds.
fn with_a_usage_limit(seconds: u32) -> Lab {
    with_claude(&format!(
        r#"if mkdir ~/limited; then
               resets=$(($(date +%s) + {seconds}))
               say '"is_error":true,"result":"Claude AI usage limit reached|'$resets'"'
               exit 1
           fi
           touch $CUER_TASK
           say '"is_error":false'"#
    ))
}

#[test]
fn a_usage_limit_is_waited_out_and_costs_no_attempt() {
    let lab = with_a_usage_limit(1);
    lab.fails(0, "cuer run --all --attempts 1", "rests until");
    assert_eq!(outcomes(&lab, "T1"), "usage_limit done");
    assert_eq!(landed(&lab), "README T1 T2");
}

#[test]
fn a_usage_limit_is_left_for_a_named_fallback() {
    let lab = with_a_usage_limit(3600);
    lab.ok("cuer run --all --attempts 1 --fallback spare");
    assert_eq!(landed(&lab), "README spare-T1 spare-T2");
}

#[test]
fn a_lasting_refusal_ends_the_run_at_once_and_fails_no_task() {
    let lab = with_claude(
        r#"say '"is_error":true,"api_error_status":400,"result":"Credit balance is too low"'"#,
    );
    lab.fails(1, "cuer run --all", "Credit balance");
    assert_eq!(lab.statuses(), "ready ready");
    assert_eq!(lab.read("calls"), "T1\n");
    assert_eq!(landed(&lab), "README");
}

#[test]
fn a_broken_agent_ends_the_run_soon_and_fails_no_task() {
    let lab = with_claude("echo unknown option >&2; exit 2");
    let complaint = "failed at launch: it ended with exit status: 2: unknown option";
    lab.fails(1, "cuer run --all", complaint);
    assert_eq!(lab.statuses(), "ready ready");
    assert_eq!(lab.read("calls"), "T1\nT1\nT1\n");
    assert_eq!(landed(&lab), "README");
}

#[test]
fn an_agent_that_is_not_installed_is_named() {
    let lab = with_claude("");
    lab.ok("rm ~/bin/claude");
    insta::assert_snapshot!(lab.transcript("PATH=~/bin cuer run --all"), @r"
    $ PATH=~/bin cuer run --all
    error: `claude` is not on the PATH
    hint: install Claude Code, or choose another --account
    [exit 1]
    ");
}

#[test]
fn a_refused_permission_is_reported_as_such() {
    let lab = with_claude(r#"say '"is_error":false,"permission_denials":[{"tool_name":"Bash"}]'"#);
    let tasks = lab.exits(1, "cuer run --attempts 1").of_type("task");
    let reason = tasks.last().unwrap()["reason"].as_str().unwrap();
    assert!(
        reason.contains("permission was refused for Bash"),
        "{reason}"
    );
    assert_eq!(outcomes(&lab, "T1"), "permission_refused");
}

#[test]
fn a_signal_ends_the_agents_and_puts_their_tasks_back() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let lab = staffed(&independent(3), &format!("{}; {LINGER}", meeting(2)));
        let mut run = lab.spawn("exec cuer run --all --jobs 2 --notify-command 'cat > ~/told'");
        let agent = lab.pid_in("pid");
        let tool = lab.pid_in("tool");
        run.signal(signal);
        assert_eq!(run.finish().code, 1);
        assert_eq!(lab.statuses(), "ready ready ready");
        assert!(!is_alive(agent));
        assert!(!is_alive(tool));
        assert!(lab.read("told").contains("run.finished"));
        assert_eq!(checkouts(&lab), 1);
    }
}

#[test]
fn under_nohup_a_hangup_changes_nothing_and_a_slow_agent_keeps_its_task() {
    let agent = format!("echo $$ > ~/pid; {WAIT_FOR_GO}; touch made");
    let lab = staffed(&independent(1), &agent);
    let mut run = lab.spawn("exec nohup cuer run --all");
    lab.pid_in("pid");
    run.signal(Signal::HUP);
    lab.exits(4, "cuer watch --once && cuer run");
    lab.write("go", "");
    assert_eq!(run.finish().code, 0);
    assert_eq!(outcomes(&lab, "T1"), "done");
}

#[test]
fn a_task_that_is_taken_back_loses_its_agent_and_its_work_never_lands() {
    let lab = staffed(&independent(1), &format!("touch made; {LINGER}"));
    let mut run = lab.spawn("exec cuer run --all");
    let agent = lab.pid_in("pid");
    lab.ok("cuer update-task T1 --status failed --reason 'Not this way.'");
    assert_eq!(run.finish().code, 1);
    assert!(!is_alive(agent));
    assert_eq!(landed(&lab), "README");
    assert_eq!(lab.one("cuer tasks")["reason"], "Not this way.");
}

#[test]
fn watch_keeps_the_budget_of_a_suspended_run_and_stop_ends_an_attempt() {
    let agent = format!(
        "{REQUEST}
         echo $$ > ~/$CUER_TASK
         {WAIT_FOR_GO}
         rm ~/go
         {REQUEST}
         echo $$ > ~/spent
         sleep 300"
    );
    let lab = staffed(&independent(2), &agent);
    let mut run = lab.spawn("exec cuer run --all --task-tokens 150k");
    eventually("the request", || lab.fresh() > 0);
    let agent = lab.pid_in("T1");
    // So that the run is not suspended in the middle of storing that request.
    lab.ok("sleep 0.3");
    run.signal(Signal::STOP);
    lab.write("go", "");
    lab.pid_in("spent");
    assert_eq!(lab.one("cuer watch --once")["event"], "session.stopped");
    assert!(!is_alive(agent));

    run.signal(Signal::CONT);
    eventually("the next request", || lab.fresh() == 300_000);
    assert_eq!(lab.one("cuer stop cuer:2")["evidence"], "started_by_cuer");
    assert_eq!(run.finish().code, 5);
    assert_eq!(outcomes(&lab, "T1"), "over_budget");
    assert_eq!(outcomes(&lab, "T2"), "stopped");
}

#[test]
fn after_a_kill_the_next_run_or_watch_ends_the_survivors() {
    // The second attempt does its work only if the first one's processes are gone.
    let agent = format!(
        "[ $CUER_ATTEMPT = 1 ] && {{ {REQUEST}; {LINGER}; }}
         cat /proc/{{$(< ~/pid),$(< ~/tool)}}/stat | grep -v ') Z ' || touch made"
    );
    for first in ["true", "cuer watch --once | grep session.stopped"] {
        let lab = staffed(&independent(1), &agent);
        let mut run = lab.spawn("exec cuer run");
        let survivor = lab.pid_in("pid");
        run.signal(Signal::KILL);
        assert_eq!(run.finish().code, -1);
        assert!(is_alive(survivor));
        lab.ok(&format!("{first} && cuer run --attempts 1"));
        assert_eq!(outcomes(&lab, "T1"), "interrupted done");
        assert_eq!(lab.fresh(), 100_000);
    }
}

/// Runs a plan in which the `step`th program that cuer starts kills it, after doing its own work
/// if `is_late`, and then runs the plan again. Returns false if there were not that many steps.
fn kill_at(step: usize, jobs: usize, is_late: bool) -> bool {
    let agent = "step true; echo $CUER_TASK >> $CUER_TASK";
    let lab = staffed(&plan_of(&[&[], &[], &[1, 2]]), agent);
    let kill = "kill -9 $(cat ~/cuer.pid)";
    let strike = if is_late {
        format!(r#""$@"; {kill}"#)
    } else {
        format!(r#"{kill}; "$@""#)
    };
    let script = format!(
        r#"echo >> ~/steps
           if [ $(wc -l < ~/steps) -ge {step} ] && mkdir ~/struck 2> /dev/null
           then {strike}
           else exec "$@"
           fi"#
    );
    lab.program("step", &script);
    lab.program("git", r#"exec step /usr/bin/git "$@""#);
    lab.write("steps", "");

    let scripts = "--setup 'step true' --verify 'step true'";
    let run = format!("cuer run --all --jobs {jobs} --attempts 1 {scripts}");
    let first = lab.run(&format!("echo $$ > ~/cuer.pid; exec {run}"));
    lab.ok(&format!("mkdir -p ~/struck; {run}"));

    let case = format!("step {step}, {jobs} jobs, late: {is_late}");
    assert_eq!(commits(&lab), "T1 T2 T3 start", "{case}");
    let lines = lab.text(&format!("git grep -h T {BRANCH} | xargs"));
    assert_eq!(lines, "T1 T2 T3", "{case}");
    assert_eq!(checkouts(&lab), 1, "{case}");
    first.code != 0
}

/// Every step from the claim to the landing is a program that cuer runs. Each in turn kills it.
#[test]
fn killed_at_any_step_the_next_run_lands_each_task_exactly_once() {
    std::thread::scope(|threads| {
        for jobs in [1, 2] {
            threads.spawn(move || {
                let mut throw = dice(jobs as u64);
                let mut kills = 0;
                while kill_at(kills + 1, jobs, throw(2) == 0) {
                    kills += 1;
                }
                assert!(kills > 30, "only {kills} steps");
            });
        }
    });
}
