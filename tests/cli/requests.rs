//! Which rows are one request, where ids do not say, and requests that hide inside other rows.

use serde_json::{Value, json};

use crate::support::{Lab, column, dice, sum};

const RANDOM_ID: &str = "msg_01XFDUDYJgAACzvnptvVoYEL";

/// How many requests there are, and their fresh tokens.
fn counts(lab: &Lab) -> (u64, u64) {
    let rows = lab.records("cuer usage --all --by turn");
    (sum(&rows, "requests"), sum(&rows, "fresh"))
}

/// How a gateway names the replies that it passes on, given their number.
struct Gateway {
    message_id: fn(usize) -> Option<String>,
    request_id: fn(usize) -> Option<String>,
}

impl Gateway {
    /// One reply of up to three blocks, each of its calls followed by a result.
    fn rows(&self, number: usize, blocks: usize) -> Vec<Value> {
        let row = |part: &str, fields: Value| {
            let mut row = json!({
                "uuid": format!("{number}-{part}"),
                "timestamp": format!("2027-01-01T00:00:{number:02}Z"),
            });
            row.as_object_mut()
                .unwrap()
                .extend(fields.as_object().unwrap().clone());
            row
        };
        let block = |part: &str, block: Value| {
            let usage = json!({ "input_tokens": 1000 + number, "output_tokens": 10 });
            let message = json!({
                "id": (self.message_id)(number),
                "stop_reason": "tool_use",
                "content": [block],
                "usage": usage,
            });
            let request_id = (self.request_id)(number);
            let fields = json!({
                "type": "assistant",
                "requestId": request_id,
                "message": message,
            });
            row(part, fields)
        };
        let result = |part: &str| row(part, json!({ "type": "user", "toolUseResult": {} }));
        let call = json!({ "type": "tool_use" });
        let text = block("text", json!({ "type": "text", "text": "x" }));
        let all = [
            text,
            block("a", call.clone()),
            result("a done"),
            block("b", call),
            result("b done"),
        ];
        all[[3, 1, 0][blocks - 1]..].to_vec()
    }
}

#[test]
fn each_request_behind_a_gateway_counts_once_through_blocks_forks_and_partial_reads() {
    let message_ids: [fn(usize) -> Option<String>; 4] = [
        |_| None,
        |_| Some("relay".into()),
        |_| Some(RANDOM_ID.into()),
        |number| Some(format!("msg_{}", number % 2)),
    ];
    let request_ids: [fn(usize) -> Option<String>; 2] =
        [|_| None, |number| Some(format!("req_{number}"))];
    let gateways = message_ids.into_iter().flat_map(|message_id| {
        request_ids.map(|request_id| Gateway {
            message_id,
            request_id,
        })
    });
    for (seed, gateway) in (0..).zip(gateways) {
        let lab = Lab::new();
        let mut throw = dice(seed);
        let replies: Vec<_> = (0..12)
            .map(|number| gateway.rows(number, 1 + throw(3)))
            .collect();
        // The fork copies the end of the first session, with nothing to mark the copies.
        for (session, numbers) in [("first", 0..5), ("fork", 2..8), ("other", 8..12)] {
            for mut row in replies[numbers].concat() {
                row["sessionId"] = session.into();
                lab.append(
                    &format!(".claude/projects/app/{session}.jsonl"),
                    format!("{row}\n"),
                );
                if throw(8) == 0 {
                    lab.fresh();
                }
            }
        }
        assert_eq!(counts(&lab), (12, (1010..1022).sum()), "gateway {seed}");
    }
}

#[test]
fn a_runaway_whose_replies_are_all_alike_is_counted_in_full() {
    for id in ["relay", RANDOM_ID] {
        let lab = Lab::new();
        let session = lab.session("a");
        for number in 0..33 {
            let mut row = session.input(400_000);
            row["uuid"] = number.to_string().into();
            row["message"]["id"] = id.into();
            row["message"]["content"] = json!([{ "type": "text", "text": "again" }]);
            session.add(&row);
            session.add(&session.row(json!({ "type": "user", "toolUseResult": {} })));
        }
        assert_eq!(counts(&lab), (33, 13_200_000), "{id}");
    }
}

#[test]
fn the_final_row_of_a_reply_decides_even_if_it_is_read_later_and_is_smaller() {
    let lab = Lab::new();
    let session = lab.session("a");
    let mut row = session.reply(json!({ "input_tokens": 9000, "output_tokens": 800 }));
    row["message"]["stop_reason"] = Value::Null;
    session.add(&row);
    assert_eq!(counts(&lab), (1, 9800));
    row["message"]["stop_reason"] = "end_turn".into();
    row["message"]["model"] = "claude-sonnet-4-6".into();
    row["message"]["usage"] = json!({ "input_tokens": 1000, "output_tokens": 700 });
    session.add(&row);
    assert_eq!(counts(&lab), (1, 1700));
    assert_eq!(lab.one("cuer usage --by model")["key"], "claude-sonnet-4-6");
}

#[test]
fn advisors_that_every_block_repeats_count_once_each() {
    let lab = Lab::new();
    let session = lab.session("a");
    let advisor = json!({
        "type": "advisor_message",
        "model": "claude-opus-4-7",
        "input_tokens": 500,
        "output_tokens": 50,
    });
    let own = json!({ "type": "message", "input_tokens": 5, "output_tokens": 1 });
    let iterations = json!([own, advisor, own, advisor]);
    let usage = json!({ "input_tokens": 10, "output_tokens": 2, "iterations": iterations });
    let mut row = session.reply(usage);
    for block in 0..3 {
        row["uuid"] = block.to_string().into();
        session.add(&row);
        assert_eq!(
            column(&lab.records("cuer usage --by model"), "fresh"),
            "12 1100"
        );
    }
}

#[test]
fn a_sub_agents_reply_counts_once_from_progress_rows_its_own_log_or_both() {
    for id in [RANDOM_ID, "relay"] {
        let lab = Lab::new();
        let session = lab.session("a");
        let reply = |uuid: &str, output: u64, stop_reason: Option<&str>| {
            let usage = json!({ "input_tokens": 100, "output_tokens": output });
            let message = json!({ "id": id, "stop_reason": stop_reason, "usage": usage });
            session.row(json!({ "type": "assistant", "uuid": uuid, "message": message }))
        };
        for mut row in [reply("text", 1, None), reply("call", 40, Some("tool_use"))] {
            row["isSidechain"] = true.into();
            row["agentId"] = "logged".into();
            lab.append(
                ".claude/projects/app/a/subagents/agent-logged.jsonl",
                format!("{row}\n"),
            );
        }
        let progress =
            |data: Value| session.add(&session.row(json!({ "type": "progress", "data": data })));
        progress(json!({ "agentId": "logged", "message": reply("call", 1, None) }));
        progress(json!({ "type": "mcp_progress", "message": "assistant" }));
        assert_eq!(counts(&lab), (1, 140), "{id}");
        let mut unlogged = reply("other", 7, None);
        unlogged["message"]["id"] = "msg_other".into();
        progress(json!({ "agentId": "unlogged", "message": unlogged }));
        assert_eq!(lab.ok("cuer usage").stderr, "");
        assert_eq!(
            lab.one("cuer scan | grep claude:a")["turn_tokens"],
            247,
            "{id}"
        );
    }
}

#[test]
fn a_teammates_message_starts_no_turn() {
    let lab = Lab::new();
    let mut session = lab.session("marked");
    session.id = "a".into();
    session.file = ".claude/projects/app/a.jsonl".into();
    for text in [
        "Fix it",
        "<teammate-message teammate_id=\"b\">Done</teammate-message>",
    ] {
        session.add(&session.row(json!({ "type": "user", "message": { "content": text } })));
        session.spend(5);
    }
    assert_eq!(lab.one("cuer usage --by turn")["fresh"], 10);
}

#[test]
fn a_pi_sub_agent_spends_in_its_parents_turn() {
    let lab = Lab::new();
    lab.ok("cp -R $DATA/cases/pi-nested-subagents/home/. ~");
    assert_eq!(lab.one("cuer usage --all --by turn")["fresh"], 28_600);
}

/// Rewrites each row of a recording's Codex logs, or drops it.
fn edited_rollouts(recording: &str, edit: impl Fn(usize, Value) -> Option<Value>) -> Lab {
    let lab = Lab::new();
    lab.ok(&format!("cp -R $DATA/recordings/{recording}/home/. ~"));
    for path in lab.text("cd && find .codex -name '*.jsonl'").lines() {
        let rows = lab.read(path);
        let rows = rows
            .lines()
            .enumerate()
            .filter_map(|(number, row)| edit(number, serde_json::from_str(row).unwrap()));
        lab.write(path, rows.map(|row| format!("{row}\n")).collect::<String>());
    }
    lab
}

#[track_caller]
fn assert_edit_changes_nothing(recording: &str, edit: impl Fn(usize, Value) -> Option<Value>) {
    let report = "cuer usage --all --by turn";
    assert_eq!(
        edited_rollouts(recording, edit).text(report),
        edited_rollouts(recording, |_, row| Some(row)).text(report)
    );
}

#[test]
fn codex_counts_without_a_running_total_are_told_from_their_repeats() {
    assert_edit_changes_nothing("codex-legacy-fork", |_, mut row| {
        if let Some(info) = row["payload"]
            .get_mut("info")
            .and_then(Value::as_object_mut)
        {
            info.remove("total_token_usage");
        }
        Some(row)
    });
}

#[test]
fn a_codex_replay_is_skipped_without_the_parents_header() {
    assert_edit_changes_nothing("codex-legacy-fork", |number, row| {
        (number == 0 || row["type"] != "session_meta").then_some(row)
    });
}

#[test]
fn codex_responses_that_share_an_id_each_count() {
    for id in ["relay", RANDOM_ID] {
        assert_edit_changes_nothing("codex-subagents", |_, mut row| {
            if row["type"] == "token_usage_record" {
                row["payload"]["response_id"] = id.into();
            }
            Some(row)
        });
    }
}

#[test]
fn an_old_opencode_message_counts_each_step_and_its_reasoning_once() {
    let lab = Lab::new();
    let storage = ".local/share/opencode/storage";
    let last = json!({ "total": 250, "input": 200, "output": 50, "reasoning": 20 });
    let message = json!({
        "id": "m",
        "sessionID": "s",
        "role": "assistant",
        "time": { "created": 1, "completed": 2 },
        "tokens": last,
    });
    lab.write(&format!("{storage}/message/s/m.json"), message.to_string());
    for (part, tokens) in [("a", json!({ "input": 100, "output": 10 })), ("b", last)] {
        lab.write(
            &format!("{storage}/part/m/{part}.json"),
            json!({ "type": "step-finish", "tokens": tokens }).to_string(),
        );
    }
    assert_eq!(counts(&lab), (2, 360));
}

#[test]
fn the_store_knows_whether_a_person_typed_the_latest_prompt() {
    let typed = |lab: &Lab| {
        lab.fresh();
        let store = rusqlite::Connection::open(lab.home.join(".cuer/meter.db")).unwrap();
        store
            .query_row("SELECT typed FROM thread", [], |row| {
                row.get::<_, Option<bool>>(0)
            })
            .unwrap()
    };
    let lab = Lab::new();
    let session = lab.session("a");
    assert_eq!(typed(&lab), Some(true));
    session.add(&session.row(json!({ "type": "user", "turnOrigin": "sdk" })));
    assert_eq!(typed(&lab), Some(false));
    for (recording, expected) in [
        ("codex-tool-loop", Some(false)),
        ("codex-rewind", Some(true)),
        ("pi-tool-loop", None),
    ] {
        let lab = Lab::new();
        lab.ok(&format!("cp -R $DATA/recordings/{recording}/home/. ~"));
        assert_eq!(typed(&lab), expected, "{recording}");
    }
}
