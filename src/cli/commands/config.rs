use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::agents;
use crate::cli::flags::{NotificationFlags, PolicyFlags, RunningFlags, pair};
use crate::cli::output::{Table, views};
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::install::coverage;
use crate::meter::Meter;
use crate::settings::{Config, Layer, Origin, Preset, Price, SettingRecord};
use crate::store::Workspace;
use crate::watchdog::Watchdog;

const EXAMPLES: &str = "\
Examples:
  cuer config
  cuer config set --verify 'cargo test'
  cuer config reasonable";

/// Show the settings in force and where each comes from, or change them
///
/// Inside a workspace, `set` writes to its `.cuer/config.json`; elsewhere, or with --global, to
/// `~/.cuer/config.json`. The mode, the hourly lines, notifications, prices, roots and matchers are
/// always the user's own.
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    Set(Box<Set>),
    /// Take settings back to what they would be otherwise
    #[command(after_help = "Example:\n  cuer config unset verify")]
    Unset {
        /// As `cuer config` lists them
        #[arg(required = true)]
        keys: Vec<String>,
        /// From the user's configuration, even inside a workspace
        #[arg(long)]
        global: bool,
    },
    /// Check the configuration files
    #[command(after_help = "Example:\n  cuer config validate")]
    Validate,
    /// Preset: only warn, at the default lines
    #[command(after_help = "Example:\n  cuer config observe")]
    Observe,
    /// Preset: stop at the default lines, after a minute's grace
    #[command(after_help = "Example:\n  cuer config reasonable")]
    Reasonable,
    /// Preset: stop at 750k tokens or $15 in a turn, and at $50 in an hour
    #[command(after_help = "Example:\n  cuer config aggressive")]
    Aggressive,
}

/// Change settings
#[derive(clap::Args)]
#[command(
    arg_required_else_help = true,
    after_help = "Example:\n  cuer config set --mode enforce --kill-turn-usd 40"
)]
struct Set {
    /// In the user's configuration, even inside a workspace
    #[arg(long)]
    global: bool,
    /// Dollars per million tokens: input, output, and then if they differ cache read, cache write,
    /// one-hour cache write
    #[arg(long, value_name = "MODEL=IN,OUT", value_parser = pair)]
    price: Vec<(String, String)>,
    /// A further directory of an agent's, such as claude=~/.claude-work
    #[arg(long, value_name = "AGENT=DIR", value_parser = pair)]
    root: Vec<(String, String)>,
    /// A further name of an agent's program
    #[arg(long, value_name = "AGENT=PROGRAM", value_parser = pair)]
    matcher: Vec<(String, String)>,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    notifications: NotificationFlags,
    #[command(flatten)]
    budgets: RunningFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let global = true;
    match args.action {
        None => out.list(&app.config()?.explain()?, table),
        Some(Action::Validate) => validate(app, out),
        Some(Action::Set(set)) => save(&set.layer(app)?, set.global, app, out),
        Some(Action::Unset { keys, global }) => save(&Layer::unsetting(&keys)?, global, app, out),
        Some(Action::Observe) => save(&Preset::Observe.layer()?, global, app, out),
        Some(Action::Reasonable) => save(&Preset::Reasonable.layer()?, global, app, out),
        Some(Action::Aggressive) => save(&Preset::Aggressive.layer()?, global, app, out),
    }
}

/// Saves the changes, and shows those settings as they now stand.
fn save(changes: &Layer, global: bool, app: &App, out: &mut Output) -> Result<()> {
    // The mode and the thresholds can be changed even while the store cannot.
    let machine = app.machine_for_guard()?;
    let root = if global {
        None
    } else {
        Workspace::locate(&app.cwd()?)
    };
    let watchdog = Watchdog::save_settings(machine, changes, root.as_deref())?;
    coverage::warn_if_enforcing(&watchdog, changes);
    let mut settings = app.config()?.explain()?;
    settings.retain(|setting| changes.values.contains_key(&setting.key));
    out.list(&settings, table)
}

impl Set {
    /// Prices, roots and matchers add to those that the user has.
    fn layer(&self, app: &App) -> Result<Layer> {
        let mut layer = Layer::of_flags(&self.policy)?
            .and(&self.notifications)?
            .and(&self.budgets)?;
        let of_user = || Config::of_user(app.machine()?)?.settings();
        if !self.price.is_empty() {
            let mut prices = of_user()?.prices;
            for (model, rates) in &self.price {
                let price: Price = rates.parse().map_err(Failure::usage)?;
                prices.insert(model.clone(), price);
            }
            layer = layer.and(&json!({ "prices": prices }))?;
        }
        if !self.root.is_empty() {
            let mut roots = of_user()?.roots;
            for (name, root) in &self.root {
                let agent = agents::parse(name).map_err(Failure::usage)?;
                let root = app.env.expand(root.as_ref()).unwrap_or(root.into());
                add_once(roots.entry(agent.id.to_string()).or_default(), root);
            }
            layer = layer.and(&json!({ "roots": roots }))?;
        }
        if !self.matcher.is_empty() {
            let mut matchers = of_user()?.matchers;
            for (agent, program) in &self.matcher {
                add_once(matchers.entry(agent.clone()).or_default(), program.clone());
            }
            layer = layer.and(&json!({ "matchers": matchers }))?;
        }
        Ok(layer)
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn table(settings: &[SettingRecord]) -> String {
    let row = |setting: &SettingRecord| {
        [
            setting.key.clone(),
            setting.source.to_string(),
            views::unquoted(&setting.value),
        ]
    };
    Table::new(["SETTING", "FROM", "VALUE"])
        .rows(settings.iter().map(row))
        .render()
}

/// A configuration file that was found to be valid. One that is not is an error.
#[derive(Serialize)]
#[serde(tag = "type", rename = "config")]
struct ConfigRecord {
    path: String,
    valid: bool,
}

fn validate(app: &App, out: &mut Output) -> Result<()> {
    let valid = |file: &Path| ConfigRecord {
        path: file.display().to_string(),
        valid: true,
    };
    let machine = app.machine()?;
    // The meter reads the user's file, and checks its roots and prices too.
    Meter::open(machine)?;
    let mut records = vec![valid(&machine.config_file())];
    if let Some(root) = Workspace::locate(&app.cwd()?) {
        let file = Workspace::config_file(&root);
        let ignored = Layer::read(Origin::Workspace, &file)?.user_only();
        for key in ignored.values.keys() {
            app.env.warnings.warn(format_args!(
                "{}: `{key}` is ignored there; only the user's configuration can set it",
                file.display()
            ));
        }
        records.push(valid(&file));
    }
    out.each(&records, |record| format!("{} is valid", record.path))
}
