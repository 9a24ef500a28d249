use anyhow::Result;

use crate::cli::flags::{AccountFlags, SecretFlags};
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::meter::Meter;

const EXAMPLES: &str = "\
Examples:
  cuer update-account --name main --daily-usd 20 --execution confirm
  pass show openai | cuer update-account --name api --secret-stdin";

/// Change, disable or remove an account, or give it a new secret
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
)]
pub struct Args {
    /// The account
    #[arg(long, alias = "account", required_unless_present = "word")]
    name: Option<String>,
    /// The same as --name
    #[arg(value_name = "NAME", conflicts_with = "name")]
    word: Option<String>,
    /// Stop using it, but keep it
    #[arg(long, conflicts_with = "enable")]
    disable: bool,
    /// Use it again
    #[arg(long)]
    enable: bool,
    /// Forget it and its secret; its spend stays in `usage`
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    changes: AccountFlags,
    #[command(flatten)]
    secret: SecretFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let accounts = app.accounts()?;
    // Opened first, so that a broken configuration fails the command before it changes anything.
    let meter = Meter::open(app.machine()?)?;
    let name = args.name.or(args.word).unwrap_or_default();
    let mut account = accounts.named(&name)?;
    if args.disable || args.remove {
        account.enabled = false;
    } else if args.enable {
        account.enabled = true;
    }
    if args.remove {
        accounts.remove(&account)?;
        let removed = accounts.list(vec![account], &meter)?;
        return out.each(&removed, |account| format!("Removed {}.", account.name));
    }
    let saved = accounts.save(&account, &args.changes.into(), args.secret.read()?)?;
    out.list(&accounts.list(vec![saved], &meter)?, views::accounts)
}
