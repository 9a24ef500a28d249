//! Reading logs as they really are: repeated, damaged, huge and shared.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Lab, column, dice, eventually, independent, sum};

#[test]
fn rows_of_one_reply_are_one_request_even_across_reads() {
    let lab = Lab::new();
    let session = lab.session("a");
    let mut row = session.reply(json!({ "input_tokens": 0, "output_tokens": 9 }));
    for output in [9, 9, 159, 9] {
        row["message"]["usage"]["output_tokens"] = output.into();
        session.add(&row);
        lab.fresh();
    }
    let total = lab.one("cuer usage --by total");
    assert_eq!(total["requests"], 1);
    assert_eq!(total["output"], 159);
}

#[test]
fn thousands_of_requests_that_repeat_grow_and_change_logs_each_count_once_at_their_largest() {
    let lab = Lab::new();
    let mut roll = dice(3);
    let sessions = ["a", "b", "c"].map(|id| lab.session(id));
    let mut rows: Vec<_> = (0..1500).map(|_| (sessions[0].input(0), 0)).collect();
    for _ in 0..6 {
        for session in &sessions {
            let mut log = String::new();
            for _ in 0..300 {
                let (row, largest) = &mut rows[roll(1500)];
                let tokens = 1 + roll(1000) as u64;
                row["sessionId"] = session.id.as_str().into();
                row["message"]["usage"]["input_tokens"] = tokens.into();
                *largest = tokens.max(*largest);
                log += &format!("{row}\n");
            }
            lab.append(&session.file, log);
        }
        let counted = rows
            .iter()
            .map(|(_, largest)| *largest)
            .filter(|largest| *largest > 0);
        // Days come from the sums, and turns from the requests themselves.
        for by in ["day", "turn"] {
            let report = lab.records(&format!("cuer usage --by {by}"));
            assert_eq!(sum(&report, "requests"), counted.clone().count() as u64);
            assert_eq!(sum(&report, "fresh"), counted.clone().sum::<u64>());
        }
    }
}

#[test]
fn a_fork_pays_only_for_its_own_requests_whenever_its_parent_is_read() {
    for order in [&["parent", "fork"][..], &["fork", "parent"], &["fork"]] {
        let lab = Lab::new();
        let mut paid = Lab::new().session("parent").input(5_000_000);
        paid["requestSessionId"] = "parent".into();
        for id in order {
            let session = lab.session(id);
            paid["sessionId"] = (*id).into();
            session.add(&paid);
            session.spend(7);
            lab.fresh();
        }
        assert_eq!(lab.one("cuer usage --session fork")["fresh"], 7);
        assert_eq!(lab.fresh(), if order.len() == 2 { 5_000_014 } else { 7 });
        assert!(
            !lab.text("cuer scan --state attention")
                .contains("claude:fork")
        );
    }
}

#[test]
fn a_last_line_counts_once_it_is_complete() {
    let lab = Lab::new();
    let session = lab.session("a");
    let row = session.input(5).to_string();
    lab.append(&session.file, &row[..40]);
    assert_eq!(lab.ok("cuer usage").stderr, "");
    lab.append(&session.file, format!("{}\n", &row[40..]));
    assert_eq!(lab.fresh(), 5);
    assert_eq!(lab.fresh(), 5, "when read again");
}

#[test]
fn every_whole_row_of_a_damaged_log_counts_and_the_loss_is_reported_once() {
    let lab = Lab::new();
    let session = lab.session("a");
    let cut = &session.input(1000).to_string()[..150];
    lab.append(
        &session.file,
        format!(
            "not json CANARY-CONTENT\n\0\0\0{}\n{cut}{}\n",
            session.input(1),
            session.input(2)
        ),
    );
    let with_text = |tokens, text: &[u8]| {
        session
            .input(tokens)
            .to_string()
            .split("CANARY-CONTENT")
            .map(str::as_bytes)
            .collect::<Vec<_>>()
            .join(text)
    };
    lab.append(
        &session.file,
        [
            with_text(4, b"\xff\xfe"),
            with_text(8, br"\ud83d"),
            Vec::new(),
        ]
        .join(&b'\n'),
    );
    let quoted = session.input(1000);
    let message = json!({ "content": quoted.to_string() });
    let result = json!({ "type": "user", "toolUseResult": quoted, "message": message });
    session.add(&session.row(result));

    let first = lab.fails(0, "cuer usage", "3 malformed lines");
    assert!(!first.stderr.contains("CANARY"));
    assert_eq!(first.records()[0]["fresh"], 15);
    assert_eq!(lab.ok("cuer usage").stderr, "");
}

#[test]
fn a_line_of_43_mb_counts_and_one_past_the_limit_is_skipped_with_a_warning() {
    let lab = Lab::new();
    let session = lab.session("a");
    lab.append(
        &session.file,
        session
            .input(1)
            .to_string()
            .replace("CANARY-CONTENT", &"x".repeat(43 << 20))
            + "\n",
    );
    lab.ok(&format!(
        "truncate -s +130M ~/{0} && echo >> ~/{0}",
        session.file
    ));
    session.spend(2);
    assert_eq!(
        lab.fails(0, "cuer usage", "1 line longer than 128 MB")
            .records()[0]["fresh"],
        3
    );
}

#[test]
fn a_gemini_reply_whose_tool_calls_are_null_counts() {
    let lab = Lab::new();
    let row = json!({
        "id": "a",
        "type": "gemini",
        "timestamp": "2027-01-01T00:00:00Z",
        "tokens": { "input": 7 },
        "toolCalls": null,
    });
    lab.write(".gemini/tmp/app/chats/session-a.jsonl", format!("{row}\n"));
    assert_eq!(lab.fresh(), 7);
}

#[test]
fn old_codex_totals_that_repeat_are_one_request() {
    let lab = Lab::new();
    let usage = |[input, output, reasoning]: [u64; 3]| {
        json!({
            "input_tokens": input,
            "output_tokens": output,
            "reasoning_output_tokens": reasoning,
        })
    };
    let count = |total: [u64; 3], last: [u64; 3]| {
        let info = json!({ "total_token_usage": usage(total), "last_token_usage": usage(last) });
        let payload = json!({ "type": "token_count", "info": info });
        json!({ "timestamp": "2027-01-01T00:00:00Z", "type": "event_msg", "payload": payload })
    };
    let first = count([100, 0, 0], [100, 0, 0]);
    lab.write(
        ".codex/sessions/rollout-a.jsonl",
        format!(
            "{first}\n{first}\n{}\n",
            count([100, 200, 150], [0, 200, 150])
        ),
    );
    let total = lab.records("cuer usage --all");
    assert_eq!(
        ["requests", "input", "output", "reasoning"].map(|field| sum(&total, field)),
        [2, 100, 50, 150]
    );
}

#[test]
fn sessions_whose_headers_lack_an_id_are_kept_apart_by_their_files_names() {
    let lab = Lab::new();
    let at = "2027-01-01T00:00:00Z";
    for id in ["a", "b"] {
        let usage = json!({ "response_id": id, "usage": { "input_tokens": 1 } });
        let record = json!({ "type": "token_usage_record", "timestamp": at, "payload": usage });
        lab.write(
            &format!(".codex/sessions/{id}.jsonl"),
            format!("{}\n{record}\n", json!({ "type": "session_meta" })),
        );
        let entry = json!({ "type": "usage", "id": id, "timestamp": at, "usage": { "output": 1 } });
        lab.write(
            &format!(".pi/agent/sessions/app/0_{id}.jsonl"),
            format!("{}\n{entry}\n", json!({ "type": "session" })),
        );
    }
    assert_eq!(
        column(&lab.records("cuer usage --all"), "key"),
        "codex:a codex:b pi:a pi:b"
    );
}

#[test]
fn a_better_reader_reads_live_logs_again_and_keeps_the_history_of_deleted_ones() {
    let lab = Lab::new();
    let live = lab.session("live");
    let mut row = live.input(99);
    live.add(&row);
    lab.session("gone").spend(200);
    assert_eq!(lab.fresh(), 299);
    // As if the first reader had misread it: a count that is merely met again never shrinks.
    row["message"]["usage"]["input_tokens"] = 10.into();
    lab.write(&live.file, format!("{row}\n"));
    lab.ok("rm ~/.claude/projects/app/gone.jsonl");
    lab.sql(".cuer/meter.db", "UPDATE log SET version = 0");
    assert_eq!(lab.fresh(), 210);
}

#[test]
fn logs_are_found_through_links_and_configured_roots() {
    let lab = Lab::new();
    assert_eq!(lab.ok("cuer usage").stdout, "");
    for (tokens, moved) in [
        (1, "mv .claude work"),
        (2, "mv .claude play"),
        (4, "mv .claude/projects/app far"),
    ] {
        lab.session(&format!("s{tokens}")).spend(tokens);
        lab.ok(&format!("cd && {moved}"));
    }
    lab.ok("cd && mv .claude/projects elsewhere && ln -s ~/elsewhere .claude/projects");
    lab.ok("cd && ln -s ~/far elsewhere/app && ln -s . far/loop");
    assert_eq!(lab.fresh(), 4);
    lab.ok("cuer config set --root claude=~/work && cuer config set --root claude=~/play");
    assert_eq!(lab.fresh(), 7);
}

#[test]
fn twenty_status_lines_on_an_empty_store_all_answer_alike() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend(500_000).prompt();
    session.spend(1_500_000);
    let ask = r#"echo '{"session_id":"a"}' | cuer usage --statusline"#;
    let lines = lab.text(&format!("for i in $(seq 20); do {ask} & done | uniq -c"));
    assert_eq!(
        lines.trim(),
        "20 WARN turn 1.5M (warn 1M, kill 3M) · session 2M $2.00 · today 2M $2.00"
    );
}

#[test]
fn a_read_that_is_killed_loses_and_doubles_nothing() {
    let lab = Lab::new();
    for id in 0..30 {
        let session = lab.session(&format!("s{id}"));
        lab.append(
            &session.file,
            (0..400)
                .map(|_| format!("{}\n", session.input(3)))
                .collect::<String>(),
        );
    }
    for wait in [0.01, 0.03, 0.06, 0.1, 0.15, 0.22] {
        lab.ok(&format!(
            "cuer usage & sleep {wait}; kill -9 $!; wait; true"
        ));
    }
    assert_eq!(lab.fresh(), 30 * 400 * 3);
}

#[test]
fn tail_streams_each_request_once_and_ends_cleanly() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend_at("2020-01-01T00:00:00Z", 1);
    session.spend(10);
    let mut tail = lab.spawn("exec cuer tail --interval 1h");
    eventually("the first request", || tail.stdout().lines().count() == 1);
    session.spend(20).prompt();
    session.spend(40);
    eventually("the others", || tail.stdout().lines().count() == 3);
    tail.signal(Signal::TERM);
    let ran = tail.finish();
    assert_eq!(ran.code, 0);
    assert_eq!(column(&ran.records(), "fresh"), "10 20 40");
    assert_eq!(column(&ran.records(), "turn_tokens"), "11 31 40");
}

#[test]
fn a_root_can_be_keyed_by_the_providers_name() {
    let lab = Lab::new();
    lab.session("a").spend(5);
    lab.ok("mv ~/.claude ~/work");
    lab.write(
        ".cuer/config.json",
        json!({ "roots": { "claude-code": ["~/work"] } }).to_string(),
    );
    assert_eq!(lab.fresh(), 5);
}

#[test]
fn the_hook_reads_its_log_through_links_at_any_level() {
    for (linked, transcript) in [
        (&[".claude"][..], ".claude/projects/app"),
        (
            &[".claude", ".claude/projects", ".claude/projects/app"],
            ".claude/projects/app",
        ),
        (&[".claude/projects"], "real0/app"),
        (&[".claude/projects/app"], "real0"),
    ] {
        let lab = Lab::new();
        let session = lab.session("a");
        for (number, path) in linked.iter().enumerate() {
            lab.ok(&format!(
                "cd && mv {path} real{number} && ln -s ~/real{number} {path}"
            ));
        }
        lab.ok("cuer config set --mode enforce && cuer usage");
        session.spend(5_000_000);
        let transcript = lab.home.join(transcript).join("a.jsonl");
        let call = json!({
            "hook_event_name": "PreToolUse",
            "session_id": "a",
            "transcript_path": transcript,
        });
        assert_eq!(
            lab.one(&format!("echo '{call}' | cuer hook"))["continue"],
            false,
            "{linked:?}"
        );
        assert_eq!(lab.fresh(), 5_000_000);
    }
}

#[test]
fn of_a_cowork_session_only_the_conversation_is_read() {
    let lab = Lab::new();
    lab.ok("cp -R $DATA/cases/claude-cowork-dir/home/. ~");
    let directory = "Library/Application Support/Claude/local-agent-mode-sessions/w1/g1/local_1";
    let stray = format!("{}\n", Lab::new().session("stray").input(7));
    for file in [
        "audit.jsonl",
        "outputs/data.jsonl",
        "outputs/projects/data.jsonl",
        ".claude/history.jsonl",
    ] {
        lab.write(&format!("{directory}/{file}"), &stray);
    }
    assert_eq!(lab.fresh(), 2500);
}

/// What `doctor` says of the sums. It says nothing if they are right.
const SUMS_CHECK: &str = "grep -A1 ' sums:' || true";

#[test]
fn doctor_finds_sums_that_are_wrong_and_rebuilds_them_without_the_logs() {
    let lab = Lab::new();
    lab.session("a").spend(5).spend(7);
    lab.ok("cuer usage && rm -r ~/.claude");
    let damage = "UPDATE rollup SET input = 1000; DELETE FROM directory";
    lab.sql(".cuer/meter.db", damage);
    let shown = lab.transcript(&format!(
        "cuer doctor 2>&1 | {SUMS_CHECK}
         cuer doctor --rebuild 2>&1 | {SUMS_CHECK}"
    ));
    insta::assert_snapshot!(shown, @r"
    $ cuer doctor 2>&1 | grep -A1 ' sums:' || true
    fail  sums: the index does not match the stored requests; the sums do not match the stored requests
          fix: cuer doctor --rebuild
    $ cuer doctor --rebuild 2>&1 | grep -A1 ' sums:' || true
    ");
    assert_eq!(lab.fresh(), 12);
}

#[test]
fn doctor_rebuilds_nothing_from_requests_that_are_damaged() {
    let lab = Lab::new();
    lab.session("a").spend(5);
    lab.ok("cuer usage");
    lab.sql(".cuer/meter.db", "UPDATE bundle SET requests = x'ff'");
    let shown = lab.transcript(&format!(
        "cuer doctor 2>&1 | {SUMS_CHECK}
         cuer doctor --rebuild"
    ));
    insta::assert_snapshot!(shown, @r"
    $ cuer doctor 2>&1 | grep -A1 ' sums:' || true
    fail  sums: meter.db has a damaged row of requests
          fix: restore it from a backup of its whole directory
    $ cuer doctor --rebuild
    error: meter.db has a damaged row of requests
    hint: restore it from a backup of its whole directory
    [exit 1]
    ");
    assert_eq!(lab.fresh(), 5);
}

#[test]
fn what_an_agent_reported_counts_once_when_its_log_is_found_later() {
    let lab = Lab::with_plan(&independent(1));
    let claude = r#"
        touch $CUER_TASK
        until [ "$1" = --session-id ]; do shift; done
        mkdir -p ~/elsewhere/projects/app
        for id in a b c d; do
            jq -nc --arg session "$2" --arg id $id '{
                type: "assistant", sessionId: $session, timestamp: (now | todate),
                message: { id: $id, usage: { input_tokens: 1000, output_tokens: 0 } }
            }' | tee -a ~/elsewhere/projects/app/$2.jsonl
        done
        echo '{"type":"result","is_error":false}'"#;
    lab.program("claude", claude);
    lab.ok("cuer add-account --provider claude-code --name main && cuer run");
    let spent = "cuer usage --by task,agent";
    assert_eq!(lab.one(spent)["key"], "T1,cuer");
    assert_eq!(lab.one(spent)["fresh"], 4000);

    lab.ok("cuer config set --root claude=~/elsewhere");
    assert_eq!(lab.one(spent)["key"], "T1,claude");
    assert_eq!(lab.one(spent)["fresh"], 4000);
}
