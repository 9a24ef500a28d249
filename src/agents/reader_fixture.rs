//! What the readers' tests share.

use std::path::Path;

use serde_json::Value;

use super::{Findings, LogFormat, Logs};
use crate::units::Time;

/// The date so many seconds after the start of 2026.
pub fn date(seconds: i64) -> Time {
    const START: i64 = 1_767_225_600_000;
    Time(START + seconds * 1000)
}

/// Reads a log of lines as if it grew row by row, so that the reader's state is stored each time.
pub fn read_rows(logs: &Logs, file: &str, rows: &[Value]) -> Findings {
    let file = Path::new(file);
    let Some(LogFormat::Lines(open)) = (logs.format)(file) else {
        panic!("{} is not a log of lines", file.display());
    };
    let mut found = Findings::default();
    let mut state = String::new();
    for row in rows.iter().map(Value::to_string) {
        let mut reader = open(file, &state);
        if reader.sieve().passes(row.as_bytes()) {
            reader.read(&row, &mut found).unwrap();
        }
        state = reader.state();
    }
    found
}

/// Such as `a: turn 10 20 (open)`. Each thread shows its parent, its turns and the fresh tokens of
/// its requests in the order of their positions, and whether it was left open.
pub fn summary(found: &Findings) -> String {
    let mut threads = Vec::new();
    for thread in &found.threads {
        let turns = thread.turns.iter().map(|turn| (*turn, "turn".to_owned()));
        let requests = thread.requests.iter();
        let requests = requests.map(|it| (it.position, it.reading.tokens.fresh().to_string()));
        let mut rows: Vec<_> = turns.chain(requests).collect();
        rows.sort_by_key(|(position, _)| *position);

        let mut words = vec![match &thread.parent {
            Some(parent) => format!("{} under {parent}:", thread.id),
            None => format!("{}:", thread.id),
        }];
        words.extend(rows.into_iter().map(|(_, word)| word));
        if thread.activity.is_some_and(|activity| activity.open) {
            words.push("(open)".into());
        }
        threads.push(words.join(" "));
    }
    threads.join("; ")
}
