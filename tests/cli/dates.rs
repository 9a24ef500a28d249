//! One row with a wrong date, wherever it stands, leaves every turn as it was.

use std::time::{Duration, UNIX_EPOCH};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{Lab, column};

const HOUR: i64 = 3600;

/// What a row is: a prompt, or a reply with so many tokens, in the session's own log
/// or a sub-agent's.
#[derive(Clone, Copy)]
enum Row {
    Prompt,
    Reply(u64),
    Child(&'static str),
    ChildReply(&'static str, u64),
}

const SCRIPT: [Row; 13] = [
    Row::Prompt,
    Row::Reply(1),
    Row::Child("x"),
    Row::ChildReply("x", 2),
    Row::ChildReply("x", 4),
    Row::Reply(8),
    Row::Prompt,
    Row::Reply(100),
    Row::Child("y"),
    Row::ChildReply("y", 200),
    Row::ChildReply("y", 400),
    Row::Reply(800),
    Row::Reply(1600),
];

/// The log that a row belongs in, and the row.
type Writer = fn(Row, usize, Timestamp) -> (String, Value);

fn claude(row: Row, number: usize, at: Timestamp) -> (String, Value) {
    let mut json = match row {
        Row::Prompt => json!({ "type": "user", "turnOrigin": "human" }),
        Row::Child(_) => json!({ "type": "user" }),
        Row::Reply(tokens) | Row::ChildReply(_, tokens) => {
            let usage = json!({ "input_tokens": tokens, "output_tokens": 0 });
            let id = format!("msg_{number}");
            let message = json!({ "id": id, "stop_reason": "tool_use", "usage": usage });
            json!({ "type": "assistant", "message": message })
        }
    };
    json["sessionId"] = "a".into();
    json["timestamp"] = json!(at);
    let (Row::Child(name) | Row::ChildReply(name, _)) = row else {
        return (".claude/projects/app/a.jsonl".into(), json);
    };
    json["isSidechain"] = true.into();
    json["agentId"] = name.into();
    (
        format!(".claude/projects/app/a/subagents/agent-{name}.jsonl"),
        json,
    )
}

fn codex(row: Row, number: usize, at: Timestamp) -> (String, Value) {
    let (kind, payload) = match row {
        Row::Prompt => ("event_msg", json!({ "type": "user_message" })),
        Row::Child(name) => (
            "session_meta",
            json!({ "id": name, "session_id": "a", "source": { "subagent": "review" } }),
        ),
        Row::Reply(tokens) | Row::ChildReply(_, tokens) => (
            "token_usage_record",
            json!({ "response_id": number.to_string(), "usage": { "input_tokens": tokens } }),
        ),
    };
    let thread = if let Row::Child(name) | Row::ChildReply(name, _) = row {
        name
    } else {
        "a"
    };
    (
        format!(".codex/sessions/{thread}.jsonl"),
        json!({ "type": kind, "timestamp": at, "payload": payload }),
    )
}

/// The script ends about `age` seconds ago, and one row's date is off by `error` seconds. Each
/// log's own time is true.
fn play(writer: Writer, age: i64, wrong: usize, error: i64, reads_as_it_goes: bool) -> Lab {
    let lab = Lab::new();
    let start = Timestamp::now().as_second() - age - 2 * SCRIPT.len() as i64;
    for (number, row) in SCRIPT.into_iter().enumerate() {
        let second = start + 2 * number as i64;
        let dated = if number == wrong {
            second + error
        } else {
            second
        };
        let (log, json) = writer(row, number, Timestamp::from_second(dated).unwrap());
        lab.append(&log, format!("{json}\n"));
        let file = std::fs::File::open(lab.home.join(log)).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(second.unsigned_abs()))
            .unwrap();
        if reads_as_it_goes && number == wrong {
            lab.fresh();
        }
    }
    lab
}

#[test]
fn a_wrong_date_on_any_row_changes_no_turn() {
    let faults = [
        (0, HOUR, false),
        (0, HOUR, true),
        (3 * HOUR, HOUR, false),
        (0, -HOUR, false),
        (0, -1000 * HOUR, true),
    ];
    for writer in [claude, codex] {
        for wrong in 0..SCRIPT.len() {
            for (age, error, reads_as_it_goes) in faults {
                let lab = play(writer, age, wrong, error, reads_as_it_goes);
                let turns = column(&lab.records("cuer usage --all --by turn"), "fresh");
                assert_eq!(turns, "15 3100", "row {wrong}, off by {error}s, {age}s ago");
            }
        }
    }
}

#[test]
fn a_turn_that_was_read_with_a_wrong_date_moves_when_the_next_row_shows_it() {
    let lab = Lab::new();
    let start = Timestamp::now().as_second() - 3 * HOUR;
    for (number, row) in SCRIPT.into_iter().enumerate() {
        let second = start + 2 * number as i64 + if number == 6 { HOUR } else { 0 };
        let (log, json) = claude(row, number, Timestamp::from_second(second).unwrap());
        lab.append(&log, format!("{json}\n"));
        lab.fresh();
    }
    assert_eq!(
        column(&lab.records("cuer usage --all --by turn"), "fresh"),
        "15 3100"
    );
}

#[test]
fn nothing_that_is_reported_lies_in_the_future() {
    for error in [HOUR, 100_000 * HOUR] {
        let lab = play(claude, 0, SCRIPT.len() - 1, error, false);
        let session = lab.one("cuer scan | grep claude:a");
        assert_eq!(session["turn_tokens"], 3100);
        let requests = lab.records("cuer tail --once");
        for time in requests
            .iter()
            .map(|request| &request["at"])
            .chain([&session["last_active"]])
        {
            assert!(
                time.as_str().unwrap().parse::<Timestamp>().unwrap() <= Timestamp::now(),
                "{time}"
            );
        }
    }
}

#[test]
fn a_wrong_date_in_opencodes_database_changes_no_turn() {
    for (recording, table) in [
        ("opencode-fork", "message"),
        ("opencode2-fresh-compaction", "session_message"),
    ] {
        let turns = |edit: &str| {
            let lab = Lab::new();
            lab.ok(&format!("cp -R $DATA/recordings/{recording}/home/. ~"));
            lab.sql(".local/share/opencode/opencode.db", edit);
            column(&lab.records("cuer usage --all --by turn"), "fresh")
        };
        let expected = turns("");
        for row in 2..=6 {
            for error in [HOUR, -1000 * HOUR] {
                let edit = format!(
                    "UPDATE {table} SET time_created = time_created + {error}000
                     WHERE rowid = {row}"
                );
                assert_eq!(turns(&edit), expected, "{recording}: {edit}");
            }
        }
    }
}
