//! What is particular to OpenCode: one plugin for both majors, and the second's shared service.

use serde_json::Value;

use crate::rig::{self, LINGER, Rig};
use crate::support::{Background, eventually, independent, is_alive};

/// OpenCode 2, with a session that waits on a long command. Returns that command's pid too.
fn with_a_lingering_session(flags: &str) -> (Rig, Background, u32) {
    let rig = Rig::new(&rig::OPENCODE_2, &independent(1));
    rig.install_linger();
    let client = rig.lab.spawn(&format!(
        "exec opencode run {flags} --title lab <<< '{LINGER}'"
    ));
    let tool = rig.lingering_pid();
    (rig, client, tool)
}

fn service_pid(rig: &Rig) -> u32 {
    rig.lab
        .text("jq .pid ~/.local/state/opencode/service.json")
        .parse()
        .unwrap()
}

#[test]
fn one_session_in_the_service_is_interrupted_and_the_other_goes_on() {
    let (rig, mut innocent, tool) = with_a_lingering_session("");
    let mut runaway = rig
        .lab
        .spawn("exec opencode run --title lab <<< 'LAB:spawn=LAB:runaway'");
    let watch = rig
        .lab
        .spawn("exec cuer watch --mode enforce --grace 500ms --kill-turn-tokens 20k");
    eventually("the stop", || {
        watch.stdout().contains("session.stopped") || watch.stdout().contains("refused")
    });
    let stopped: Value = serde_json::from_str(watch.stdout().lines().last().unwrap()).unwrap();
    assert_eq!(stopped["method"], "interrupt", "{stopped}");
    assert_eq!(stopped["evidence"], "service");
    runaway.finish();
    rig.assert_quiet();
    assert!(innocent.is_running() && is_alive(tool) && is_alive(service_pid(&rig)));
}

#[test]
fn a_service_that_cannot_be_asked_is_not_signalled() {
    let (rig, mut client, tool) = with_a_lingering_session("");
    let service = service_pid(&rig);
    rig.lab
        .ok("sed -i 's/\"password\":\"/&wrong/' ~/.local/state/opencode/service.json");
    rig.lab
        .fails(5, "cuer stop opencode:", "cuer install hook opencode");
    assert!(client.is_running() && is_alive(tool) && is_alive(service));
}

#[test]
fn the_service_does_not_resume_a_task_that_cuer_has_stopped() {
    let rig = Rig::new(&rig::OPENCODE_2, &independent(1));
    rig.lab
        .ok("cuer update-task T1 --action LAB:runaway && cuer update-account main --access shell");
    rig.lab.exits(5, "cuer run --in-place --task-tokens 20k");
    rig.lab.ok("opencode run --title lab <<< Hello");
    assert_eq!(
        rig.lab.one("opencode api GET /api/session/active")["data"],
        serde_json::json!({})
    );
    rig.assert_quiet();
}

#[test]
fn a_standalone_run_is_known_by_its_tool() {
    let (rig, mut client, tool) = with_a_lingering_session("--standalone");
    assert_eq!(rig.lab.one("cuer stop opencode:")["evidence"], "tool_child");
    client.finish();
    assert!(!is_alive(tool));
}

#[test]
fn the_hook_halts_a_session_in_the_terminal_and_says_why() {
    for start in ["opencode", "opencode --standalone"] {
        let rig = Rig::new(&rig::OPENCODE_2, &independent(1));
        let lab = &rig.lab;
        lab.ok(
            "cuer install hook opencode && cuer config set --mode enforce --kill-turn-tokens 20k",
        );
        lab.ok(&format!(
            "tmux new -d -x 200 '{start} --prompt LAB:runaway'"
        ));
        eventually("the reason", || {
            lab.text("tmux capture-pane -p").contains("Halted by cuer")
        });
        rig.assert_quiet();
    }
}

#[test]
fn a_prompt_that_the_hook_refuses_makes_no_request() {
    for agent in [rig::OPENCODE, rig::OPENCODE_2] {
        let rig = Rig::new(&agent, &independent(1));
        let lab = &rig.lab;
        lab.program(
            "refuse",
            r#"cat > ~/asked; echo '{"stopReason": "Not now"}'"#,
        );
        let plugin = "$REPOSITORY/src/agents/opencode/plugin.js";
        let plugins = "~/.config/opencode/plugins";
        lab.ok(&format!(
            "mkdir -p {plugins} && sed s/COMMAND/refuse/ {plugin} > {plugins}/cuer.js"
        ));
        // Without a title, it would ask the model for one.
        lab.exits(
            1,
            &format!("{} <<< Hello", agent.headless.replace("--title lab", "")),
        );
        let asked = lab.one("cat ~/asked");
        assert_eq!(asked["hook_event_name"], "chat.message");
        assert_eq!(asked["cwd"], lab.project.to_str().unwrap());
        assert_eq!(rig.served(), [0; 0]);
    }
}
