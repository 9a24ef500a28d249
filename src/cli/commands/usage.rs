use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::cli::output::{Format, Table, bar};
use crate::cli::output::{prometheus, statusline};
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::meter::{Filter, Group, Meter, Query, RefreshScope, Spend, UsageRecord};
use crate::units::{Count, Usd, When, Zone};

/// Report what every agent on this machine has spent
///
/// Fresh tokens are all but the cache reads. Cost is at API list prices; a `+` after it means that some tokens have
/// no price. Add one with `cuer config set --price`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer usage --by day,model --since 30d\n  cuer usage --by task\n  cuer usage --since 1d --fail-over 50"
)]
pub struct Args {
    /// From this long ago, or this date [default: 7d]
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Up to this long ago, or through this date
    #[arg(long, value_name = "WHEN")]
    until: Option<When>,
    /// From the very beginning
    #[arg(long, conflicts_with = "since")]
    all: bool,
    /// What to group by; several make a row for each combination
    #[arg(
        long,
        value_name = "GROUPS",
        value_delimiter = ',',
        default_value = "session"
    )]
    by: Vec<Group>,
    /// For days and dates, such as Europe/Paris [default: the system's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<Zone>,
    #[command(flatten)]
    filter: FilterFlags,
    /// Exit 5 if the total is over this many dollars, or over a count of fresh tokens such as 3M
    #[arg(long, value_name = "LIMIT", value_parser = ceiling)]
    fail_over: Option<Ceiling>,
    /// Read Claude Code's status-line JSON on stdin, and print one line
    #[arg(long)]
    statusline: bool,
}

#[derive(clap::Args)]
struct FilterFlags {
    /// Only these agents
    #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<String>,
    /// Only this project: a directory, or the end of its path
    #[arg(long, value_name = "DIR")]
    project: Option<String>,
    /// Only sessions whose key, or id, begins so
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
}

impl From<FilterFlags> for Filter {
    fn from(flags: FilterFlags) -> Self {
        Self {
            agents: flags.agents,
            project: flags.project,
            session: flags.session,
        }
    }
}

#[derive(Clone, Copy)]
enum Ceiling {
    Dollars(Usd),
    Tokens(Count),
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    if args.statusline {
        return out.raw(&statusline::line(app)?);
    }
    let zone = args.timezone.unwrap_or_default();
    let period = When::period(args.since, args.until, args.all, &zone)?;
    let query = Query {
        period,
        by: args.by,
        zone,
        filter: Filter::from(args.filter).resolve(".".as_ref(), &app.env)?,
    };
    let meter = Meter::open(app.machine()?)?;
    meter.refresh(&RefreshScope::All)?;
    let rows = meter.report(&query)?;
    let total = rows.iter().map(|row| row.spend).sum::<Spend>();
    match out.format {
        Format::Prometheus => out.raw(&prometheus::render(&rows, &meter.machine.id()?))?,
        _ => out.list(&rows, |rows| table(rows, &query.by, total))?,
    }
    match args.fail_over {
        Some(Ceiling::Dollars(limit)) if total.guarded_cost() > limit => {
            let caveat = if total.unpriced_tokens() > 0 {
                ", with unpriced tokens at the stand-in rate,"
            } else {
                ""
            };
            bail!(Failure::refused(format!(
                "{}{caveat} is over the limit of {limit}",
                total.guarded_cost()
            )))
        }
        Some(Ceiling::Tokens(limit)) if total.tokens.fresh() > limit.0 => {
            bail!(Failure::refused(format!(
                "{} fresh tokens is over the limit of {limit}",
                Count(total.tokens.fresh())
            )))
        }
        _ => Ok(()),
    }
}

fn table(rows: &[UsageRecord], by: &[Group], total: Spend) -> String {
    if rows.is_empty() {
        return "No usage in that period. `cuer doctor` shows where logs are looked for.".into();
    }
    let unpriced = total.unpriced_tokens();
    let weight = |spend: &Spend| {
        if unpriced > 0 {
            spend.tokens.fresh() as f64
        } else {
            spend.guarded_cost().0
        }
    };
    let heaviest = rows
        .iter()
        .map(|row| weight(&row.spend))
        .fold(f64::MIN_POSITIVE, f64::max);
    // Each further group takes the room of a column.
    let shown = [by.len() < 2, by.len() < 3, true, by.len() < 4, true, true];
    let keep = |cells: [String; 6]| {
        cells
            .into_iter()
            .zip(shown)
            .filter_map(|(cell, shown)| shown.then_some(cell))
    };
    let figures = |spend: &Spend, bar: String| {
        let [requests, output, fresh, cached] = [
            spend.requests,
            spend.tokens.output + spend.tokens.reasoning,
            spend.tokens.fresh(),
            spend.tokens.cache_read,
        ]
        .map(|count| Count(count).to_string());
        keep([requests, output, fresh, cached, spend.price_tag(), bar])
    };
    let headings = by
        .iter()
        .map(|group| format!("~{}", group.name().to_uppercase()))
        .chain(keep(
            [">REQS", ">OUTPUT", ">FRESH", ">CACHED", ">COST", ""].map(String::from),
        ));
    let plan = |row: &UsageRecord| {
        row.parts
            .get("plan")
            .map(ToString::to_string)
            .filter(|plan| plan.starts_with("plan-"))
    };
    let has_several_plans = rows.iter().filter_map(plan).collect::<BTreeSet<_>>().len() > 1;
    let labels = |row: &UsageRecord| {
        let plan = plan(row)
            .filter(|_| has_several_plans)
            .map(|plan| plan + "/")
            .unwrap_or_default();
        let label = |(label, group): (&String, &Group)| {
            format!("{}{label}", if *group == Group::Task { &plan } else { "" })
        };
        row.labels
            .iter()
            .zip(by)
            .map(label)
            .collect::<Vec<_>>()
            .into_iter()
    };
    let body = rows
        .iter()
        .map(|row| labels(row).chain(figures(&row.spend, bar(weight(&row.spend) / heaviest, 8))));
    let mut label = vec![String::new(); by.len()];
    label[0] = "total".into();
    let footer =
        (by != [Group::Total]).then(|| label.into_iter().chain(figures(&total, String::new())));
    let note = (unpriced > 0).then(|| {
        format!(
            "\n\n{} tokens have no price. Add one: cuer config set --price MODEL=IN,OUT",
            Count(unpriced)
        )
    });
    Table::new(headings).rows(body).rows(footer).render() + &note.unwrap_or_default()
}

fn ceiling(text: &str) -> Result<Ceiling, String> {
    text.parse().map(Ceiling::Dollars).or_else(|fault| {
        text.parse()
            .ok()
            .filter(|_| text.ends_with(char::is_alphabetic))
            .map(Ceiling::Tokens)
            .ok_or(fault)
    })
}
