//! UsageRecord in Prometheus's text format, for node_exporter's textfile collector.

use crate::meter::UsageRecord;
use crate::text::{join, printable};

/// Gauges, since a period moves and a new price changes the past.
pub fn render(rows: &[UsageRecord], machine_id: &str) -> String {
    let labels = |row: &UsageRecord| {
        let escaped = |value: String| {
            printable(&value)
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('\n', r"\n")
        };
        format!(
            "machine_id=\"{machine_id}\"{}",
            join(
                row.parts
                    .iter()
                    .map(|(name, part)| format!(",{name}=\"{}\"", escaped(part.to_string()))),
                ""
            )
        )
    };
    let metric = |name: &str, help: &str, samples: &dyn Fn(&UsageRecord) -> Vec<(String, f64)>| {
        let lines = rows.iter().flat_map(|row| {
            samples(row).into_iter().map(move |(label, value)| {
                format!("cuer_{name}{{{}{label}}} {value}\n", labels(row))
            })
        });
        format!(
            "# HELP cuer_{name} {help}\n# TYPE cuer_{name} gauge\n{}",
            join(lines, "")
        )
    };
    let tokens = |row: &UsageRecord| {
        let tokens = row.spend.tokens;
        let kinds = [
            ("input", tokens.input),
            ("cache_write", tokens.cache_write),
            ("cache_read", tokens.cache_read),
            ("output", tokens.output),
            ("reasoning", tokens.reasoning),
        ];
        kinds
            .map(|(kind, count)| (format!(",kind=\"{kind}\""), count as f64))
            .into()
    };
    let plain = |value: Option<f64>| {
        value
            .map(|value| (String::new(), value))
            .into_iter()
            .collect()
    };
    [
        metric("requests", "Requests to models in the period.", &|row| {
            plain(Some(row.spend.requests as f64))
        }),
        metric("tokens", "Tokens in the period, by kind.", &tokens),
        metric(
            "cost_usd",
            "The cost of the tokens that have a price.",
            &|row| plain(row.spend.cost().map(f64::from)),
        ),
        metric(
            "unpriced_tokens",
            "Tokens of models with no known price.",
            &|row| plain(Some(row.spend.unpriced_tokens() as f64)),
        ),
    ]
    .concat()
}
