use anyhow::Result;

use crate::cli::output::clip;
use crate::cli::output::views;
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
    let (meter, mut tail) = (
        Meter::open(app.machine()?)?,
        RequestFeed::new(args.since.start(&Zone::System)?),
    );
    meter.refresh(&if tail.is_recent() {
        RefreshScope::Recent
    } else {
        RefreshScope::All
    })?;
    if args.once {
        return out.each(&tail.next(&meter)?, view);
    }
    let mut follower = Follower::new(args.interval.0);
    let _catcher = SignalCatcher::new(follower.waker())?;
    while !shutting_down() {
        follower.follow(&meter, args.interval.0)?;
        out.each(&tail.next(&meter)?, view)?;
        out.flush()?;
    }
    Ok(())
}

fn view(request: &RequestRecord) -> String {
    let [fresh, turn] =
        [request.tokens.fresh(), request.turn_tokens].map(|count| Count(count).to_string());
    let (when, cost) = (views::clock(request.at), views::or_dash(request.cost_usd));
    format!(
        "{when}  {:18}  {:15}  {fresh:>5} {cost:>7}  turn {turn}",
        clip(request.session.as_str(), 18),
        clip(&request.model, 15)
    )
}
