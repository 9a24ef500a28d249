use anyhow::Result;

use crate::cli::output::views;
use crate::cli::{App, Output};

/// List the accounts, which is used for what, and what each has spent
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer accounts")]
pub struct Args {}

pub fn run(_: Args, app: &App, out: &mut Output) -> Result<()> {
    out.list(&app.accounts()?.records()?, views::accounts)
}
