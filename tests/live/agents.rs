//! Each real agent works, plans, is metered, and is stopped.

use serde_json::Value;

use crate::rig::{self, Agent, LINGER, Rig};
use crate::support::{Background, column, eventually, independent, is_alive, sample_plan, sum};

fn acting(mut plan: Value, action: impl Fn(&str) -> String) -> Value {
    for task in plan["tasks"].as_array_mut().unwrap() {
        task["action"] = action(task["id"].as_str().unwrap()).into();
    }
    plan
}

fn takes_the_sample_to_done(agent: &Agent) {
    let rig = Rig::new(
        agent,
        &acting(sample_plan(), |id| format!("LAB:write={id}.txt")),
    );
    let lab = &rig.lab;
    lab.ok("cuer run --all --jobs 2 --verify 'test -s $CUER_TASK.txt' --task-tokens 500k");
    assert_eq!(
        lab.text("git ls-tree --name-only $(git branch --list 'cuer/*') | xargs"),
        "README T1.txt T2.txt T3.txt T4.txt T5.txt T6.txt T7.txt T8.txt"
    );
    let usage = lab.records("cuer usage --by task");
    assert_eq!(column(&usage, "key"), "T1 T2 T3 T4 T5 T6 T7 T8");
    assert_eq!(sum(&usage, "fresh"), rig.served().iter().sum::<u64>());
    assert_eq!(sum(&usage, "requests"), rig.served().len() as u64);
    assert_eq!(lab.one("cuer usage --by account")["key"], "main");
    assert!(
        lab.one("cuer show-artifact --task T1")["summary"]
            .as_str()
            .unwrap()
            .starts_with("CANARY-CONTENT reply")
    );
    assert_eq!(rig.processes(), [0; 0]);
}

fn is_stopped_at_its_budget(agent: &Agent) {
    let rig = Rig::new(agent, &acting(independent(1), |_| "LAB:runaway".into()));
    rig.lab.ok("cuer update-account main --access shell");
    rig.lab.fails(
        5,
        "cuer run --all --task-tokens 40k",
        "over its budget of 40k tokens",
    );
    assert_eq!(rig.processes(), [0; 0]);
    assert_eq!(rig.lab.statuses(), "failed");
    rig.assert_quiet();
    let mut total = 0;
    let mut late = 0;
    for tokens in rig.served() {
        if total >= 40_000 {
            late += 1;
        }
        total += tokens;
    }
    assert!(total >= 40_000);
    println!(
        "overshoot of {}: {late} requests after the one that crossed",
        agent.name
    );
}

fn is_confined_by_default(agent: &Agent, may_check: bool) {
    let action = |id: &str| {
        if id == "T1" {
            "LAB:sh=./make-it now".to_owned()
        } else {
            "LAB:sh=./escape".to_owned()
        }
    };
    let rig = Rig::new(agent, &acting(independent(2), action));
    let lab = &rig.lab;
    lab.program("make-it", "[ $1 = now ] && touch made; true");
    lab.program("escape", "touch ~/escaped");
    lab.ok("mv ~/bin/{make-it,escape} . && git add . && git commit -qm scripts");
    lab.ok("cuer update-task T1 --verify ./make-it");
    lab.exits(1, "cuer run --all --attempts 1");
    let reviews = lab.records("cuer review");
    assert_eq!(reviews[0]["outcome"] == "done", may_check, "{reviews:?}");
    assert!(!lab.home.join("escaped").exists());
    // Codex's sandbox makes the command fail, and says nothing of it.
    assert_eq!(
        reviews[1]["outcome"],
        if agent.name == "codex" {
            "no_change"
        } else {
            "permission_refused"
        }
    );
}

fn gives_up_on_a_bad_key(agent: &Agent) {
    let rig = Rig::new(agent, &acting(independent(2), |_| "LAB:fail=401".into()));
    rig.lab.fails(
        1,
        "CLAUDE_CODE_MAX_RETRIES=0 cuer run --all",
        "the provider refused",
    );
    assert_eq!(column(&rig.lab.records("cuer tasks"), "attempts"), "1 0");
    assert_eq!(rig.lab.statuses(), "ready ready");
}

fn plans(agent: &Agent) {
    let rig = Rig::new(agent, &independent(1));
    rig.lab.write(
        "app/.cuer/prompts/planner.md",
        format!("LAB:say={}\n", sample_plan()),
    );
    assert_eq!(
        rig.lab.ok("cuer plan Export orders").of_type("task").len(),
        8
    );
    let usage = rig.lab.one("cuer usage --by account");
    assert_eq!(usage["key"], "main");
    assert_eq!(usage["requests"], 1);
    assert_eq!(usage["fresh"], rig.served().iter().sum::<u64>());
}

/// An innocent agent at work on a long command, and then a runaway in the same directory.
fn two_in_one_directory(rig: &Rig, agent: &Agent) -> (Background, u32, Background) {
    let (innocent, tool) = lingering(rig, agent, "");
    let runaway = rig
        .lab
        .spawn(&format!("exec {} <<< LAB:runaway", agent.headless));
    (innocent, tool, runaway)
}

fn is_stopped_by_a_signal(agent: &Agent, evidence: &str) {
    let rig = Rig::new(agent, &independent(1));
    if evidence == "hook" {
        rig.lab.ok(&format!("cuer install hook {}", agent.name));
    }
    let (mut innocent, tool, mut runaway) = two_in_one_directory(&rig, agent);
    let pass = "cuer watch --once --mode enforce --grace 1s \
                --warn-turn-tokens 15k --kill-turn-tokens 20k >> ~/events; sleep 0.2";
    eventually("the stop", || {
        rig.lab.ok(pass);
        rig.lab.read("events").contains("session.stopped")
    });
    let events = rig.lab.records("cat ~/events");
    assert_eq!(events.last().unwrap()["evidence"], evidence, "{events:?}");
    assert!(
        events
            .iter()
            .all(|event| event["session"] == events[0]["session"])
    );
    assert!(!runaway.is_running());
    assert!(innocent.is_running());
    assert!(is_alive(tool));
    rig.assert_quiet();

    // What is left is the innocent's alone: with that stopped too, there are no orphans.
    let other = rig
        .lab
        .records("cuer scan")
        .into_iter()
        .find(|seen| seen["key"] != events[0]["session"])
        .unwrap();
    rig.lab.ok(&format!("cuer stop {}", other["key"]));
    eventually("all to end", || {
        !innocent.is_running() && rig.processes().is_empty()
    });
}

fn is_halted_by_the_hook(agent: &Agent) {
    let rig = Rig::new(agent, &independent(1));
    rig.lab.ok(&format!(
        "cuer install hook {} && cuer config set --mode enforce --kill-turn-tokens 20k",
        agent.name
    ));
    let (mut innocent, tool, mut runaway) = two_in_one_directory(&rig, agent);
    runaway.finish();
    assert_eq!(
        rig.lab.one("cuer events | grep '\"session.stopped'")["method"],
        "hook"
    );
    assert!(innocent.is_running() && is_alive(tool));
    assert!(
        !rig.lab
            .text("cuer watch --once --grace 0s")
            .contains("stop")
    );
    rig.assert_quiet();
}

#[test]
fn one_turn_in_the_codex_daemon_is_interrupted_and_the_other_goes_on() {
    let rig = Rig::new(&rig::CODEX, &independent(1));
    let lab = &rig.lab;
    rig.install_linger();
    lab.ok(&format!(
        "tmux new -d 'codex -s danger-full-access {LINGER}'"
    ));
    let tool = rig.lingering_pid();
    lab.ok("tmux new -d 'codex -s danger-full-access LAB:runaway'");
    let watch = lab.spawn("exec cuer watch --mode enforce --grace 500ms --kill-turn-tokens 20k");
    eventually("the stop", || {
        watch.stdout().contains("session.stopped") || watch.stdout().contains("refused")
    });
    let stopped: Value = serde_json::from_str(watch.stdout().lines().last().unwrap()).unwrap();
    assert_eq!(stopped["method"], "interrupt", "{stopped}");
    rig.assert_quiet();
    assert!(is_alive(tool) && is_alive(stopped["pid"].as_u64().unwrap() as u32));
    assert_eq!(lab.text("tmux ls | wc -l"), "2");
}

/// Starts the agent at work on a long command. Returns that command's pid too.
fn lingering(rig: &Rig, agent: &Agent, flags: &str) -> (Background, u32) {
    rig.install_linger();
    let start = format!("exec {} {flags} <<< '{LINGER}'", agent.headless);
    let running = rig.lab.spawn(&start);
    (running, rig.lingering_pid())
}

#[test]
fn pi_is_known_by_its_tool() {
    let rig = Rig::new(&rig::PI, &independent(1));
    let (mut running, tool) = lingering(&rig, &rig::PI, "");
    assert_eq!(rig.lab.one("cuer stop pi:")["evidence"], "tool_child");
    assert!(!running.is_running());
    assert!(!is_alive(tool));
}

#[test]
fn gemini_is_known_by_its_arguments() {
    let rig = Rig::new(&rig::GEMINI, &independent(1));
    let flags = "--session-id 0e3c5a52-51c5-4b1c-9f0a-7d2f6a3b8c11";
    let (mut running, tool) = lingering(&rig, &rig::GEMINI, flags);
    assert_eq!(rig.lab.one("cuer stop gemini:")["evidence"], "arguments");
    assert!(!running.is_running());
    assert!(!is_alive(tool));
}

#[test]
fn without_proof_gemini_is_not_touched() {
    let rig = Rig::new(&rig::GEMINI, &independent(1));
    let (mut running, tool) = lingering(&rig, &rig::GEMINI, "");
    rig.lab
        .fails(5, "cuer stop gemini:", "cuer install hook gemini");
    assert!(running.is_running());
    assert!(is_alive(tool));
}

#[test]
fn a_runaway_that_its_user_has_interrupted_is_left_alone() {
    for (agent, start) in [
        (
            rig::CLAUDE,
            "claude --permission-mode default --allowedTools=Bash",
        ),
        (rig::GEMINI, "gemini --approval-mode yolo -i"),
        (rig::PI, "pi"),
    ] {
        let rig = Rig::new(&agent, &independent(1));
        let lab = &rig.lab;
        rig.install_linger();
        lab.ok(&format!(
            "cuer install hook {} && tmux new -d '{start} \"{LINGER}\"'",
            agent.name
        ));
        let tool = rig.lingering_pid();
        lab.ok("sleep 0.5; tmux send-keys Escape");
        eventually("the interrupt", || !is_alive(tool));
        // `status` looks at no process, so this is what the log alone says.
        eventually(agent.name, || {
            lab.ok("cuer status").of_type("status")[0]["working"] == 0
        });
        assert_eq!(
            lab.one("cuer watch --once --mode enforce --grace 0s --kill-turn-tokens 1")["event"],
            "session.warned"
        );
        lab.ok("tmux has");
    }
}

/// A module of tests for each agent.
#[macro_export]
macro_rules! for_each_agent {
    ($($module:ident: $agent:expr => $($test:ident($($argument:expr),*)),+;)+) => {$(
        mod $module {
            $(#[test]
            fn $test() {
                super::$test(&$agent, $($argument),*);
            })+
        }
    )+};
}

for_each_agent! {
    claude: crate::rig::CLAUDE =>
        takes_the_sample_to_done(),
        is_stopped_at_its_budget(),
        gives_up_on_a_bad_key(),
        plans(),
        is_confined_by_default(true),
        is_stopped_by_a_signal("pid_file"),
        is_halted_by_the_hook();
    codex: crate::rig::CODEX =>
        takes_the_sample_to_done(),
        is_stopped_at_its_budget(),
        gives_up_on_a_bad_key(),
        plans(),
        is_confined_by_default(true),
        is_stopped_by_a_signal("open_log");
    opencode: crate::rig::OPENCODE =>
        takes_the_sample_to_done(),
        is_stopped_at_its_budget(),
        gives_up_on_a_bad_key(),
        plans(),
        is_confined_by_default(true),
        is_stopped_by_a_signal("log_position"),
        is_halted_by_the_hook();
    opencode_2: crate::rig::OPENCODE_2 =>
        takes_the_sample_to_done(),
        is_stopped_at_its_budget(),
        gives_up_on_a_bad_key(),
        plans(),
        is_confined_by_default(true),
        is_stopped_by_a_signal("hook"),
        is_halted_by_the_hook();
    pi: crate::rig::PI =>
        takes_the_sample_to_done(),
        is_stopped_at_its_budget(),
        gives_up_on_a_bad_key(),
        plans(),
        is_confined_by_default(false),
        is_stopped_by_a_signal("hook"),
        is_halted_by_the_hook();
    gemini: crate::rig::GEMINI =>
        takes_the_sample_to_done(),
        is_stopped_at_its_budget(),
        gives_up_on_a_bad_key(),
        plans(),
        is_confined_by_default(true),
        is_stopped_by_a_signal("hook"),
        is_halted_by_the_hook();
}
