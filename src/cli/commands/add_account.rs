use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::accounts::{Account, AccountEdit, Accounts, NewSecret, provider_names};
use crate::cli::account_flags::AccountFlags;
use crate::cli::flags::Secret;
use crate::cli::output::views;
use crate::cli::{App, Output, terminal};
use crate::meter::Meter;

/// Say who does the work: an agent, a command, or a model API
///
/// Agents and commands plan and work on tasks. A model API only plans. On a terminal, what is missing is asked for.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer add-account --provider claude-code --name main\n  cuer add-account --provider openai --name api --model gpt-5 --secret-env OPENAI_API_KEY"
)]
pub struct Args {
    /// The agent or API behind it
    #[arg(long, value_parser = PossibleValuesParser::new(provider_names()))]
    provider: Option<String>,
    /// What --account will call it
    #[arg(long)]
    name: Option<String>,
    /// Make it usable from every workspace
    #[arg(long)]
    global: bool,
    #[command(flatten)]
    changes: AccountFlags,
    #[command(flatten)]
    secret: Secret,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let provider = terminal::given_or_asked(
        args.provider,
        &format!("Provider ({})", provider_names().join(", ")),
        "--provider",
    )?;
    let name = terminal::given_or_asked(args.name, "Name", "--name")?;
    let (account, mut changes) = (
        Account {
            global: args.global,
            ..Account::new(&name, provider.trim())
        },
        AccountEdit::from(args.changes),
    );
    let mut secret = args.secret.read()?;
    if terminal::is_attended() {
        let needs = account.needs(changes.auth);
        for (is_needed, value, question) in [
            (needs.command, &mut changes.command, "Command"),
            (needs.base_url, &mut changes.base_url, "Base URL"),
            (needs.model, &mut changes.model, "Model"),
        ] {
            if is_needed && value.is_none() {
                *value = Some(terminal::ask(question)?);
            }
        }
        if needs.secret && secret.is_none() {
            secret = Some(NewSecret::Value(terminal::ask_secret()?));
        }
    }
    let book = Accounts {
        machine: app.machine()?,
        workspace: (!args.global).then(|| app.workspace_or_new()).transpose()?,
    };
    let saved = book.save(&account, &changes, secret)?;
    out.list(
        &book.list(vec![saved], &Meter::open(book.machine)?)?,
        views::accounts,
    )
}
