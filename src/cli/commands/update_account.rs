use anyhow::Result;

use crate::accounts::Account;
use crate::cli::account_flags::AccountFlags;
use crate::cli::flags::Secret;
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::meter::Meter;

/// Change, disable or remove an account, or give it a new secret
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer update-account --name main --daily-usd 20 --execution confirm\n  pass show openai | cuer update-account --name api --secret-stdin"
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
    secret: Secret,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (accounts, meter) = (app.accounts()?, Meter::open(app.machine()?)?);
    let account = accounts.named(&args.name.or(args.word).unwrap_or_default())?;
    let account = Account {
        enabled: (account.enabled || args.enable) && !args.disable && !args.remove,
        ..account
    };
    if args.remove {
        accounts.remove(&account)?;
        return out.each(&accounts.list(vec![account], &meter)?, |removed| {
            format!("Removed {}.", removed.name)
        });
    }
    let saved = accounts.save(&account, &args.changes.into(), args.secret.read()?)?;
    out.list(&accounts.list(vec![saved], &meter)?, views::accounts)
}
