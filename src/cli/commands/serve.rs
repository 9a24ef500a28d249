use anyhow::Result;

use crate::cli::{App, Output};
use crate::web::{Listening, Notice, Server};

/// Serve the page and its JSON API on this machine, without opening a browser
///
/// It listens on 127.0.0.1 only. The printed link carries your token, which the API under /v1/ takes as a bearer token.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuer serve\n  cuer serve --headless --port 9000")]
pub struct Args {
    #[command(flatten)]
    address: Address,
    /// Serve the API alone
    #[arg(long)]
    headless: bool,
}

#[derive(clap::Args)]
pub struct Address {
    /// The port; 0 takes any free one [default: 8765, or else any free one]
    #[arg(long)]
    pub port: Option<u16>,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let machine = app.machine()?;
    let server = Server::bind(machine, app.cwd()?, args.address.port, !args.headless)?;
    let is_first_page = !args.headless && Notice::find(machine)?.is_none();
    let _notice = is_first_page
        .then(|| Notice::post(machine, &server.listening))
        .transpose()?;
    announce(&server.listening, out)?;
    server.serve()
}

pub fn announce(listening: &Listening, out: &mut Output) -> Result<()> {
    out.emit(listening, |listening| {
        format!("cuer is at {}", listening.url)
    })?;
    out.flush()
}
