//! Man pages and completions, from the definition of the command line.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;

/// Where each shell looks for completions, under a prefix such as `/usr/local`.
const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions/cuer"),
    (Shell::Zsh, "share/zsh/site-functions/_cuer"),
    (Shell::Fish, "share/fish/vendor_completions.d/cuer.fish"),
];

/// A man page or a completion script.
pub struct ManualFile {
    /// From the prefix.
    pub path: String,
    pub contents: Vec<u8>,
}

pub fn files() -> Result<Vec<ManualFile>> {
    let mut files = Vec::new();
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut pending = vec![root];
    while let Some(command) = pending.pop() {
        pending.extend(command.get_subcommands().cloned());
        let page = clap_mangen::Man::new(command);
        let mut contents = Vec::new();
        page.render(&mut contents)?;
        let path = format!("share/man/man1/{}", page.get_filename());
        files.push(ManualFile { path, contents });
    }
    for (shell, path) in COMPLETIONS {
        let mut contents = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "cuer", &mut contents);
        files.push(ManualFile {
            path: path.into(),
            contents,
        });
    }
    Ok(files)
}
