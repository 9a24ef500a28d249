//! Following OpenCode 2's database as it changes, and noticing when any log's format has changed.

use serde_json::{Value, json};

use crate::support::{Lab, column};

const OPENCODE: &str = ".local/share/opencode/opencode.db";

fn copy_of(recording: &str) -> Lab {
    let lab = Lab::new();
    lab.ok(&format!("cp -R $DATA/recordings/{recording}/home/. ~"));
    lab
}

fn is_blind(lab: &Lab) -> bool {
    lab.run("cuer doctor").records().iter().any(|check| {
        check["name"].as_str().unwrap().ends_with(" logs")
            && check.to_string().contains("not metered")
    })
}

/// Writes a row of the session `ses_one`, or changes it in place.
fn put_row(lab: &Lab, seq: u64, kind: &str, data: &Value) {
    let now = jiff::Timestamp::now().as_millisecond();
    let row = format!("('msg_new{seq}', 'ses_one', '{kind}', {seq}, {now}, {now}, '{data}')");
    let update = format!("data = '{data}', time_updated = {now}");
    lab.sql(
        OPENCODE,
        &format!(
            "INSERT INTO session_message VALUES {row} ON CONFLICT (id) DO UPDATE SET {update}"
        ),
    );
}

fn reply(input: u64) -> Value {
    json!({
        "model": { "id": "m" },
        "finish": "tool-calls",
        "tokens": { "input": input },
        "time": { "completed": 1 },
    })
}

#[test]
fn an_opencode_2_turn_is_followed_from_its_prompt_to_its_end() {
    let lab = copy_of("opencode2-fresh-compaction");
    let before = lab.fresh();
    let turn = || {
        let session = lab.one("cuer scan --all | grep ses_one");
        format!(
            "{} {}",
            session["activity"].as_str().unwrap(),
            session["turn_tokens"]
        )
    };
    put_row(&lab, 100, "user", &json!({}));
    put_row(&lab, 101, "assistant", &json!({ "model": { "id": "m" } }));
    assert_eq!(turn(), "working 0");
    // Enough to push the unfinished reply out of the rows that are looked at anyway.
    for seq in 102..180 {
        put_row(&lab, seq, "system", &json!({}));
    }
    assert_eq!(turn(), "working 0");
    put_row(&lab, 101, "assistant", &reply(500));
    assert_eq!(turn(), "working 500");
    // An undo deletes rows, and the next ones take their rowids. It is no refund.
    lab.sql(OPENCODE, "DELETE FROM session_message WHERE seq > 100");
    put_row(&lab, 200, "assistant", &reply(20));
    put_row(&lab, 201, "idle", &json!({}));
    assert_eq!(turn(), "idle 520");
    assert_eq!(lab.fresh(), before + 520);
}

#[test]
fn an_upgrade_of_opencode_between_two_reads_doubles_nothing() {
    let lab = copy_of("opencode-compaction-subagent");
    lab.fresh();
    lab.ok("rm -r ~/.local && cp -R $DATA/recordings/opencode2-upgraded-compaction/home/. ~");
    let report = "cuer usage --all --by turn";
    assert_eq!(
        lab.text(report),
        copy_of("opencode2-upgraded-compaction").text(report)
    );
}

#[test]
fn a_log_of_lines_is_blind_while_its_rows_are_of_a_new_kind() {
    let with_counts = json!({ "type": "model_reply", "spent": { "inputTokens": 5 } });
    let without = json!({ "v": 9, "body": "x" });
    for recording in [
        "claude-tool-loop",
        "codex-tool-loop",
        "pi-tool-loop",
        "gemini-tool-loop",
    ] {
        for (row, times) in [(&with_counts, 10), (&without, 100)] {
            let lab = copy_of(recording);
            assert!(!is_blind(&lab), "{recording}");
            let log = lab.text("cd && find . -name '*.jsonl' | head -1");
            let known_rows = lab.read(&log);
            lab.append(&log, format!("{row}\n").repeat(times));
            assert!(is_blind(&lab), "{recording}: {row}");
            lab.append(&log, known_rows);
            assert!(!is_blind(&lab), "{recording}");
        }
    }
}

#[test]
fn a_long_command_and_failed_requests_are_not_blindness() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend(5);
    for _ in 0..300 {
        session
            .add(&session.row(json!({ "type": "progress", "data": { "type": "bash_progress" } })));
        session.add(&session.row(json!({ "type": "user", "toolUseResult": { "totalTokens": 9 } })));
        let mut failure = session.input(0);
        failure["message"]["model"] = "<synthetic>".into();
        session.add(&failure);
    }
    assert!(!is_blind(&lab));
}

#[test]
fn replies_that_all_report_zero_are_blindness() {
    let lab = Lab::new();
    lab.session("a").spend(5).spend(0).spend(0).spend(0);
    assert_eq!(
        column(&lab.records("cuer scan | grep claude:a"), "alert"),
        "blind"
    );
}

#[test]
fn a_whole_file_is_blind_while_it_is_in_a_new_format() {
    let lab = Lab::new();
    let known = json!({ "id": "a", "type": "gemini", "tokens": { "input": 7 } });
    let renamed = json!({ "id": "b", "type": "gemini", "usage": { "input": 7 } });
    for (document, expected) in [
        (json!({ "messages": [] }), false),
        (
            json!({ "messages": [{ "type": "user", "content": "x" }] }),
            false,
        ),
        (json!({ "messages": [known] }), false),
        (json!({ "turns": [known] }), true),
        (json!({ "messages": [renamed] }), true),
        (
            json!({ "messages": [known, renamed, renamed, renamed] }),
            true,
        ),
        (json!({ "messages": [known] }), false),
    ] {
        lab.write(".gemini/tmp/app/chats/session-a.json", document.to_string());
        assert_eq!(is_blind(&lab), expected, "{document}");
    }
}

#[test]
fn a_database_is_blind_while_its_messages_go_elsewhere() {
    let lab = copy_of("opencode2-fresh-compaction");
    lab.sql(
        OPENCODE,
        "CREATE TABLE theme (name); CREATE TABLE message_v3 (data)",
    );
    assert!(!is_blind(&lab));
    lab.sql(
        OPENCODE,
        "INSERT INTO theme VALUES ('dark'); UPDATE session_v2 SET time_viewed = 5",
    );
    assert!(!is_blind(&lab));
    lab.sql(OPENCODE, "INSERT INTO message_v3 VALUES (1), (2), (3)");
    assert!(is_blind(&lab));
    put_row(&lab, 100, "assistant", &reply(5));
    assert!(!is_blind(&lab));
}

#[test]
fn a_database_is_blind_when_its_replies_change_form() {
    let lab = copy_of("opencode2-fresh-compaction");
    assert!(!is_blind(&lab));
    put_row(
        &lab,
        100,
        "assistant",
        &json!({ "finish": "stop", "usage": { "in": 5 } }),
    );
    assert!(is_blind(&lab));
}
