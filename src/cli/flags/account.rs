//! The flags that `add-account` and `update-account` share.

use std::num::NonZeroU32;

use crate::accounts::{AccountEdit, Auth, Permission};
use crate::agents::Access;
use crate::units::{Limit, Usd};

/// What `add-account` and `update-account` can set. Empty text unsets.
#[derive(clap::Args)]
pub struct AccountFlags {
    /// How it signs in [default: what suits the provider]
    #[arg(long, alias = "auth-method")]
    auth: Option<Auth>,
    /// The model to use; an agent has a default of its own
    #[arg(long, alias = "default-model")]
    model: Option<String>,
    /// The address of the provider's API
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// For the `command` provider: what `sh -c` runs, with the prompt on stdin
    #[arg(long)]
    command: Option<String>,
    /// Whether it may plan [default: allow]
    #[arg(long, value_name = "EFFECT")]
    planning: Option<Permission>,
    /// Whether it may work on tasks [default: allow]
    #[arg(long, value_name = "EFFECT")]
    execution: Option<Permission>,
    /// The most it may spend in a calendar day, or `off`
    #[arg(long, value_name = "USD")]
    daily_usd: Option<Limit<Usd>>,
    /// The most it may spend in a calendar month, or `off`
    #[arg(long, value_name = "USD")]
    monthly_usd: Option<Limit<Usd>>,
    /// What its agent may do [default: edit]
    #[arg(long)]
    access: Option<Access>,
    /// A further argument for its agent; repeat for more
    #[arg(long = "agent-arg", value_name = "ARG", allow_hyphen_values = true)]
    agent_args: Option<Vec<String>>,
    /// Let its key go over plain HTTP to another machine
    #[arg(long, value_name = "BOOL", require_equals = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    allow_http: Option<bool>,
    /// With `--auth custom`: the header that carries the secret [default: a bearer token]
    #[arg(long, value_name = "NAME")]
    auth_header: Option<String>,
    /// The longest reply to ask for when planning over HTTP
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<NonZeroU32>,
    /// Use it when no --account is given
    #[arg(long, num_args = 0, default_missing_value = "true")]
    default: Option<bool>,
}

impl From<AccountFlags> for AccountEdit {
    fn from(flags: AccountFlags) -> Self {
        Self {
            auth: flags.auth,
            model: flags.model,
            base_url: flags.base_url,
            command: flags.command,
            planning: flags.planning,
            execution: flags.execution,
            daily_usd: flags.daily_usd,
            monthly_usd: flags.monthly_usd,
            access: flags.access,
            agent_args: flags.agent_args,
            allow_http: flags.allow_http,
            auth_header: flags.auth_header,
            max_output_tokens: flags.max_output_tokens,
            default: flags.default,
        }
    }
}
