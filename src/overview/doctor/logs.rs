//! Whether each agent's logs can be found, read and understood.

use anyhow::{Result, bail, ensure};

use super::checklist::{CheckStatus, Checklist};
use crate::agents;
use crate::meter::{BlindLog, LogRoot, RefreshScope};
use crate::text::plural;
use crate::units::Time;
use crate::watchdog::Watchdog;

const FIX: &str = "check the path and its permissions; for a new log format, upgrade cuer";

pub fn check(checks: &mut Checklist, watchdog: &Watchdog) -> Result<()> {
    let meter = &watchdog.meter;
    meter.refresh(&RefreshScope::All)?;
    let blind_logs = meter.blind_logs(Time::MIN)?;
    for root in &meter.roots {
        let outcome = examine(root, is_configured(root, watchdog), &blind_logs);
        checks.add(
            format!("{} logs", root.agent.id),
            outcome,
            CheckStatus::Fail,
            FIX,
        );
    }
    Ok(())
}

/// Whether the user named it, and so expects logs there.
fn is_configured(root: &LogRoot, watchdog: &Watchdog) -> bool {
    let is_its_agent = |name| agents::named(name).is_some_and(|agent| agent.id == root.agent.id);
    let configured = watchdog.settings.roots.iter();
    configured
        .filter(|(name, _)| is_its_agent(name))
        .flat_map(|(_, paths)| paths)
        .filter_map(|path| watchdog.machine.env.expand(path))
        .any(|path| path == root.root)
}

fn examine(root: &LogRoot, is_configured: bool, blind_logs: &[BlindLog]) -> Result<String> {
    let path = root.root.display();
    if !root.root.exists() {
        ensure!(!is_configured, "{path} does not exist");
        return Ok(format!("none in {path}"));
    }
    for folder in &root.folders {
        if folder.path.is_dir() {
            folder.path.read_dir()?;
        }
    }
    let is_here =
        |log: &&BlindLog| log.agent == root.agent.id.0 && log.path.starts_with(&root.root);
    let blind: Vec<_> = blind_logs.iter().filter(is_here).collect();
    if let Some(BlindLog { path, reason, .. }) = blind.last() {
        let logs = plural(blind.len(), "log");
        bail!("{logs} not metered, such as {}: {reason}", path.display());
    }
    Ok(path.to_string())
}
