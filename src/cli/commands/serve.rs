use anyhow::Result;

use crate::cli::{App, Output};
use crate::web::{self, ListeningRecord, Server, Serves};

/// Serve the page and its JSON API on this machine, without opening a browser
///
/// It listens on 127.0.0.1 only. The printed link carries your token, which the API under /v1/
/// takes as a bearer token.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuer serve\n  cuer serve --headless --port 9000")]
pub struct Args {
    #[command(flatten)]
    address: Address,
    /// Serve the API alone
    #[arg(long)]
    headless: bool,
}

/// The flags that say where the server listens.
#[derive(clap::Args)]
pub struct Address {
    /// The port; 0 takes any free one [default: 8765, or else any free one]
    #[arg(long)]
    pub port: Option<u16>,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let machine = app.machine()?;
    let serves = if args.headless {
        Serves::ApiOnly
    } else {
        Serves::PageAndApi
    };
    let server = Server::bind(machine, app.cwd()?, args.address.port, serves)?;
    let is_first_page = serves == Serves::PageAndApi && web::find_page(machine)?.is_none();
    let _registration = if is_first_page {
        Some(web::register_page(machine, &server.listening)?)
    } else {
        None
    };
    announce(&server.listening, out)?;
    server.serve()
}

pub fn announce(listening: &ListeningRecord, out: &mut Output) -> Result<()> {
    out.emit(listening, |_| format!("cuer is at {}", listening.url))?;
    out.flush()
}
