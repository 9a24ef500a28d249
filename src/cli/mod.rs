//! The command line. Only this module parses flags, asks questions and prints.
//!
//! `commands` has a file for each subcommand, and `flags` what several share. `output` turns
//! records into NDJSON, CSV or tables, and `terminal` has all that is interactive.

mod commands;
mod context;
mod flags;
mod output;
mod stderr;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;

use crate::error::{Exit, Failure};
use crate::progress;
use commands::Command;
use context::App;
use output::{Format, Output, ReaderLeft};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 the planner needs \
                          answers, 4 nothing to run, 5 a limit or policy said no";

/// Plan work for coding agents, run it, meter every agent on the machine, and stop runaways
#[derive(Parser)]
#[command(name = "cuer", version, max_term_width = 100, after_help = EXIT_CODES)]
struct Cli {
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

/// Runs the command that the process was given, and reports how it ended.
pub fn main() -> ExitCode {
    progress::show_with(&stderr::ProgressBars);
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            stderr::print_error(&error);
            let failure = error.downcast_ref::<Failure>();
            let exit = failure.map_or(Exit::Failed, |failure| failure.exit);
            ExitCode::from(exit as u8)
        }
    }
}

fn run(cli: Cli) -> Result<()> {
    if let Some(directory) = cli.directory {
        std::env::set_current_dir(&directory)
            .with_context(|| format!("cannot change to {}", directory.display()))?;
    }
    if cli.format == Some(Format::Prometheus) && !matches!(cli.command, Command::Usage(_)) {
        bail!(Failure::usage("only `usage` has the prometheus format"));
    }
    let mut out = Output::new(cli.format);
    let outcome = cli.command.run(&App::new(), &mut out);
    // What a command printed before it failed is still output.
    let flushed = out.flush();
    outcome.and(flushed)
}
