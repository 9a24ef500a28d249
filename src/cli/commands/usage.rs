use std::path::Path;

use anyhow::{Result, bail};

use crate::cli::output::{Format, prometheus, statusline, usage};
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::meter::{Filter, GroupBy, Spend};
use crate::overview::UsageOptions;
use crate::units::{Count, Usd, When, Zone};

const EXAMPLES: &str = "\
Examples:
  cuer usage --by day,model --since 30d
  cuer usage --by task
  cuer usage --since 1d --fail-over 50";

/// Report what every agent on this machine has spent
///
/// Fresh tokens are all but the cache reads. Cost is at API list prices; a `+` after it means that
/// some tokens have no price. Add one with `cuer config set --price`.
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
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
    by: Vec<GroupBy>,
    /// For days and dates, such as Europe/Paris [default: the system's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<Zone>,
    #[command(flatten)]
    filter: FilterFlags,
    /// Exit 5 if the total is over this many dollars, or over a count of fresh tokens such as 3M
    #[arg(long, value_name = "LIMIT", value_parser = Ceiling::parse)]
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

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    if args.statusline {
        return out.raw(&statusline::line(app)?);
    }
    let options = UsageOptions {
        since: args.since,
        until: args.until,
        all: args.all,
        by: args.by.clone(),
        zone: args.timezone.unwrap_or_default(),
        filter: args.filter.into(),
    };
    let machine = app.machine()?;
    let rows = options.report(machine, Path::new("."))?;
    let total: Spend = rows.iter().map(|row| row.spend).sum();
    match out.format {
        Format::Prometheus => out.raw(&prometheus::render(&rows, &machine.id()?))?,
        _ => out.list(&rows, |rows| usage::table(rows, &args.by, &total))?,
    }
    match args.fail_over {
        Some(ceiling) => ceiling.require_within(&total),
        None => Ok(()),
    }
}

/// The value of --fail-over.
#[derive(Clone, Copy)]
enum Ceiling {
    Dollars(Usd),
    Tokens(Count),
}

impl Ceiling {
    /// A bare number is dollars. A count has its unit, as in `3M`.
    fn parse(text: &str) -> Result<Self, String> {
        if text.ends_with(char::is_alphabetic)
            && let Ok(count) = text.parse()
        {
            return Ok(Self::Tokens(count));
        }
        text.parse().map(Self::Dollars)
    }

    fn require_within(self, total: &Spend) -> Result<()> {
        let cost = total.guarded_cost();
        let tokens = Count(total.tokens.fresh());
        let message = match self {
            Self::Dollars(limit) if cost > limit => match total.unpriced_tokens() {
                0 => format!("{cost} is over the limit of {limit}"),
                _ => format!(
                    "{cost}, with unpriced tokens at the stand-in rate, \
                     is over the limit of {limit}"
                ),
            },
            Self::Tokens(limit) if tokens.0 > limit.0 => {
                format!("{tokens} fresh tokens is over the limit of {limit}")
            }
            _ => return Ok(()),
        };
        bail!(Failure::refused(message))
    }
}
