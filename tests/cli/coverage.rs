//! `install guard`, and never saying "enforce" of an agent that nothing guards.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::{Lab, column};

/// Claude Code, Codex and Pi, with a systemd whose service runs when it is started.
fn with_agents() -> Lab {
    let lab = Lab::new();
    for agent in ["claude", "codex", "pi"] {
        lab.program(agent, "true");
    }
    lab.program(
        "systemctl",
        r#"service=~/.config/systemd/user/cuer-watch.service
           [ $2 != start ] || eval "$(sed -n 's/^ExecStart=//p' $service)""#,
    );
    lab.program(
        "crontab",
        "touch ~/table; if [ $1 = -l ]; then cat ~/table; else cat > ~/table; fi",
    );
    lab
}

fn status(lab: &Lab) -> Value {
    lab.ok("cuer status").of_type("status").remove(0)
}

#[test]
fn every_view_names_the_agents_that_nothing_guards() {
    let lab = with_agents();
    let transcript = lab.transcript(
        "cuer config set --mode enforce
         cuer status | grep -v policy.changed
         cuer dashboard --once | head -2
         cuer doctor | grep -A1 ^fail",
    );
    insta::assert_snapshot!(transcript, @r"
    $ cuer config set --mode enforce
    SETTING  FROM  VALUE
    mode     user  enforce
    warning: Claude Code is not guarded: it has no hook, and the watchdog has made no recent pass; run `cuer install guard`
    warning: Codex is not guarded: the watchdog has made no recent pass; run `cuer install guard`
    warning: Pi is not guarded: it has no hook, and the watchdog has made no recent pass; run `cuer install guard`
    $ cuer status | grep -v policy.changed
    today      0 tokens
    watchdog   enforce mode, but NOT guarding Claude Code, Codex, Pi; 0 sessions working, 0 alerts
    last pass  never
    unguarded  Claude Code is not guarded: it has no hook, and the watchdog has made no recent pass; run `cuer install guard`
               Codex is not guarded: the watchdog has made no recent pass; run `cuer install guard`
               Pi is not guarded: it has no hook, and the watchdog has made no recent pass; run `cuer install guard`

    $ cuer dashboard --once | head -2
    cuer  today 0 tokens  ·  enforce mode
    NOT guarded: Claude Code, Codex, Pi. Run: cuer install guard
    $ cuer doctor | grep -A1 ^fail
    fail  claude guard: Claude Code is not guarded: it has no hook, and the watchdog has made no recent pass
          fix: cuer install guard
    fail  codex guard: Codex is not guarded: the watchdog has made no recent pass
          fix: cuer install guard
    fail  pi guard: Pi is not guarded: it has no hook, and the watchdog has made no recent pass
          fix: cuer install guard
    error: 3 checks failed
    [exit 1]
    ");
    assert_eq!(status(&lab)["watched_at"], Value::Null);
}

#[test]
fn a_pass_covers_only_while_it_is_recent_and_only_agents_that_need_no_hook() {
    let lab = with_agents();
    lab.ok("cuer config set --mode enforce && cuer watch --once --mode watch");
    assert!(status(&lab)["watched_at"].is_string());
    assert_eq!(status(&lab)["unguarded"], json!(["claude", "codex", "pi"]));
    lab.ok("cuer watch --once");
    assert_eq!(status(&lab)["unguarded"], json!(["pi"]));
    lab.ok("touch -d '5 minutes ago' ~/.cuer/guarded && cuer install hook claude");
    assert_eq!(status(&lab)["unguarded"], json!(["codex", "pi"]));
}

#[test]
fn install_guard_covers_every_agent_and_remove_undoes_it() {
    let lab = with_agents();
    let printed = lab.text("cuer install guard --print && test ! -e ~/.claude");
    assert!(
        ["hook claude", "hook pi", "OnUnitActiveSec=30"]
            .iter()
            .all(|part| printed.contains(part))
    );

    let installed = lab.fails(0, "cuer install guard", "loginctl enable-linger");
    assert_eq!(
        column(&installed.records(), "action"),
        "written written written written"
    );
    assert_eq!(lab.ok("cuer config set --mode enforce").stderr, "");
    assert_eq!(
        column(&lab.records("cuer install guard"), "action"),
        "unchanged unchanged unchanged unchanged"
    );

    assert_eq!(lab.records("cuer install guard --remove").len(), 4);
    lab.exits(1, "grep -r cuer ~/.claude ~/.pi ~/.config");
}

#[test]
fn install_guard_fails_if_a_part_does_not_work_and_sets_up_the_rest() {
    let lab = with_agents();
    lab.program("systemctl", "[ $2 = show-environment ]");
    lab.program("crontab", "echo denied >&2; false");
    lab.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    let said = lab
        .fails(1, "cuer install guard", "nothing runs the watchdog")
        .stderr;
    assert!(
        said.contains("Claude Code has no working hook: its settings turn all hooks off"),
        "{said}"
    );
    assert_eq!(status(&lab)["unguarded"], json!(["claude", "codex"]));
    lab.exits(1, "test -e ~/.config/systemd/user/cuer-watch.timer");
}

#[test]
fn doctor_judges_a_timer_by_its_last_pass() {
    let lab = with_agents();
    lab.program("systemctl", "true");
    let timer = lab.one(r#"cuer install timer > /dev/null; cuer doctor | grep '"name":"timer"'"#);
    assert_eq!(timer["status"], "warn");
    assert!(
        timer["fix"]
            .as_str()
            .unwrap()
            .contains("loginctl enable-linger")
    );
    assert_eq!(
        lab.one(r#"cuer watch --once; cuer doctor | grep '"name":"timer"'"#)["status"],
        "ok"
    );
}

#[test]
fn a_hook_whose_binary_is_gone_blocks_no_tool_and_covers_nothing() {
    let lab = with_agents();
    lab.ok("cp -L ~/bin/cuer ~/moving && ~/moving install hook gemini");
    lab.ok("~/moving install hook pi && rm ~/moving");
    let settings: Value = serde_json::from_str(&lab.read(".gemini/settings.json")).unwrap();
    lab.ok(settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap());
    assert_eq!(
        status(&lab)["unguarded"],
        json!(["claude", "codex", "pi", "gemini"])
    );
    assert!(
        lab.text("cuer status --format table")
            .contains("moving, which is gone")
    );
}

#[test]
fn a_hook_that_names_no_agent_still_covers_and_is_replaced_by_install() {
    let lab = with_agents();
    let command = format!("{} hook # added by cuer", env!("CARGO_BIN_EXE_cuer"));
    let entry = json!({ "type": "command", "command": command });
    let hooks = json!({ "PreToolUse": [{ "matcher": "*", "hooks": [entry] }] });
    lab.write(
        ".claude/settings.json",
        json!({ "hooks": hooks }).to_string(),
    );
    assert_eq!(status(&lab)["unguarded"], json!(["codex", "pi"]));
    lab.ok("cuer install guard");
    assert_eq!(
        lab.text("grep -o 'hook .*#' ~/.claude/settings.json"),
        "hook claude || true #\nhook claude || true #"
    );
}

#[test]
fn a_second_directory_of_claudes_needs_a_hook_of_its_own_and_a_copy_of_logs_gets_none() {
    let lab = with_agents();
    lab.write("work/.claude.json", "{}");
    lab.ok("mkdir ~/synced && cuer config set --root claude=~/work --root claude=~/synced");
    lab.ok("cuer install hook claude");
    assert_eq!(status(&lab)["unguarded"][0], "claude");
    lab.ok("cuer install guard && grep -q 'hook claude' ~/work/settings.json");
    assert_eq!(lab.text("ls ~/synced"), "");
}
