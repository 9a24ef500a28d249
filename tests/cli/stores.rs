//! The two stores and their configuration, and what goes wrong around them.

use serde_json::json;

use crate::support::{Lab, column, independent, sample_plan};

#[test]
fn a_store_that_is_not_this_releases_is_refused_by_name_and_left_untouched() {
    for (store, statements, complaint) in [
        (
            "app/.cuer/cuer.db",
            "PRAGMA user_version = 99",
            "a newer release",
        ),
        (
            ".cuer/meter.db",
            "PRAGMA user_version = 99",
            "a newer release",
        ),
        (
            "app/.cuer/cuer.db",
            "PRAGMA application_id = 0; CREATE TABLE schema_migrations (id)",
            "the TypeScript Cuer",
        ),
    ] {
        let lab = Lab::with_plan(&independent(1));
        lab.sql(store, statements);
        let before = lab.text(&format!("cksum ~/{store}"));
        lab.fails(1, "cuer init", complaint);
        lab.fails(1, "cuer status", complaint);
        assert_eq!(lab.text(&format!("cksum ~/{store}")), before);
    }
}

#[test]
fn a_damaged_store_a_full_output_and_no_home_each_say_what_to_do() {
    let lab = Lab::with_plan(&independent(1));
    lab.fails(1, "env -u HOME cuer usage", "CUER_HOME");
    lab.ok("env -i CUER_HOME=~/elsewhere ~/bin/cuer watch --once");
    if cfg!(target_os = "linux") {
        lab.fails(1, "cuer tasks > /dev/full", "free some disk space");
    }
    lab.write("app/.cuer/cuer.db", "x".repeat(9000));
    lab.fails(1, "cuer tasks", "restore it from a backup");
    assert_eq!(
        lab.exits(1, "cuer doctor | grep '\"fail\"'").records()[0]["name"],
        "workspace store"
    );
    assert_eq!(lab.read("app/.cuer/cuer.db").len(), 9000);
}

#[test]
fn a_workspace_is_private_ignored_by_git_and_found_from_below_from_worktrees_and_after_a_move() {
    let lab = Lab::with_plan(&independent(1));
    assert_eq!(lab.text("git status --porcelain"), "");
    assert!(
        lab.text("ls -ld .cuer ~/.cuer")
            .lines()
            .all(|line| line.starts_with("drwx------"))
    );
    lab.ok("cuer add-account --provider command --name a --command 'touch made'");
    lab.one("mkdir -p a/b && cuer -C a/b tasks");
    lab.one("git worktree add -q ~/linked && cd ~/linked && cuer tasks");
    lab.ok("mv ~/app ~/'ünï côde' && mkdir ~/app && cd ~/'ünï côde' && cuer run --all");
    lab.fails(1, "cuer tasks", "cuer init");
    lab.fails(2, "cd && cuer init", "cannot be a workspace");
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_that_is_not_utf8_works() {
    let lab = Lab::with_plan(&independent(2));
    let there = r"cd ~/$'caf\xe9 bar'";
    lab.ok(r"mv ~/app ~/$'caf\xe9 bar' && mkdir ~/app");
    lab.ok(&format!(
        "{there} && cuer init && cuer config set --kill-turn-tokens 5"
    ));
    let account = r"--provider command --name a --command 'touch $CUER_TASK$(printf \\351)'";
    lab.ok(&format!("{there} && cuer add-account {account}"));
    lab.ok(&format!(
        "{there} && cuer run --all && cuer review --accept && cuer status"
    ));
    assert_eq!(lab.text(&format!("{there} && git ls-files | wc -l")), "3");
}

#[test]
fn a_strangers_workspace_runs_nothing_and_writes_nowhere_else_until_init() {
    let lab = Lab::with_plan(&independent(3));
    lab.ok(
        "cuer add-account --provider command --name theirs --command 'touch ~/ran made' \
            --secret-command 'touch ~/ran; echo key'",
    );
    lab.ok("cuer config set --verify 'touch ~/ran' && rm -r ~/.cuer");
    lab.fails(5, "cuer run --all", "was not set up by you");
    lab.fails(5, "cuer plan A goal", "cuer init");
    lab.ok("cuer doctor; cuer status && cuer accounts && cuer run --dry-run");
    lab.ok("cuer run --manual && test ! -e ~/ran");
    lab.fails(
        1,
        "rm -r .cuer/prompts && ln -s ~/bin .cuer/prompts && cuer run --manual",
        "leads out of the workspace",
    );
    lab.ok("rm .cuer/prompts && cuer init && cuer run && test -e ~/ran");
}

#[test]
fn settings_say_where_they_come_from() {
    let transcript = Lab::new().transcript(
        "cuer config set --task-usd 5 --attempts 9
         cuer init > /dev/null
         cuer config set --task-usd '$7' --mode alert --task-tokens 1.5M
         cuer config | grep -E '^(grace|attempts)'
         cuer config unset task-usd",
    );
    insta::assert_snapshot!(transcript, @r"
    $ cuer config set --task-usd 5 --attempts 9
    SETTING   FROM  VALUE
    attempts  user  9
    task_usd  user  5.0
    $ cuer init > /dev/null
    $ cuer config set --task-usd '$7' --mode alert --task-tokens 1.5M
    SETTING      FROM       VALUE
    mode         user       watch
    task_tokens  workspace  1500000
    task_usd     workspace  7.0
    $ cuer config | grep -E '^(grace|attempts)'
    grace                  default    10s
    attempts               user       9
    $ cuer config unset task-usd
    SETTING   FROM  VALUE
    task_usd  user  5.0
    ");
}

#[test]
fn a_change_of_policy_is_in_the_ledger() {
    let lab = Lab::new();
    lab.ok("cuer config aggressive && cuer config observe");
    assert_eq!(column(&lab.records("cuer events"), "mode"), "enforce watch");
}

#[test]
fn a_wrong_setting_is_named() {
    let lab = Lab::new();
    for (config, complaint) in [
        (json!({ "kill_turn_token": 5 }), "kill_turn_token"),
        (
            json!({ "grace": "soon" }),
            "grace: `soon` is not a duration",
        ),
        (json!({ "prices": { "m": { "input": 1 } } }), "prices.m"),
        (
            json!({ "warn_turn_usd": 9, "kill_turn_usd": 5 }),
            "warn_turn_usd is above kill_turn_usd",
        ),
        (json!({ "roots": { "clod": [] } }), "roots.clod"),
    ] {
        lab.write(".cuer/config.json", config.to_string());
        lab.fails(1, "cuer config validate", complaint);
        lab.fails(0, "cuer watch --once", complaint);
    }
    lab.fails(2, "cuer config set --attempts 0", "--attempts");
}

#[test]
fn files_as_windows_editors_save_them_read_like_clean_ones() {
    let crlf = |value: &serde_json::Value| format!("\u{feff}{value:#}\n").replace('\n', "\r\n");
    let encodings: [fn(String) -> Vec<u8>; 2] = [String::into_bytes, |text| {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }];
    for encode in encodings {
        let lab = Lab::new();
        let mut plan = sample_plan();
        plan["summary"] = "Café ☕".into();
        lab.write("plan.json", encode(crlf(&plan)));
        lab.write(".cuer/config.json", encode(crlf(&json!({ "verify": "é" }))));
        assert_eq!(
            lab.records("cuer plan --planner-response ~/plan.json")[0]["goal"],
            "Café ☕"
        );
        assert_eq!(lab.one("cuer config | grep verify")["value"], "é");
        lab.write("plan.json", b"{\"summary\": \"Caf\xe9\"}");
        lab.fails(1, "cuer plan --planner-response ~/plan.json", "not UTF-8");
    }
}

/// Every later release must open these, whole. Never write them again: add another pair.
#[test]
fn the_stores_of_the_first_format_open() {
    let lab = Lab::new();
    lab.ok("mkdir ~/.cuer .cuer && cp $DATA/stores/1/meter.db ~/.cuer");
    lab.ok("cp $DATA/stores/1/cuer.db .cuer");
    assert_eq!(lab.statuses(), "done done done done failed");
    assert_eq!(
        column(&lab.records("cuer usage --all --by task"), "key"),
        "(none) T1 T2 T3 T4 T5"
    );
    assert_eq!(
        column(&lab.records("cuer usage --all --by agent"), "key"),
        "cuer pi"
    );
    assert_eq!(
        column(&lab.records("cuer accounts"), "name"),
        "scripted shared"
    );
    assert_eq!(
        lab.ok("cuer show-task --task T5").of_type("attempt")[0]["outcome"],
        "over_budget"
    );
    assert_eq!(lab.records("cuer task-history").len(), 5);
    assert_eq!(lab.ok("cuer status").of_type("question").len(), 3);
    assert!(lab.text("cuer events").contains("session.stopped"));
}

#[test]
fn a_writing_command_that_is_killed_leaves_all_of_its_change_or_none() {
    let lab = Lab::with_plan(&independent(200));
    lab.ok(r#"for n in $(seq 10 3 99); do
        for command in "plan --planner-response $HOME/plan.json" "config set --attempts $n" \
            "add-account --provider codex --name a$n"; do
            cuer $command > /dev/null & sleep 0.0$n; kill -9 $!; wait
        done
    done 2> /dev/null; true"#);
    for plan in lab.records("cuer plans") {
        assert_eq!(plan["tasks"], 200);
        assert!(
            lab.read(&format!(
                "app/.cuer/plans/{}.json",
                plan["id"].as_str().unwrap()
            ))
            .ends_with("]}")
        );
    }
    lab.ok("cuer config validate && cuer accounts && cuer add-task More");
}
