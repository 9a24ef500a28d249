use std::path::PathBuf;

use anyhow::Result;

use crate::cli::{App, Output};
use crate::store::Workspace;

/// Make a workspace here, or trust the one that is here
///
/// The workspace, `.cuer/`, holds this project's accounts, plans and tasks, and ignores itself in
/// git. One that came with somebody else's repository runs none of its commands until you do this.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer init")]
pub struct Args {
    /// The project's directory
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    std::fs::create_dir_all(&args.dir)?;
    let workspace = Workspace::init(&args.dir, app.machine()?)?;
    let directory = workspace.dir.display();
    out.emit(&Workspace::record(&workspace.root), |_| {
        format!("{directory} is ready. Next: cuer add-account, then cuer plan GOAL")
    })
}
