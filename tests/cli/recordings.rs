//! Logs of the real agents, against what their mock model served.

use std::fs;

use serde_json::Value;

use crate::support::{Lab, REPOSITORY, data, dice, sum};

fn names() -> Vec<String> {
    let entries = fs::read_dir(format!("{REPOSITORY}/tests/data/recordings"))
        .unwrap()
        .flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    names.sort();
    assert!(names.len() >= 46);
    names
}

fn copy_of(name: &str) -> (Lab, Value) {
    let mut lab = Lab::new();
    let truth = data(&format!("recordings/{name}/truth.json"));
    for (variable, value) in truth["env"].as_object().into_iter().flatten() {
        lab.export(
            variable,
            value
                .as_str()
                .unwrap()
                .replace("$HOME", lab.home.to_str().unwrap()),
        );
    }
    lab.ok(&format!("cp -R $DATA/recordings/{name}/home/. ~"));
    (lab, truth)
}

#[track_caller]
fn assert_true_to(truth: &Value, lab: &Lab, name: &str) {
    let ran = lab.ok("cuer usage --all --by turn");
    let turns = ran.records();
    assert_eq!(ran.stderr, "", "{name}");
    for count in [
        "input",
        "cache_write",
        "cache_read",
        "output",
        "reasoning",
        "fresh",
    ] {
        assert_eq!(
            sum(&turns, count),
            truth["totals"][count],
            "{name}: {count}"
        );
    }
    assert_eq!(lab.fresh(), truth["totals"]["fresh"], "{name}");
    let scan = lab.records("cuer scan --all");
    for session in truth["sessions"].as_array().unwrap() {
        let spent: Vec<_> = turns
            .iter()
            .filter(|turn| turn["session"] == session["key"])
            .map(|turn| &turn["fresh"])
            .collect();
        assert_eq!(
            spent,
            session["turns"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|turn| **turn != 0)
                .collect::<Vec<_>>(),
            "{name}"
        );
        let seen = scan.iter().find(|seen| seen["key"] == session["key"]);
        assert_eq!(
            seen.map_or(&Value::from(0), |seen| &seen["turn_tokens"]),
            &session["turn_tokens"],
            "{name}"
        );
    }
}

#[test]
fn every_total_and_turn_matches_and_no_content_is_kept() {
    for name in names() {
        let (lab, truth) = copy_of(&name);
        assert_true_to(&truth, &lab, &name);
        lab.ok("touch $(find ~ -name '*.jsonl' -o -name opencode.db) ~/x");
        assert_true_to(&truth, &lab, &name);
        let outputs = "cuer tail --once --since 2020-01-01; cuer scan --all
            cuer usage --all --by project,model; cuer status";
        lab.ok(&format!("({outputs}) > ~/.cuer/outputs 2>&1"));
        lab.exits(1, "grep -ra CANARY-CONTENT ~/.cuer");
    }
}

#[test]
fn logs_read_in_any_pieces_and_any_order_give_the_same() {
    for (seed, name) in (0..).zip(
        names()
            .into_iter()
            .filter(|name| !name.starts_with("opencode")),
    ) {
        let (lab, truth) = copy_of(&name);
        let mut throw = dice(seed);
        let listing = lab.text("cd && find . -name '*.jsonl' | sort");
        let mut unwritten: Vec<_> = listing
            .lines()
            .map(|path| (path, fs::read(lab.home.join(path)).unwrap()))
            .collect();
        unwritten.iter().for_each(|(path, _)| lab.write(path, ""));
        while !unwritten.is_empty() {
            let index = throw(unwritten.len());
            let (path, rest) = &mut unwritten[index];
            let length = if throw(5) == 0 {
                rest.len()
            } else {
                throw(rest.len() + 1)
            };
            lab.append(path, rest.drain(..length));
            unwritten.retain(|(_, rest)| !rest.is_empty());
            lab.fresh();
        }
        assert_true_to(&truth, &lab, &name);
    }
}

#[test]
fn key_order_spacing_and_line_ends_do_not_matter() {
    fn respaced(value: &Value) -> String {
        match value {
            Value::Object(fields) => {
                let fields = fields
                    .iter()
                    .rev()
                    .map(|(key, value)| format!("{} : {}", Value::from(&**key), respaced(value)));
                format!("{{ {} }}", fields.collect::<Vec<_>>().join(" , "))
            }
            other => other.to_string(),
        }
    }
    for name in names()
        .into_iter()
        .filter(|name| !name.starts_with("opencode"))
    {
        let (lab, truth) = copy_of(&name);
        for path in lab.text("cd && find . -name '*.jsonl'").lines() {
            let rows: String = lab
                .read(path)
                .lines()
                .map(|row| respaced(&serde_json::from_str(row).unwrap()) + "\r\n")
                .collect();
            lab.write(path, rows);
        }
        assert_true_to(&truth, &lab, &name);
    }
}

#[test]
fn history_outlives_logs_that_are_compressed_moved_truncated_or_deleted() {
    let (lab, truth) = copy_of("codex-tool-loop");
    assert_true_to(&truth, &lab, "live");
    for path in lab
        .text("cd && find .codex -name 'rollout-*.jsonl'")
        .lines()
    {
        let packed = zstd::encode_all(lab.read(path).as_bytes(), 1).unwrap();
        lab.write(
            &format!(
                ".codex/archived_sessions/{}.zst",
                path.rsplit('/').next().unwrap()
            ),
            packed,
        );
        lab.ok(&format!("truncate -s 0 ~/{path}"));
    }
    assert_true_to(&truth, &lab, "compressed");
    lab.ok("rm -r ~/.cuer");
    assert_true_to(&truth, &lab, "compressed, read afresh");
    lab.ok("rm -r ~/.codex");
    assert_true_to(&truth, &lab, "deleted");
}

#[test]
fn an_opencode_database_without_events_is_still_followed() {
    let (lab, truth) = copy_of("opencode-tool-loop");
    let database = ".local/share/opencode/opencode.db";
    lab.sql(database, "DROP TABLE event");
    assert_true_to(&truth, &lab, "without events");
    let grow = "data = json_set(data, '$.tokens.input', (data ->> '$.tokens.input') + 5),
        time_updated = time_updated + 60000";
    lab.sql(
        database,
        &format!("UPDATE message SET {grow} WHERE id = (SELECT max(id) FROM message)"),
    );
    assert_eq!(lab.fresh() - 5, truth["totals"]["fresh"]);
}

/// A small fuzzer: whatever is done to a log, cuer goes on, prints only records, and
/// keeps no content.
#[test]
fn mangled_logs_never_crash_a_reader_or_leak() {
    let rounds: u64 = std::env::var("FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let splices = [
        "\0",
        "\"",
        "{",
        "}",
        "[",
        "\n",
        "\\",
        "null",
        "-1",
        "1e400",
        "99999999999999999999",
        "\u{1b}[2J",
        "é",
    ];
    for (seed, name) in (0..).zip(names().iter().cycle().take(names().len() * rounds as usize)) {
        let (lab, _) = copy_of(name);
        let mut throw = dice(seed);
        for path in lab
            .text("cd && find . -name '*.jsonl' -o -name opencode.db | sort")
            .lines()
        {
            let mut bytes = fs::read(lab.home.join(path)).unwrap();
            let values: Vec<_> = memchr::memmem::find_iter(&bytes, b"\":").collect();
            for _ in 0..40 {
                let start = if values.is_empty() || throw(2) == 0 {
                    throw(bytes.len())
                } else {
                    values[throw(values.len())] + 2
                };
                let start = start.min(bytes.len() - 1);
                let splice = splices[throw(splices.len())];
                let end = (start
                    + if path.ends_with(".db") {
                        splice.len()
                    } else {
                        throw(12)
                    })
                .min(bytes.len());
                bytes.splice(start..end, splice.bytes());
            }
            lab.write(path, bytes);
        }
        let ran = lab.ok("cuer usage --all --by turn,day,model && cuer scan --all &&
             cuer tail --once --since 1970-01-01");
        assert!(
            ran.records()
                .iter()
                .all(|record| record["type"].is_string())
                && !ran.stderr.contains("CANARY"),
            "{name} {seed}"
        );
    }
}

#[test]
fn every_small_case_gives_its_totals() {
    let cases: Vec<_> = fs::read_dir(format!("{REPOSITORY}/tests/data/cases"))
        .unwrap()
        .flatten()
        .collect();
    assert!(cases.len() >= 11);
    for name in cases
        .iter()
        .map(|case| case.file_name().into_string().unwrap())
    {
        let lab = Lab::new();
        lab.ok(&format!("cp -R $DATA/cases/{name}/home/. ~"));
        let ran = lab.ok("cuer usage --all --by total");
        assert_eq!(ran.stderr, "", "{name}");
        let total = ran.records().remove(0);
        for (field, expected) in data(&format!("cases/{name}/truth.json"))["totals"]
            .as_object()
            .unwrap()
        {
            assert_eq!(&total[field], expected, "{name}: {field}");
        }
        assert_eq!(total["unpriced_tokens"], 0, "{name}");
    }
}
