//! Man pages and completions, from the definition of the command line.

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::cli::Cli;

/// Each by its file name.
pub fn man_pages() -> Result<Vec<(String, Vec<u8>)>> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let (mut pending, mut pages): (Vec<Command>, _) = (vec![root], Vec::new());
    while let Some(command) = pending.pop() {
        pending.extend(command.get_subcommands().cloned());
        let (page, mut text) = (clap_mangen::Man::new(command), Vec::new());
        page.render(&mut text)?;
        pages.push((page.get_filename(), text));
    }
    Ok(pages)
}

/// Each by where its shell looks for it, under `share/`.
pub fn completions() -> [(&'static str, Vec<u8>); 3] {
    let shells = [
        (Shell::Bash, "bash-completion/completions/cuer"),
        (Shell::Zsh, "zsh/site-functions/_cuer"),
        (Shell::Fish, "fish/vendor_completions.d/cuer.fish"),
    ];
    shells.map(|(shell, path)| {
        let mut text = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "cuer", &mut text);
        (path, text)
    })
}
