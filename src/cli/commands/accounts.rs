use anyhow::Result;

use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::meter::Meter;

/// List the accounts, which is used for what, and what each has spent
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer accounts")]
pub struct Args {}

pub fn run(_: Args, app: &App, out: &mut Output) -> Result<()> {
    let accounts = app.accounts()?;
    out.list(
        &accounts.list(accounts.all()?, &Meter::current(app.machine()?)?)?,
        views::accounts,
    )
}
