use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::agents::Agent;
use crate::cli::output::manual;
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::install::timer::Manager;
use crate::install::{Installed, Wanted, cron, git_hook, guard, hook};
use crate::settings::Mode;
use crate::text::{join, note, warn};
use crate::units::Period;
use crate::watchdog::Watchdog;

/// Set cuer up to be called by an agent, a timer or git
///
/// Your other settings are kept, the variables that locate logs are carried over, and doing it twice changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuer install guard\n  cuer install timer --print")]
pub struct Args {
    #[command(subcommand)]
    what: What,
    /// Show what would be written, and change nothing
    #[arg(long, global = true)]
    print: bool,
    /// Undo it
    #[arg(long, global = true, conflicts_with = "print")]
    remove: bool,
}

#[derive(clap::Subcommand)]
enum What {
    /// Set up all that stops runaways: the hook of each agent found, and a timer or else cron
    ///
    /// It runs each part once, and fails if one does not work. Whether they stop agents or only warn is up to the mode.
    #[command(after_help = "Example:\n  cuer install guard")]
    Guard,
    /// Have an agent ask cuer before each tool call
    #[command(after_help = "Example:\n  cuer install hook gemini")]
    Hook {
        /// claude, gemini, opencode or pi
        #[arg(value_parser = crate::agents::parse)]
        agent: &'static Agent,
    },
    /// Run `watch --once` from systemd or launchd
    #[command(after_help = "Example:\n  cuer install timer --every 15s")]
    Timer {
        /// How often
        #[arg(long, value_name = "DURATION", default_value_t = Manager::USUAL_PERIOD)]
        every: Period,
        /// [default: this system's]
        #[arg(long)]
        manager: Option<Manager>,
    },
    /// Run `watch --once` from cron, every minute
    #[command(after_help = "Example:\n  cuer install cron")]
    Cron,
    /// Have a commit with a `Cuer-Task: PLAN/TASK` trailer report that task done
    #[command(after_help = "Example:\n  cuer install git-hook")]
    GitHook,
    /// Copy this binary, its man pages and its shell completions into place
    #[command(after_help = "Example:\n  cuer install binary --prefix /usr/local")]
    Binary {
        /// [default: ~/.local]
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
    },
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (env, present) = (&app.env, !args.remove);
    let files = match &args.what {
        What::Guard if args.print => guard::wanted(&Watchdog::open(app.machine_for_guard()?)?)?,
        What::Guard => return install_guard(args.remove, app, out),
        What::Hook { agent } => vec![hook::wanted(agent, env, present)?],
        What::Timer { every, manager } => manager
            .unwrap_or_else(Manager::native)
            .wanted(env, present.then_some(every.0.as_secs().max(1)))?,
        What::Cron if args.print => return out.raw(&cron::line(env)?),
        What::Cron => {
            return out.emit(
                &cron::set(Some(&*cron::line(env)?).filter(|_| present))?,
                view,
            );
        }
        What::GitHook => {
            let root = &app.workspace()?.root;
            git_hook::wanted(root, Some(&*git_hook::line(root, env)?).filter(|_| present))?
        }
        What::Binary { prefix } => binary(
            env.expand(prefix.as_deref().unwrap_or("~/.local".as_ref()))
                .context("HOME is not set")?,
            present,
        )?,
    };
    if args.print {
        return files
            .iter()
            .try_for_each(|file| print(file, matches!(args.what, What::Binary { .. }), out));
    }
    let timer = if let What::Timer { manager, .. } = args.what {
        Some(manager.unwrap_or_else(Manager::native))
    } else {
        None
    };
    // One that never ran cannot be switched off, and need not be.
    timer
        .filter(|_| !present)
        .map(|manager| manager.switch(env, false));
    out.each(
        &files
            .iter()
            .map(Wanted::apply)
            .collect::<Result<Vec<_>>>()?,
        view,
    )?;
    if let Some(Err(error)) = timer
        .filter(|_| present)
        .map(|manager| manager.switch(env, true))
    {
        warn(format_args!(
            "the timer is written but NOT running: {error:#}; try again in a login session, or use `cuer install cron`"
        ));
    }
    Ok(())
}

fn install_guard(remove: bool, app: &App, out: &mut Output) -> Result<()> {
    let watchdog = Watchdog::open(app.machine_for_guard()?)?;
    let outcome = if remove {
        guard::remove(&watchdog)
    } else {
        guard::install(&watchdog)
    };
    out.each(&outcome.changes, view)?;
    out.flush()?;
    outcome.notes.iter().for_each(note);
    if !remove && watchdog.settings.mode == Mode::Watch {
        note(
            "the mode is watch, so runaways are only warned about; to stop them: cuer config set --mode enforce",
        );
    }
    if !outcome.failures.is_empty() {
        let failures = join(outcome.failures.iter().map(Failure::describe), "\n");
        bail!(Failure::new(failures).hint(
            "mend that and run this again; `cuer watch` guards for as long as you keep it open"
        ));
    }
    Ok(())
}

fn binary(prefix: PathBuf, present: bool) -> Result<Vec<Wanted>> {
    let wanted = |path: &str, contents, mode| Wanted {
        path: prefix.join(path),
        contents: present.then_some(contents),
        mode: Some(mode),
    };
    let program = std::fs::read(std::env::current_exe()?)?;
    let mut files = vec![wanted("bin/cuer", program, 0o755)];
    for file in manual::files()? {
        files.push(wanted(&file.path, file.contents, 0o644));
    }
    Ok(files)
}

fn print(file: &Wanted, only_its_path: bool, out: &mut Output) -> Result<()> {
    if only_its_path {
        return out.raw(&format!("{}\n", file.path.display()));
    }
    note(file.path.display());
    out.raw(&String::from_utf8_lossy(
        file.contents.as_deref().unwrap_or_default(),
    ))
    .and_then(|()| out.flush())
}

fn view(installed: &Installed) -> String {
    format!("{:9}  {}", installed.action, installed.path)
}
