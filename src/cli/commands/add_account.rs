use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::accounts::{Account, AccountEdit, Accounts, NewSecret, provider_names};
use crate::cli::flags::{AccountFlags, SecretFlags};
use crate::cli::output::views;
use crate::cli::{App, Output, terminal};

const EXAMPLES: &str = "\
Examples:
  cuer add-account --provider claude-code --name main
  cuer add-account --provider openai --name api --model gpt-5 --secret-env OPENAI_API_KEY";

/// Say who does the work: an agent, a command, or a model API
///
/// Agents and commands plan and work on tasks. A model API only plans. On a terminal, what is
/// missing is asked for.
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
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
    secret: SecretFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let question = format!("Provider ({})", provider_names().join(", "));
    let provider = terminal::given_or_asked(args.provider, &question, "--provider")?;
    let name = terminal::given_or_asked(args.name, "Name", "--name")?;
    let mut account = Account::new(&name, provider.trim());
    account.global = args.global;
    let mut edit = AccountEdit::from(args.changes);
    let mut secret = args.secret.read()?;
    if terminal::is_attended() {
        ask_for_the_rest(&account, &mut edit, &mut secret)?;
    }

    let machine = app.machine()?;
    let workspace = if args.global {
        None
    } else {
        Some(app.workspace_or_new()?)
    };
    let accounts = Accounts { machine, workspace };
    let saved = accounts.save(&account, &edit, secret)?;
    out.list(&[accounts.record(saved)?], views::accounts)
}

/// Asks for what the provider needs and no flag gave.
fn ask_for_the_rest(
    account: &Account,
    edit: &mut AccountEdit,
    secret: &mut Option<NewSecret>,
) -> Result<()> {
    let needs = account.needs(edit.auth);
    for (is_needed, value, question) in [
        (needs.command, &mut edit.command, "Command"),
        (needs.base_url, &mut edit.base_url, "Base URL"),
        (needs.model, &mut edit.model, "Model"),
    ] {
        if is_needed && value.is_none() {
            *value = Some(terminal::ask(question)?);
        }
    }
    if needs.secret && secret.is_none() {
        *secret = Some(NewSecret::Value(terminal::ask_secret()?));
    }
    Ok(())
}
