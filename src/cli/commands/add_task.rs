use anyhow::Result;

use crate::cli::edit_flags::EditFlags;
use crate::cli::flags::InPlan;
use crate::cli::output::views;
use crate::cli::{App, Output, terminal};

/// Add a task to a plan
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cuer add-task --title 'Document the export' --kind documentation --depends-on T4"
)]
pub struct Args {
    /// The title, if not given by --title
    #[arg(conflicts_with = "title")]
    words: Vec<String>,
    #[command(flatten)]
    within: InPlan,
    #[command(flatten)]
    edit: EditFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let edit = args.edit.to_edit();
    let title = edit
        .title
        .clone()
        .or(Some(args.words.join(" ")).filter(|words| !words.is_empty()));
    let title = terminal::given_or_asked(title, "Title", "--title")?;
    out.emit(&args.within.queue(app)?.add(&title, &edit)?, views::task)
}
