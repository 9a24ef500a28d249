//! Budgets, limits, signals and crashes: what happens while nobody watches.

use rustix::process::Signal;
use serde_json::json;

use crate::runner::{BRANCH, landed, meeting, outcomes, staffed};
use crate::support::{Lab, column, dice, eventually, independent, is_alive, plan_of};

/// $0.10 each.
pub const REQUEST: &str =
    r#"echo '{"model":"claude-haiku-4-5","input":100000}' >> $CUER_USAGE_FILE"#;
/// Leaves a tool that has neither the agent's process group nor a parent.
const LINGER: &str =
    "(perl -e 'setpgrp; exec qw(sleep 300)' & echo $! > ~/tool); echo $$ > ~/pid; sleep 300";

#[test]
fn the_task_that_crosses_its_budget_is_stopped_with_its_tools_and_others_go_on() {
    let agent = format!(
        "touch $CUER_TASK; {REQUEST}; [ $CUER_TASK = T1 ] || exit 0; (sleep 0.2; while {REQUEST}; do sleep 0.05; done) & {LINGER}"
    );
    for (flag, complaint) in [
        ("--task-tokens 500k", "of 500k tokens"),
        ("--task-usd 0.5", "of $0.50"),
        ("--timeout 1s", "timeout of 1s"),
    ] {
        let lab = staffed(&plan_of(&[&[], &[1], &[]]), &agent);
        lab.fails(5, &format!("cuer run --all {flag}"), complaint);
        assert_eq!(
            (&*lab.statuses(), &*landed(&lab)),
            ("failed blocked done", "README T3")
        );
        assert!(!is_alive(lab.pid_in("pid")) && !is_alive(lab.pid_in("tool")));
        assert_eq!(
            column(
                &lab.records("cuer events | grep '\"event\":\"session'"),
                "event"
            ),
            "session.stopping session.stopped"
        );
        let spent = lab.fresh();
        lab.fails(
            5,
            &format!("cuer update-task T1 --status ready && cuer run {flag}"),
            complaint,
        );
        assert_eq!(lab.fresh(), spent);
    }
}

#[test]
fn a_budget_is_summed_over_attempts_and_runs() {
    let lab = staffed(&independent(1), &format!("{REQUEST}; false"));
    lab.exits(1, "cuer run --task-tokens 450k");
    lab.exits(
        5,
        "cuer update-task T1 --status ready && cuer run --task-tokens 450k",
    );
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
        assert!(lab.statuses().ends_with(" ready ready") && lab.fresh() == 200_000);
    }
}

#[test]
fn a_command_that_wraps_an_agent_is_charged_by_its_directory() {
    let lab = Lab::new();
    let mut row = lab.session("template").input(7);
    (row["cwd"], row["sessionId"], row["message"]["id"]) =
        (json!("$PWD"), json!("$CUER_TASK"), json!("$CUER_TASK"));
    let lab = staffed(
        &independent(3),
        &format!(
            "touch $CUER_TASK; cat > ~/.claude/projects/app/$CUER_TASK.jsonl << END\n{row}\nEND"
        ),
    );
    lab.session("bystander").spend(1);
    lab.ok("cuer run --all --jobs 2");
    let usage = lab.records("cuer usage --by task");
    assert_eq!(
        (column(&usage, "key"), column(&usage, "fresh")),
        ("(none) T1 T2 T3".into(), "1 7 7 7".into())
    );
}

fn with_claude(script: &str) -> Lab {
    let lab = Lab::with_plan(&independent(2));
    lab.program("claude", &format!(r#"say() {{ echo '{{"type":"result","subtype":"success","modelUsage":{{"m":{{"inputTokens":9}}}},'"$1}}"; }}; echo $CUER_TASK >> ~/calls; {script}"#));
    lab.ok("cuer add-account --provider claude-code --name main");
    lab.ok("cuer add-account --provider command --name spare --command 'touch spare-$CUER_TASK'");
    lab
}

#[test]
fn a_usage_limit_is_waited_out_or_left_for_a_named_fallback_and_costs_no_attempt() {
    let limited = |seconds| {
        format!(
            r#"if mkdir ~/limited; then say '"is_error":true,"result":"Claude AI usage limit reached|'$(($(date +%s) + {seconds}))'"'; exit 1; fi
            touch $CUER_TASK; say '"is_error":false'"#
        )
    };
    let lab = with_claude(&limited(1));
    lab.fails(0, "cuer run --all --attempts 1", "rests until");
    assert_eq!(
        (outcomes(&lab, "T1"), landed(&lab)),
        ("usage_limit done".into(), "README T1 T2".into())
    );

    let lab = with_claude(&limited(3600));
    lab.ok("cuer run --all --attempts 1 --fallback spare");
    assert_eq!(landed(&lab), "README spare-T1 spare-T2");
}

#[test]
fn a_lasting_refusal_or_a_broken_agent_ends_the_run_soon_and_fails_no_task() {
    for (script, calls, complaint) in [
        (
            r#"say '"is_error":true,"api_error_status":400,"result":"Credit balance is too low"'"#,
            "T1\n",
            "Credit balance",
        ),
        (
            "echo unknown option >&2; exit 2",
            "T1\nT1\nT1\n",
            "failed at launch: it ended with exit status: 2: unknown option",
        ),
    ] {
        let lab = with_claude(script);
        lab.fails(1, "cuer run --all", complaint);
        assert_eq!(
            (&*lab.statuses(), &*lab.read("calls"), &*landed(&lab)),
            ("ready ready", calls, "README")
        );
        lab.fails(
            1,
            "rm ~/bin/claude; PATH=~/bin cuer run --all",
            "`claude` is not on the PATH",
        );
    }
}

#[test]
fn a_refused_permission_is_reported_as_such() {
    let lab = with_claude(r#"say '"is_error":false,"permission_denials":[{"tool_name":"Bash"}]'"#);
    let failed = lab
        .exits(1, "cuer run --attempts 1")
        .of_type("task")
        .pop()
        .unwrap();
    assert!(
        failed["reason"]
            .as_str()
            .unwrap()
            .contains("permission was refused for Bash")
    );
    assert_eq!(outcomes(&lab, "T1"), "permission_refused");
}

#[test]
fn a_signal_ends_the_agents_and_puts_their_tasks_back() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let lab = staffed(&independent(3), &format!("{}; {LINGER}", meeting(2)));
        let mut run = lab.spawn("exec cuer run --all --jobs 2 --notify-command 'cat > ~/told'");
        let (agent, tool) = (lab.pid_in("pid"), lab.pid_in("tool"));
        run.signal(signal);
        assert_eq!(
            (run.finish().code, &*lab.statuses()),
            (1, "ready ready ready")
        );
        assert!(!is_alive(agent) && !is_alive(tool) && lab.read("told").contains("run.finished"));
        assert_eq!(lab.text("git worktree list | wc -l").trim(), "1");
    }
}

#[test]
fn under_nohup_a_hangup_changes_nothing_and_a_slow_agent_keeps_its_task() {
    let lab = staffed(
        &independent(1),
        "echo $$ > ~/pid; until [ -e ~/go ]; do sleep 0.02; done; touch made",
    );
    let mut run = lab.spawn("exec nohup cuer run --all");
    lab.pid_in("pid");
    run.signal(Signal::HUP);
    lab.exits(4, "cuer watch --once && cuer run");
    lab.write("go", "");
    assert_eq!((run.finish().code, &*outcomes(&lab, "T1")), (0, "done"));
}

#[test]
fn a_task_that_is_taken_back_loses_its_agent_and_its_work_never_lands() {
    let lab = staffed(&independent(1), &format!("touch made; {LINGER}"));
    let mut run = lab.spawn("exec cuer run --all");
    let agent = lab.pid_in("pid");
    lab.ok("cuer update-task T1 --status failed --reason 'Not this way.'");
    assert_eq!(
        (run.finish().code, &*landed(&lab), is_alive(agent)),
        (1, "README", false)
    );
    assert_eq!(lab.one("cuer tasks")["reason"], "Not this way.");
}

#[test]
fn watch_keeps_the_budget_of_a_suspended_run_and_stop_ends_an_attempt() {
    let lab = staffed(
        &independent(2),
        &format!(
            "{REQUEST}; echo $$ > ~/$CUER_TASK; until [ -e ~/go ]; do sleep 0.02; done; rm ~/go; {REQUEST}; echo $$ > ~/spent; sleep 300"
        ),
    );
    let mut run = lab.spawn("exec cuer run --all --task-tokens 150k");
    eventually("the request", || lab.fresh() > 0);
    let agent = lab.pid_in("T1");
    lab.ok("sleep 0.3");
    run.signal(Signal::STOP);
    lab.write("go", "");
    lab.pid_in("spent");
    assert!(lab.one("cuer watch --once")["event"] == "session.stopped" && !is_alive(agent));
    run.signal(Signal::CONT);
    eventually("the next request", || lab.fresh() == 300_000);
    assert_eq!(lab.one("cuer stop cuer:2")["evidence"], "started_by_cuer");
    assert_eq!(
        (
            run.finish().code,
            &*outcomes(&lab, "T1"),
            &*outcomes(&lab, "T2")
        ),
        (5, "over_budget", "stopped")
    );
}

#[test]
fn after_a_kill_the_next_run_or_watch_ends_the_survivors() {
    for first in ["true", "cuer watch --once | grep session.stopped"] {
        let agent = format!(
            "[ $CUER_ATTEMPT = 1 ] && {{ {REQUEST}; {LINGER}; }}; cat /proc/{{$(< ~/pid),$(< ~/tool)}}/stat | grep -v ') Z ' || touch made"
        );
        let lab = staffed(&independent(1), &agent);
        let mut run = lab.spawn("exec cuer run");
        let agent = lab.pid_in("pid");
        run.signal(Signal::KILL);
        assert!(run.finish().code == -1 && is_alive(agent));
        lab.ok(&format!("{first} && cuer run --attempts 1"));
        assert_eq!(
            (&*outcomes(&lab, "T1"), lab.fresh()),
            ("interrupted done", 100_000)
        );
    }
}

/// Every step from the claim to the merge is a program that cuer runs. Each in turn kills cuer, before or after
/// it does its own work.
#[test]
fn killed_at_any_step_the_next_run_lands_each_task_exactly_once() {
    let kill_at = |step: usize, jobs: usize, is_late: bool| {
        let lab = staffed(
            &plan_of(&[&[], &[], &[1, 2]]),
            "step true; echo $CUER_TASK >> $CUER_TASK",
        );
        let kill = "kill -9 $(cat ~/cuer.pid)";
        let act = if is_late {
            format!(r#""$@"; {kill}"#)
        } else {
            format!(r#"{kill}; "$@""#)
        };
        lab.program("step", &format!(r#"echo >> ~/steps; if [ $(wc -l < ~/steps) -ge {step} ] && mkdir ~/struck 2> /dev/null; then {act}; else exec "$@"; fi"#));
        lab.program("git", r#"exec step /usr/bin/git "$@""#);
        lab.write("steps", "");
        let run = format!(
            "cuer run --all --jobs {jobs} --attempts 1 --setup 'step true' --verify 'step true'"
        );
        let was_killed = lab.run(&format!("echo $$ > ~/cuer.pid; exec {run}")).code != 0;
        lab.ok(&format!("mkdir -p ~/struck; {run}"));
        let work = lab.text(&format!("git log --format=%s {BRANCH} | cut -d: -f1 | sort | xargs; git grep -h T {BRANCH} | xargs; git worktree list | wc -l"));
        assert_eq!(
            work.replace("\n       ", "\n"),
            "T1 T2 T3 start\nT1 T2 T3\n1",
            "step {step}, {jobs} jobs, late: {is_late}"
        );
        was_killed
    };
    std::thread::scope(|threads| {
        for jobs in [1, 2] {
            threads.spawn(move || {
                let mut throw = dice(jobs as u64);
                assert!(
                    (1..)
                        .take_while(|step| kill_at(*step, jobs, throw(2) == 0))
                        .count()
                        > 30
                );
            });
        }
    });
}
