use anyhow::Result;

use crate::cli::flags::{EditFlags, InPlan, sentence};
use crate::cli::output::views;
use crate::cli::{App, Output, terminal};

const EXAMPLES: &str = "\
Example:
  cuer add-task --title 'Document the export' --kind documentation --depends-on T4";

/// Add a task to a plan
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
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
    let words = sentence(&args.words).filter(|words| !words.is_empty());
    let title = terminal::given_or_asked(edit.title.clone().or(words), "Title", "--title")?;
    let task = args.within.queue(app)?.add(&title, &edit)?;
    out.emit(&task, views::task)
}
