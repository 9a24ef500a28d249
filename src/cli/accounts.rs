use anyhow::Result;

use super::{App, Output, views};
use crate::meter::Meter;

/// List the accounts, which is used for what, and what each has spent
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer accounts")]
pub struct Args {}

pub fn run(_: Args, app: &App, out: &mut Output) -> Result<()> {
    let book = app.book()?;
    out.list(&book.list(book.all()?, &Meter::current(app.machine()?)?)?, views::accounts)
}
