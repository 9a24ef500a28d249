//! Usage in Prometheus's text format, for node_exporter's textfile collector.

use crate::meter::{Spend, UsageRecord};
use crate::text::printable;

/// A gauge, never a counter: a period moves, and a new price changes the past.
struct Metric {
    name: &'static str,
    help: &'static str,
    samples: fn(&Spend) -> Vec<Sample>,
}

struct Sample {
    /// The value of its `kind` label, if it has one.
    kind: Option<&'static str>,
    value: f64,
}

const METRICS: [Metric; 4] = [
    Metric {
        name: "cuer_requests",
        help: "Requests to models in the period.",
        samples: |spend| only(spend.requests as f64),
    },
    Metric {
        name: "cuer_tokens",
        help: "Tokens in the period, by kind.",
        samples: tokens_by_kind,
    },
    Metric {
        name: "cuer_cost_usd",
        help: "The cost of the tokens that have a price.",
        samples: |spend| spend.cost().map_or_else(Vec::new, |cost| only(cost.0)),
    },
    Metric {
        name: "cuer_unpriced_tokens",
        help: "Tokens of models with no known price.",
        samples: |spend| only(spend.unpriced_tokens() as f64),
    },
];

pub fn render(rows: &[UsageRecord], machine_id: &str) -> String {
    let labels: Vec<_> = rows.iter().map(|row| labels(row, machine_id)).collect();
    let mut text = String::new();
    for Metric {
        name,
        help,
        samples,
    } in METRICS
    {
        text += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n");
        for (row, labels) in rows.iter().zip(&labels) {
            for Sample { kind, value } in samples(&row.spend) {
                text += &match kind {
                    Some(kind) => format!("{name}{{{labels},kind=\"{kind}\"}} {value}\n"),
                    None => format!("{name}{{{labels}}} {value}\n"),
                };
            }
        }
    }
    text
}

fn only(value: f64) -> Vec<Sample> {
    vec![Sample { kind: None, value }]
}

fn tokens_by_kind(Spend { tokens, .. }: &Spend) -> Vec<Sample> {
    let sample = |kind, count: u64| Sample {
        kind: Some(kind),
        value: count as f64,
    };
    vec![
        sample("input", tokens.input),
        sample("cache_write", tokens.cache_write),
        sample("cache_read", tokens.cache_read),
        sample("output", tokens.output),
        sample("reasoning", tokens.reasoning),
    ]
}

fn labels(row: &UsageRecord, machine_id: &str) -> String {
    let mut labels = format!("machine_id=\"{machine_id}\"");
    for (name, part) in row.parts.iter() {
        labels += &format!(",{name}=\"{}\"", escape(&part.to_string()));
    }
    labels
}

fn escape(value: &str) -> String {
    printable(value)
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
}
