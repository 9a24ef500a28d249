//! Knowing a halted agent again when a loop restarts it, so that it gets no fresh allowance.
//!
//! When a session is stopped for its turn, cuer notes who had launched its process. A later process
//! of that agent, in that directory, is a restart if the same launcher starts it with the same
//! flags, and no person was involved.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Watchdog;
use super::store::{Subject, remember};
use super::thresholds::{Breach, Excess, Threshold};
use crate::agents::{self, Agent};
use crate::ids::SessionKey;
use crate::meter::Session;
use crate::platform::{self, Identity, Process};
use crate::store::Statement;
use crate::text::join;
use crate::units::Time;

/// A loop that has not tried again for this long is taken to have ended.
const FORGOTTEN_AFTER: Duration = Duration::from_mins(30);
/// How often a loop that keeps trying has that noted.
const RENEW_EVERY: Duration = Duration::from_mins(1);
/// The system gives a process's start to within this.
const START_PRECISION: Duration = Duration::from_secs(2);
/// Enough for a loop, a script, and wrappers such as `timeout` and `npm run`.
const MOST_LAUNCHERS: usize = 8;
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "fish"];
/// With one of these, an agent does one job and exits, even on a terminal.
const ONE_SHOT: [&str; 5] = ["-p", "--print", "--prompt", "exec", "run"];
/// With one of these, an editor or an app passes it a person's prompts.
const RELAYED: [&str; 2] = ["--input-format", "--input-format=stream-json"];

/// An agent's process, and how it came to be started.
#[derive(Clone, Serialize, Deserialize)]
pub struct Startup {
    agent: Identity,
    started: Time,
    /// A hash of its flags. Their values, and its prompt, may differ from round to round.
    flags: u64,
    /// Its parent, that one's parent, and so on.
    launchers: Vec<Launcher>,
    /// The terminal above it, and when anything was last typed there.
    terminal: Option<(String, Time)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Launcher {
    identity: Identity,
    /// A hash of its program and, for a shell, of its script. It is the same in each round of a
    /// loop.
    role: u64,
}

/// A stop that a restart would inherit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Halt {
    pub session: SessionKey,
    breach: Breach,
    startup: Startup,
    at: Time,
    /// When the loop last tried again, if it has.
    retried: Option<Time>,
}

impl Startup {
    /// `lineage` is the agent, its parent, and so on. None if a person is at the agent, or it is a
    /// server.
    pub fn of<'p>(
        agent: &Agent,
        lineage: impl IntoIterator<Item = &'p Process>,
        is_attended: Option<bool>,
    ) -> Option<Self> {
        let lineage: Vec<_> = lineage.into_iter().take(1 + MOST_LAUNCHERS).collect();
        let (own, launchers) = lineage.split_first()?;
        let is_interactive =
            || platform::terminal_of(own.pid).is_some() && !own.has_argument(&ONE_SHOT);
        if is_attended.unwrap_or_else(is_interactive)
            || own.has_argument(&RELAYED)
            || agent.is_server(own)
        {
            return None;
        }
        let terminal = lineage.iter().find_map(|process| {
            let terminal = platform::terminal_of(process.pid)?;
            let last_read = terminal.metadata().ok()?.accessed().ok()?;
            Some((terminal.to_string_lossy().into_owned(), last_read.into()))
        });
        let flags = own.arguments.iter().filter(|argument| {
            argument.starts_with('-') && !argument.contains(char::is_whitespace)
        });
        let flags = flags.filter_map(|flag| flag.split('=').next());
        Some(Self {
            flags: xxh3_64(join(flags, " ").as_bytes()),
            agent: Identity::of(own.pid)?,
            started: Time::MIN + Duration::from_secs(own.start_time),
            launchers: launchers
                .iter()
                .map_while(|process| Launcher::of(process))
                .collect(),
            terminal,
        })
    }

    fn restarts(&self, halt: &Halt) -> bool {
        let before = &halt.startup;
        // One that was already running beside it is no restart.
        let is_later =
            self.agent.started > before.agent.started && self.started + START_PRECISION >= halt.at;
        let pairs = self.launchers.iter().zip(&before.launchers);
        let mut alike = pairs.take_while(|(ours, theirs)| ours.role == theirs.role);
        let has_same_launcher = alike.any(|(ours, theirs)| ours.identity == theirs.identity);
        is_later
            && has_same_launcher
            && self.flags == before.flags
            && self.terminal == before.terminal
            && !before.agent.is_alive()
    }

    pub fn agent(&self) -> &Identity {
        &self.agent
    }
}

impl Launcher {
    fn of(process: &Process) -> Option<Self> {
        let is_shell = SHELLS.iter().any(|shell| process.runs(shell));
        let arguments = if is_shell {
            process.arguments.get(1..).unwrap_or_default()
        } else {
            &[]
        };
        // The script follows `-c` or `-lc`, or else is the first argument that is no flag.
        let inline = arguments.iter().position(|flag| {
            flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c')
        });
        let script = arguments[inline.unwrap_or(0)..]
            .iter()
            .find(|argument| !argument.starts_with('-'));
        let role = format!("{} {}", process.name, script.map_or("", String::as_str));
        Some(Self {
            identity: Identity::of(process.pid)?,
            role: xxh3_64(role.as_bytes()),
        })
    }
}

impl Halt {
    pub fn is_first_retry(&self) -> bool {
        self.retried.is_none()
    }

    fn age(&self) -> Duration {
        Time::now().since(self.retried.unwrap_or(self.at))
    }
}

impl Watchdog<'_> {
    /// The stops of that agent in that directory that are still remembered.
    pub(super) fn halts(&self, agent: &Agent, directory: &Path) -> Result<Vec<Halt>> {
        let mut halts: Vec<Halt> = self.store().recall(Subject::Halts(agent.id, directory))?;
        halts.retain(|halt| halt.age() < FORGOTTEN_AFTER);
        Ok(halts)
    }

    /// The write that has a restart inherit the breach, if that is of the session's own turn.
    pub(super) fn note_halt(
        &self,
        session: &Session,
        breach: Breach,
        startup: Startup,
    ) -> Result<Option<Statement>> {
        let (Some(agent), Some(directory)) = (agents::named(session.key.agent()), &session.cwd)
        else {
            return Ok(None);
        };
        if breach.threshold == Threshold::HourlyUsd || breach.carried_over {
            return Ok(None);
        }
        let mut halts = self.halts(agent, directory)?;
        halts.push(Halt {
            session: session.key.clone(),
            breach,
            startup,
            at: Time::now(),
            retried: None,
        });
        Ok(Some(remember(Subject::Halts(agent.id, directory), &halts)))
    }

    /// The stop that this startup restarts, and the excess that it inherits. An ack of the stopped
    /// session, or a higher line, lets the loop go on.
    pub(super) fn inherit(
        &self,
        agent: &Agent,
        directory: &Path,
        startup: &Startup,
    ) -> Result<Option<(Halt, Excess)>> {
        let mut halts = self.halts(agent, directory)?;
        let Some(halt) = halts.iter_mut().rfind(|halt| startup.restarts(halt)) else {
            return Ok(None);
        };
        let excess = Excess::carried_over(&self.settings_at(Some(directory)), halt.breach);
        let Some(excess) = excess else {
            return Ok(None);
        };
        if self.store().ack_end(&halt.session)? > Some(halt.at) {
            return Ok(None);
        }
        let found = halt.clone();
        if halt.is_first_retry() || halt.age() >= RENEW_EVERY {
            halt.retried = Some(Time::now());
            self.machine
                .save(&[remember(Subject::Halts(agent.id, directory), &halts)])?;
        }
        Ok(Some((found, excess)))
    }
}
