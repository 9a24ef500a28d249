use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::flags::{NotificationFlags, PolicyFlags, RunningFlags, pair};
use crate::cli::output::Table;
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::install::coverage;
use crate::meter::Meter;
use crate::settings::{Config, Layer, Mode, Origin, Preset, Price, SettingRecord, Settings};
use crate::store::Workspace;
use crate::text::warn;
use crate::watchdog::Watchdog;

/// Show the settings in force and where each comes from, or change them
///
/// Inside a workspace, `set` writes to its `.cuer/config.json`; elsewhere, or with --global, to `~/.cuer/config.json`.
/// The mode, the hourly lines, notifications, prices, roots and matchers are always the user's own.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer config\n  cuer config set --verify 'cargo test'\n  cuer config reasonable"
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
    /// Dollars per million tokens: input, output, and then if they differ cache read, cache write, one-hour cache write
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
    let (changes, global) = match args.action {
        None => return show(app, None, out),
        Some(Action::Validate) => return validate(app, out),
        Some(Action::Set(set)) => (set.layer(app)?, set.global),
        Some(Action::Unset { keys, global }) => (Layer::unsetting(&keys)?, global),
        Some(Action::Observe) => (Preset::Observe.layer()?, true),
        Some(Action::Reasonable) => (Preset::Reasonable.layer()?, true),
        Some(Action::Aggressive) => (Preset::Aggressive.layer()?, true),
    };
    // The mode and the lines can be changed even while the store cannot.
    let machine = app.machine_for_guard()?;
    changes.save(
        machine,
        Workspace::locate(&app.cwd()?)
            .filter(|_| !global)
            .as_deref(),
    )?;
    let watchdog = Watchdog::open(machine)?;
    watchdog.note_policies()?;
    if changes.values.get("mode") == Some(&json!(Mode::Enforce)) {
        coverage::unguarded(&watchdog).iter().for_each(warn);
    }
    show(app, Some(&changes), out)
}

impl Set {
    /// Prices, roots and matchers add to those that the user has.
    fn layer(&self, app: &App) -> Result<Layer> {
        let mut layer = Layer::of_flags(&self.policy)?
            .and(&self.notifications)?
            .and(&self.budgets)?;
        if self.price.len() + self.root.len() + self.matcher.len() == 0 {
            return Ok(layer);
        }
        let Settings {
            mut prices,
            mut roots,
            mut matchers,
            ..
        } = Config::of_user(app.machine()?)?.settings()?;
        for (model, rates) in &self.price {
            prices.insert(
                model.clone(),
                rates.parse::<Price>().map_err(Failure::usage)?,
            );
        }
        for (name, root) in &self.root {
            let agent = crate::agents::parse(name).map_err(Failure::usage)?;
            add(
                roots.entry(agent.id.to_string()).or_default(),
                app.env.expand(root.as_ref()).unwrap_or(root.into()),
            );
        }
        self.matcher.iter().for_each(|(agent, program)| {
            add(matchers.entry(agent.clone()).or_default(), program.clone())
        });
        for (key, given, value) in [
            ("prices", &self.price, json!(prices)),
            ("roots", &self.root, json!(roots)),
            ("matchers", &self.matcher, json!(matchers)),
        ] {
            layer = layer.and(&json!({ key: (!given.is_empty()).then_some(value) }))?;
        }
        Ok(layer)
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn show(app: &App, only: Option<&Layer>, out: &mut Output) -> Result<()> {
    let mut settings = app.config()?.explain()?;
    settings.retain(|setting| only.is_none_or(|layer| layer.values.contains_key(&setting.key)));
    let row = |SettingRecord { key, value, source }: &SettingRecord| {
        [
            key.clone(),
            source.to_string(),
            value
                .as_str()
                .map_or_else(|| Value::to_string(value), str::to_owned),
        ]
    };
    out.list(&settings, |settings| {
        Table::new(["SETTING", "FROM", "VALUE"])
            .rows(settings.iter().map(row))
            .render()
    })
}

fn validate(app: &App, out: &mut Output) -> Result<()> {
    let mut files = vec![Meter::open(app.machine()?)?.machine.config_file()];
    if let Some(file) = Workspace::locate(&app.cwd()?).map(|root| Workspace::config_file(&root)) {
        for key in Layer::read(Origin::Workspace, &file)?
            .user_only()
            .values
            .keys()
        {
            warn(format_args!(
                "{}: `{key}` is ignored there; only the user's configuration can set it",
                file.display()
            ));
        }
        files.push(file);
    }
    let records: Vec<_> = files
        .iter()
        .map(|file| json!({ "type": "config", "path": file.to_string_lossy(), "valid": true }))
        .collect();
    out.list(&records, |_| {
        crate::text::join(
            files
                .iter()
                .map(|file| format!("{} is valid", file.display())),
            "\n",
        )
    })
}
