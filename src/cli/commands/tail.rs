use anyhow::Result;

use crate::cli::output::{clip, views};
use crate::cli::{App, Output};
use crate::meter::{Follower, Meter, RefreshScope, RequestFeed, RequestRecord};
use crate::platform::{SignalCatcher, shutting_down};
use crate::units::{Count, Period, When, Zone};

/// Stream each request to a model as it lands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer tail | jq 'select(.turn_tokens > 100000)'")]
pub struct Args {
    /// Begin with the requests since then
    #[arg(long, value_name = "WHEN", default_value = "5m")]
    since: When,
    /// How often to look for what file events have missed
    #[arg(long, value_name = "DURATION", default_value = "2s")]
    interval: Period,
    /// Print what there is, and stop
    #[arg(long)]
    once: bool,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let meter = Meter::open(app.machine()?)?;
    let mut feed = RequestFeed::new(args.since.start(&Zone::System)?);
    let scope = if feed.is_recent() {
        RefreshScope::Recent
    } else {
        RefreshScope::All
    };
    meter.refresh(&scope)?;
    if args.once {
        return out.each(&feed.next(&meter)?, view);
    }
    let mut follower = Follower::new(args.interval.0);
    let _catcher = SignalCatcher::new(follower.waker())?;
    while !shutting_down() {
        follower.follow(&meter, args.interval.0)?;
        out.each(&feed.next(&meter)?, view)?;
        out.flush()?;
    }
    Ok(())
}

/// Requests come one at a time, so the columns cannot be fitted to them.
fn view(request: &RequestRecord) -> String {
    const SESSION: usize = 18;
    const MODEL: usize = 15;
    let when = views::clock(request.at);
    let session = clip(request.session.as_str(), SESSION);
    let model = clip(&request.model, MODEL);
    let fresh = Count(request.tokens.fresh()).to_string();
    let cost = views::or_dash(request.cost_usd);
    let turn = Count(request.turn_tokens);
    format!("{when}  {session:SESSION$}  {model:MODEL$}  {fresh:>5} {cost:>7}  turn {turn}")
}
