//! Stores of the first release, and logs that a newer reader reads again.

use serde_json::json;

use crate::support::{Lab, column, sum};

/// The logs from which the first release wrote `stores/1-five-agents`, in the home `/home/dev`.
const LOGS: [&str; 6] = [
    "cases/claude-gateway-same-id",
    "cases/codex-fast-tier",
    "recordings/claude-blocks-subagent",
    "recordings/gemini-tool-loop",
    "recordings/opencode-undo",
    "recordings/pi-resume-fork",
];
const OPENCODE: &str = ".local/share/opencode/opencode.db";
const GATEWAY: &str = "~/.claude/projects/-home-dev-app/11111111-2222-4333-8444-555555555555.jsonl";

fn with_logs() -> Lab {
    let lab = Lab::new();
    for logs in LOGS {
        lab.ok(&format!("cp -R $DATA/{logs}/home/. ~"));
    }
    lab
}

fn add_released_store(lab: &Lab) {
    lab.ok("mkdir ~/.cuer && cp $DATA/stores/1-five-agents/meter.db ~/.cuer");
    let moved = format!(
        "replace(CAST(path AS TEXT), '/home/dev', '{}')",
        lab.home.display()
    );
    lab.sql(
        ".cuer/meter.db",
        &format!("UPDATE log SET path = CAST({moved} AS BLOB)"),
    );
}

/// The requests and the fresh tokens of each group.
fn counts(lab: &Lab, flags: &str) -> String {
    let rows = lab.records(&format!("cuer usage --all {flags}"));
    format!("{}: {}", column(&rows, "requests"), column(&rows, "fresh"))
}

/// Makes every log look as if an earlier reader had read it.
fn raise_versions(lab: &Lab) {
    lab.sql(".cuer/meter.db", "UPDATE log SET version = 0, stamp = 0");
}

#[test]
fn released_stores_keep_every_request_when_the_logs_are_gone() {
    // As the first release reports them.
    for (store, by_agent) in [
        ("1", "17 5: 584100 17480"),
        ("1-five-agents", "9 1 5 7 9: 31791 42000 7143 66108 30986"),
    ] {
        let lab = Lab::new();
        lab.ok(&format!(
            "mkdir ~/.cuer && cp $DATA/stores/{store}/meter.db ~/.cuer"
        ));
        assert_eq!(counts(&lab, "--by agent"), by_agent);
        // Turns are summed from the requests themselves.
        let turns = lab.records("cuer usage --all --by turn");
        assert_eq!(sum(&turns, "fresh"), lab.fresh());
        assert!(
            !lab.run("cuer doctor").stdout.contains("\"sums\""),
            "{store}"
        );
    }
}

#[test]
fn a_released_store_whose_logs_are_there_ends_up_like_a_new_one() {
    let upgraded = with_logs();
    add_released_store(&upgraded);
    let report = "cuer usage --all --by turn && cuer usage --all --by day,model";
    assert_eq!(upgraded.text(report), with_logs().text(report));
}

#[test]
fn a_released_store_loses_nothing_to_logs_that_were_cut_or_undone() {
    let lab = with_logs();
    add_released_store(&lab);
    lab.ok(&format!("rm {GATEWAY} ~/.claude/projects/*/99999999*"));
    lab.ok("find ~ -name '*.jsonl' | while read log; do
                head -n $(($(wc -l < $log) / 2)) $log > ~/half; cp ~/half $log
            done");
    lab.sql(
        OPENCODE,
        "DELETE FROM event; DELETE FROM message WHERE rowid > 2",
    );
    let without_logs = Lab::new();
    add_released_store(&without_logs);
    assert_eq!(
        counts(&lab, "--by turn"),
        counts(&without_logs, "--by turn")
    );
    raise_versions(&lab);
    assert_eq!(
        counts(&lab, "--by turn"),
        counts(&without_logs, "--by turn")
    );
}

#[test]
fn the_one_request_that_stood_for_many_stays_only_if_its_row_is_gone() {
    // The first release kept the third of this session's requests, and took the other
    // session's for a copy.
    for (rows_left, expected) in [(6, "4: 7150"), (4, "4: 7150"), (2, "3: 4950")] {
        let lab = with_logs();
        add_released_store(&lab);
        lab.ok(&format!(
            "head -n {rows_left} {GATEWAY} > ~/rest && cp ~/rest {GATEWAY}"
        ));
        let report = lab.records("cuer usage --all --by model | grep sonnet-4-6");
        assert_eq!(
            format!("{}: {}", report[0]["requests"], report[0]["fresh"]),
            expected,
            "{rows_left}"
        );
    }
}

#[test]
fn a_newer_reader_corrects_a_whole_file_and_keeps_what_has_left_it() {
    let lab = Lab::new();
    let reply = |id: &str, second: u8, input: u64| {
        let timestamp = format!("2027-01-01T00:00:0{second}Z");
        json!({ "id": id, "type": "gemini", "timestamp": timestamp, "tokens": { "input": input } })
    };
    let write = |messages| {
        let document = json!({ "sessionId": "a", "messages": messages });
        lab.write(".gemini/tmp/app/chats/session-a.json", document.to_string());
    };
    write(vec![
        reply("misread", 1, 900),
        reply("old name", 2, 20),
        reply("rewound", 3, 3),
    ]);
    assert_eq!(counts(&lab, ""), "3: 923");
    write(vec![reply("misread", 1, 100), reply("new name", 2, 20)]);
    raise_versions(&lab);
    assert_eq!(counts(&lab, ""), "3: 123");
}

#[test]
fn a_newer_reader_corrects_a_database_and_keeps_what_was_undone() {
    let lab = Lab::new();
    lab.ok("cp -R $DATA/recordings/opencode-undo/home/. ~");
    let before = lab.fresh();
    let less = "data = json_set(data, '$.tokens.input', (data ->> '$.tokens.input') - 5)";
    lab.sql(
        OPENCODE,
        &format!(
            "DELETE FROM event; UPDATE message SET {less} WHERE id = (SELECT max(id) FROM message)"
        ),
    );
    raise_versions(&lab);
    assert_eq!(lab.fresh(), before - 5);
}
