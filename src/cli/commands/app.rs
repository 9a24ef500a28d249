use anyhow::Result;

use super::serve::{Address, announce};
use crate::cli::{App, Output, stderr};
use crate::store::files::Lock;
use crate::store::{Machine, Workspace};
use crate::web::{self, Server, Serves};

/// Open the page for agents, usage, plans and accounts in your browser
///
/// If the page is already being served, that one is opened and this command ends. Otherwise it is
/// served until Ctrl-C. The browser is the program in BROWSER, or else the system's.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer app")]
pub struct Args {
    #[command(flatten)]
    address: Address,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let machine = app.machine()?;
    let port = args.address.port;
    let starting = Lock::wait(&machine.lock_file("app"))?;
    if let Some(running) = web::find_page(machine)?
        && port.is_none_or(|port| port == 0 || port == running.port)
    {
        // That server may have been started in another project.
        args.open(machine, &link_to_here(&running.url, app)?);
        return announce(&running, out);
    }
    let server = Server::bind(machine, app.cwd()?, port, Serves::PageAndApi)?;
    let _registration = web::register_page(machine, &server.listening)?;
    drop(starting);
    announce(&server.listening, out)?;
    args.open(machine, &server.listening.url);
    server.serve()
}

impl Args {
    fn open(&self, machine: &Machine, link: &str) {
        if self.no_open {
            return;
        }
        if let Err(error) = web::open_in_browser(machine, link) {
            stderr::note(format_args!("{error:#}; open the link yourself"));
        }
    }
}

fn link_to_here(url: &str, app: &App) -> Result<String> {
    let Some(root) = Workspace::locate(&app.cwd()?) else {
        return Ok(url.to_owned());
    };
    let fragment = serde_urlencoded::to_string([("workspace", root.to_string_lossy())])?;
    Ok(format!("{url}#{fragment}"))
}
