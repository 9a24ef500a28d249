//! Setting cuer up among the user's own settings.

use serde_json::{Value, json};

use crate::support::{Lab, column, independent};

#[test]
fn a_hook_keeps_other_settings_and_leaves_no_trace() {
    let mut lab = Lab::new();
    lab.export("CLAUDE_CONFIG_DIR", lab.home.join("it's here").display());
    let group = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "lint" }] });
    let theirs = json!({ "model": "opus", "hooks": { "PreToolUse": [group] } });
    lab.write("it's here/settings.json", format!("\u{feff}{theirs}"));
    let settings = || serde_json::from_str::<Value>(&lab.read("it's here/settings.json")).unwrap();
    assert!(
        lab.text("cuer install hook claude --print")
            .contains("hook claude || true # added by cuer")
    );
    assert_eq!(
        column(
            &lab.records("cuer install hook claude && cuer install hook claude-code"),
            "action"
        ),
        "written unchanged"
    );
    let command = settings()["hooks"]["PreToolUse"][1]["hooks"][0]["command"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(command.starts_with("CLAUDE_CONFIG_DIR="));
    assert_eq!(
        lab.ok(&format!(
            r#"echo '{{"hook_event_name":"PreToolUse","session_id":"a"}}' | {command}"#
        ))
        .stderr,
        ""
    );
    lab.ok("cuer install hook claude --remove");
    assert_eq!(settings(), theirs);
}

#[test]
fn a_hook_that_cannot_be_installed_says_why() {
    let lab = Lab::new();
    lab.write(".gemini/settings.json", "{ // mine\n}");
    let transcript = lab.transcript(
        "cuer install hook gemini
         cuer install hook codex",
    );
    insta::assert_snapshot!(transcript, @r"
    $ cuer install hook gemini
    error: ~/.gemini/settings.json was left as it is: key must be a string at line 1 column 3
    hint: make it plain JSON, without comments
    [exit 1]
    $ cuer install hook codex
    error: no hook can halt Codex
    hint: `cuer watch` stops it without one
    [exit 2]
    ");
}

#[test]
fn timers_carry_the_variables_that_locate_logs() {
    let mut lab = Lab::new();
    lab.export("CODEX_HOME", "/data/50% <codex>");
    lab.program("systemctl", "echo \"$@\" >> ~/calls");
    lab.ok("cuer install timer --manager systemd --every 2m");
    assert!(
        lab.read(".config/systemd/user/cuer-watch.service")
            .contains("Environment=\"CODEX_HOME=/data/50%% <codex>\"")
    );
    assert!(
        lab.read(".config/systemd/user/cuer-watch.timer")
            .contains("OnUnitActiveSec=120")
            && lab.read("calls").contains("enable --now")
    );
    assert_eq!(
        column(
            &lab.records("cuer install timer --manager systemd --remove"),
            "action"
        ),
        "removed removed"
    );
    assert!(
        lab.text("cuer install timer --manager launchd --print")
            .contains("<string>/data/50% &lt;codex&gt;</string>")
    );
    assert!(
        lab.text("cuer install cron --print")
            .contains(r"CODEX_HOME='/data/50\% <codex>'")
    );
}

#[test]
fn cron_keeps_the_rest_of_the_table_and_never_overwrites_one_that_it_cannot_read() {
    let lab = Lab::new();
    lab.program(
        "crontab",
        "if [ $1 = -l ]; then cat ~/table; else cat > ~/table; fi",
    );
    lab.fails(1, "cuer install cron", "cannot read your crontab");
    lab.write("table", "0 3 * * * backup\n");
    assert_eq!(
        column(
            &lab.records("cuer install cron; cuer install cron"),
            "action"
        ),
        "written unchanged"
    );
    assert_eq!(lab.read("table").lines().count(), 2);
    lab.ok("cuer install cron --remove");
    assert_eq!(lab.read("table"), "0 3 * * * backup\n");
}

#[test]
fn a_trailer_reports_its_task_done_once_beside_any_other_hook() {
    for theirs in [
        "#!/bin/sh\ntouch ~/ran\nexit 0\n",
        "#!/usr/bin/awk -f\nBEGIN { system(\"touch ~/ran\") }\n",
    ] {
        let lab = Lab::with_plan(&independent(2));
        lab.write("theirs", theirs);
        lab.ok("install ~/theirs .git/hooks/post-commit && cuer install git-hook");
        assert_eq!(lab.one("cuer install git-hook")["action"], "unchanged");
        let plan = lab.one("cuer plans")["id"].as_str().unwrap().to_uppercase();
        lab.fails(
            0,
            &format!("git commit --allow-empty -m Work -m 'Cuer-Task: {plan}/t2\nCuer-Task: T1'"),
            "must name the plan",
        );
        assert_eq!(lab.statuses(), "ready done");
        assert_eq!(
            lab.one("test -e ~/ran && cuer show-artifact --task T2")["commit"],
            lab.text("git rev-parse HEAD")
        );
        lab.ok("cuer update-task T2 --status ready && .git/hooks/post-commit");
        assert_eq!(lab.statuses(), "ready ready");
        lab.ok("cuer install git-hook --remove && cmp ~/theirs .git/hooks/post-commit");
        lab.ok("test $(ls .git/hooks | grep -c post-commit) = 1");
    }
}

#[test]
fn the_binary_installs_and_removes_itself() {
    let lab = Lab::new();
    assert!(
        lab.text("cuer install binary > /dev/null && ~/.local/bin/cuer --version")
            .starts_with("cuer ")
    );
    assert_eq!(
        lab.text("cuer install binary --remove > /dev/null && find ~/.local -type f"),
        ""
    );
}
