use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::serve::{Address, announce};
use crate::cli::{App, Output};
use crate::store::files::Lock;
use crate::store::{Machine, Workspace};
use crate::text::note;
use crate::web::{Notice, Server, write_opener};

/// Open the page for agents, usage, plans and accounts in your browser
///
/// If the page is already being served, that one is opened and this command ends. Otherwise it is served until Ctrl-C.
/// The browser is the program in BROWSER, or else the system's.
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
    let (machine, port) = (app.machine()?, args.address.port);
    let show = |url: &str| {
        if !args.no_open
            && let Err(error) = open(machine, url)
        {
            note(format_args!("{error:#}; open the link yourself"));
        }
    };
    let starting = Lock::wait(&machine.lock_file("app"))?;
    let running = Notice::find(machine)?
        .filter(|running| port.is_none_or(|port| [0, running.port].contains(&port)));
    if let Some(running) = running {
        // That server may have been started in another project.
        let here = Workspace::locate(&app.cwd()?)
            .map(|root| [("workspace", root.to_string_lossy().into_owned())]);
        let place = here
            .map(serde_urlencoded::to_string)
            .transpose()?
            .map(|place| format!("#{place}"));
        show(&format!("{}{}", running.url, place.unwrap_or_default()));
        return announce(&running, out);
    }
    let server = Server::bind(machine, app.cwd()?, port, true)?;
    let _notice = Notice::post(machine, &server.listening)?;
    drop(starting);
    announce(&server.listening, out)?;
    show(&server.listening.url);
    server.serve()
}

/// The browser gets a process group of its own, so that Ctrl-C here leaves it open.
fn open(machine: &Machine, url: &str) -> Result<()> {
    let env = &machine.env;
    let system = || {
        ["xdg-open", "open"]
            .into_iter()
            .find(|name| env.has_program(name))
    };
    let program = env
        .text("BROWSER")
        .or_else(system)
        .context("no browser was found")?;
    let mut command = Command::new(program);
    command.arg(write_opener(machine, url)?);
    command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut browser = command
        .spawn()
        .with_context(|| format!("cannot start {program}"))?;
    std::thread::spawn(move || browser.wait());
    Ok(())
}
