use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::agents::Agent;
use crate::cli::output::manual;
use crate::cli::{App, Output, stderr};
use crate::error::Failure;
use crate::install::timer::Manager;
use crate::install::{Installed, Wanted, cron, git_hook, guard, hook};
use crate::settings::Mode;
use crate::text::join;
use crate::units::Period;
use crate::watchdog::Watchdog;

/// Set cuer up to be called by an agent, a timer or git
///
/// Your other settings are kept, the variables that locate logs are carried over, and doing it
/// twice changes nothing.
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
    /// It runs each part once, and fails if one does not work. Whether they stop agents or only
    /// warn is up to the mode.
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
    match &args.what {
        What::Guard => args.guard(app, out),
        What::Hook { agent } => {
            let file = hook::wanted(agent, &app.env, !args.remove)?;
            args.apply_or_print(&[file], out)
        }
        What::Timer { every, manager } => {
            args.timer(manager.unwrap_or_else(Manager::native), *every, app, out)
        }
        What::Cron => args.cron(app, out),
        What::GitHook => args.git_hook(app, out),
        What::Binary { prefix } => args.binary(prefix.as_deref(), app, out),
    }
}

impl Args {
    fn guard(&self, app: &App, out: &mut Output) -> Result<()> {
        let watchdog = Watchdog::open(app.machine_for_guard()?)?;
        if self.print {
            return print(&guard::wanted(&watchdog)?, out);
        }
        let setup = if self.remove {
            guard::remove(&watchdog)
        } else {
            guard::install(&watchdog)
        };
        out.each(&setup.changes, view)?;
        out.flush()?;
        for note in &setup.notes {
            stderr::note(note);
        }
        if !self.remove && watchdog.settings.mode == Mode::Watch {
            stderr::note(
                "the mode is watch, so runaways are only warned about; to stop them: \
                 cuer config set --mode enforce",
            );
        }
        if !setup.failures.is_empty() {
            let failures = join(setup.failures.iter().map(Failure::describe), "\n");
            let hint = "mend that and run this again; `cuer watch` guards for as long as you \
                        keep it open";
            bail!(Failure::new(failures).hint(hint));
        }
        Ok(())
    }

    fn timer(&self, manager: Manager, every: Period, app: &App, out: &mut Output) -> Result<()> {
        let seconds = every.0.as_secs().max(1);
        let files = manager.wanted(&app.env, self.unless_removing(seconds))?;
        if self.print {
            return print(&files, out);
        }
        if self.remove {
            // One that never ran cannot be switched off, and need not be.
            let _ = manager.switch(&app.env, false);
            return apply(&files, out);
        }
        apply(&files, out)?;
        if let Err(error) = manager.switch(&app.env, true) {
            app.env.warnings.warn(format_args!(
                "the timer is written but NOT running: {error:#}; try again in a login session, \
                 or use `cuer install cron`"
            ));
        }
        Ok(())
    }

    fn cron(&self, app: &App, out: &mut Output) -> Result<()> {
        let line = cron::line(&app.env)?;
        if self.print {
            return out.raw(&line);
        }
        let installed = cron::set(self.unless_removing(&line))?;
        out.emit(&installed, view)
    }

    fn git_hook(&self, app: &App, out: &mut Output) -> Result<()> {
        let root = &app.workspace()?.root;
        let line = git_hook::line(root, &app.env)?;
        let files = git_hook::wanted(root, self.unless_removing(&line))?;
        self.apply_or_print(&files, out)
    }

    fn binary(&self, prefix: Option<&Path>, app: &App, out: &mut Output) -> Result<()> {
        let prefix = prefix.unwrap_or(Path::new("~/.local"));
        let prefix = app.env.expand(prefix).context("HOME is not set")?;
        let wanted = |path: &str, contents, mode| Wanted {
            path: prefix.join(path),
            contents: self.unless_removing(contents),
            mode: Some(mode),
        };
        let program = std::fs::read(std::env::current_exe()?)?;
        let mut files = vec![wanted("bin/cuer", program, 0o755)];
        for file in manual::files()? {
            files.push(wanted(&file.path, file.contents, 0o644));
        }
        if !self.print {
            return apply(&files, out);
        }
        // Nobody wants to read these.
        for file in files {
            out.raw(&format!("{}\n", file.path.display()))?;
        }
        Ok(())
    }

    fn unless_removing<T>(&self, contents: T) -> Option<T> {
        (!self.remove).then_some(contents)
    }

    fn apply_or_print(&self, files: &[Wanted], out: &mut Output) -> Result<()> {
        if self.print {
            print(files, out)
        } else {
            apply(files, out)
        }
    }
}

fn apply(files: &[Wanted], out: &mut Output) -> Result<()> {
    let mut installed = Vec::new();
    for file in files {
        installed.push(file.apply()?);
    }
    out.each(&installed, view)
}

/// The paths go to stderr, so that stdout holds only what the files would.
fn print(files: &[Wanted], out: &mut Output) -> Result<()> {
    for file in files {
        stderr::note(file.path.display());
        let contents = file.contents.as_deref().unwrap_or_default();
        out.raw(&String::from_utf8_lossy(contents))?;
        out.flush()?;
    }
    Ok(())
}

fn view(installed: &Installed) -> String {
    format!("{:9}  {}", installed.action, installed.path)
}
