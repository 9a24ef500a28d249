//! A usage report as a table, with bars and a total.

use std::collections::BTreeSet;

use super::{Table, bar};
use crate::meter::{GroupBy, Spend, UsageRecord};
use crate::units::Count;

const BAR_WIDTH: usize = 8;

/// A column of figures.
struct Column {
    heading: &'static str,
    /// Each group takes the room of a column, so this one goes when there are more than this.
    most_groups: usize,
    cell: fn(&Spend) -> String,
}

const COLUMNS: [Column; 5] = [
    Column {
        heading: ">REQS",
        most_groups: 1,
        cell: |spend| count(spend.requests),
    },
    Column {
        heading: ">OUTPUT",
        most_groups: 2,
        cell: |spend| count(spend.tokens.output + spend.tokens.reasoning),
    },
    Column {
        heading: ">FRESH",
        most_groups: usize::MAX,
        cell: |spend| count(spend.tokens.fresh()),
    },
    Column {
        heading: ">CACHED",
        most_groups: 3,
        cell: |spend| count(spend.tokens.cache_read),
    },
    Column {
        heading: ">COST",
        most_groups: usize::MAX,
        cell: |spend| spend.price_tag(),
    },
];

pub fn table(rows: &[UsageRecord], by: &[GroupBy], total: &Spend) -> String {
    if rows.is_empty() {
        return "No usage in that period. `cuer doctor` shows where logs are looked for.".into();
    }
    let columns = || {
        COLUMNS
            .iter()
            .filter(|column| by.len() <= column.most_groups)
    };
    let figures = |spend| columns().map(move |column| (column.cell)(spend));

    // Costs cannot be compared while some are unknown.
    let unpriced = total.unpriced_tokens();
    let weight = |row: &UsageRecord| match unpriced {
        0 => row.spend.guarded_cost().0,
        _ => row.spend.tokens.fresh() as f64,
    };
    let heaviest = rows.iter().map(weight).fold(f64::MIN_POSITIVE, f64::max);
    let has_several_plans = rows
        .iter()
        .filter_map(plan_of)
        .collect::<BTreeSet<_>>()
        .len()
        > 1;

    let mut body = Vec::new();
    for row in rows {
        let mut cells = labels(row, by, has_several_plans);
        cells.extend(figures(&row.spend));
        cells.push(bar(weight(row) / heaviest, BAR_WIDTH));
        body.push(cells);
    }
    if by != [GroupBy::Total] {
        let mut cells = vec!["total".to_owned()];
        cells.resize(by.len(), String::new());
        cells.extend(figures(total));
        body.push(cells);
    }

    let heading = |group: &GroupBy| format!("~{}", group.name().to_uppercase());
    let mut headings: Vec<_> = by.iter().map(heading).collect();
    headings.extend(columns().map(|column| column.heading.to_owned()));
    // The bars need none.
    headings.push(String::new());
    let mut text = Table::new(headings).rows(body).render();
    if unpriced > 0 {
        text += &format!("\n\n{} tokens have no price. ", Count(unpriced));
        text += "Add one: cuer config set --price MODEL=IN,OUT";
    }
    text
}

/// A cell for each group. A task is named with its plan only if its id alone would be unclear.
fn labels(row: &UsageRecord, by: &[GroupBy], has_several_plans: bool) -> Vec<String> {
    let mut labels = row.labels.clone();
    if has_several_plans && let Some(plan) = plan_of(row) {
        for (label, group) in labels.iter_mut().zip(by) {
            if *group == GroupBy::Task {
                *label = format!("{plan}/{label}");
            }
        }
    }
    labels
}

/// Spend outside any plan has a placeholder there.
fn plan_of(row: &UsageRecord) -> Option<String> {
    let plan = row.parts.get("plan")?.to_string();
    plan.starts_with("plan-").then_some(plan)
}

fn count(amount: u64) -> String {
    Count(amount).to_string()
}
