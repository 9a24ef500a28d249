//! Opening the page in the user's browser.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::instance::OWNER_ONLY;
use crate::store::{Env, Machine, files};

pub fn open_in_browser(machine: &Machine, link: &str) -> Result<()> {
    let program = browser(&machine.env).context("no browser was found")?;
    let mut browser = Command::new(program)
        .arg(write_redirect(machine, link)?)
        // In a group of its own, it stays open after a Ctrl-C here.
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .with_context(|| format!("cannot start {program}"))?;
    std::thread::spawn(move || browser.wait());
    Ok(())
}

fn browser(env: &Env) -> Option<&str> {
    let mut openers = ["xdg-open", "open"].into_iter();
    env.text("BROWSER")
        .or_else(|| openers.find(|name| env.has_program(name)))
}

/// Writes a page that leads to the link and that only the user can read. The link holds the token,
/// and every user of the machine can see a browser's arguments.
fn write_redirect(machine: &Machine, link: &str) -> Result<PathBuf> {
    let file = machine.dir.join("open.html");
    let page = format!(
        "<!doctype html>\n\
         <title>cuer</title>\n\
         <meta http-equiv=\"refresh\" content=\"0; url={link}\">\n\
         <a href=\"{link}\">Open cuer</a>\n"
    );
    files::replace_with_mode(&file, page.as_bytes(), Some(OWNER_ONLY))?;
    Ok(file)
}
