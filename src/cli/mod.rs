//! The command line.

mod account_flags;
mod commands;
mod context;
mod edit_flags;
mod flags;
mod output;
mod setting_flags;
mod stderr;
mod terminal;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;

pub use output::ReaderLeft;

use commands::Command;
use context::App;
use output::{Format, Output};

/// Plan work for coding agents, run it, meter every agent on the machine, and stop runaways
#[derive(Parser)]
#[command(name = "cuer", version, max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 the planner needs answers, 4 nothing to run, 5 a limit or policy said no"
)]
pub struct Cli {
    /// Run as if started in this directory
    #[arg(
        short = 'C',
        global = true,
        value_name = "DIR",
        help_heading = "Global options"
    )]
    directory: Option<PathBuf>,
    /// [default: table on a terminal, otherwise ndjson]
    #[arg(long, global = true, help_heading = "Global options")]
    format: Option<Format>,
    #[command(subcommand)]
    command: Command,
}

pub fn run() -> Result<()> {
    let Cli {
        directory,
        format,
        command,
    } = Cli::parse();
    if let Some(directory) = directory {
        std::env::set_current_dir(&directory)
            .with_context(|| format!("cannot change to {}", directory.display()))?;
    }
    if format == Some(Format::Prometheus) && !matches!(command, Command::Usage(_)) {
        return Err(crate::error::Failure::usage("only `usage` has the prometheus format").into());
    }
    let mut out = Output::new(format);
    let outcome = command.run(&App::new(), &mut out);
    let flushed = out.flush();
    outcome.and(flushed)
}
