//! One line for Claude Code's status line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::agents;
use crate::cli::App;
use crate::ids::SessionKey;
use crate::meter::{Spend, session_paths};
use crate::store::files;
use crate::units::{Count, Time};
use crate::watchdog::{Alert, SessionStatus, Watchdog};

/// What Claude Code writes to its status-line command.
#[derive(Deserialize)]
struct Input {
    session_id: String,
    transcript_path: Option<PathBuf>,
}

pub fn line(app: &App) -> Result<String> {
    let text = files::read_input(Path::new("-"))?;
    let input: Input = serde_json::from_str(&text)
        .ok()
        .context("stdin is not Claude Code's status-line JSON")?;
    let watchdog = Watchdog::open(app.machine_for_guard()?)?;
    let meter = &watchdog.meter;
    let own_logs = input
        .transcript_path
        .map(|log| session_paths(log, &input.session_id));
    meter.refresh_often(own_logs.unwrap_or_default())?;

    let today = brief(&meter.spend_since(Time::now().start_of_day())?);
    let key = SessionKey::new(agents::CLAUDE.id, &input.session_id);
    let Some(session) = meter.session(&key)? else {
        return Ok(format!("turn 0 · session 0 · today {today}\n"));
    };
    let turn = turn(&watchdog.status_of(&session, watchdog.hour()?, None)?);
    let session = brief(&meter.session_spend(&session)?);
    Ok(format!("{turn} · session {session} · today {today}\n"))
}

fn turn(status: &SessionStatus) -> String {
    let tokens = Count(status.turn_tokens);
    let warn = status.warn_turn_tokens;
    let kill = status.kill_turn_tokens;
    let turn = format!("turn {tokens} (warn {warn}, kill {kill})");
    match status.alert {
        Alert::Ok => turn,
        alert => format!("{} {turn}", alert.name().to_uppercase()),
    }
}

fn brief(spend: &Spend) -> String {
    if spend.requests == 0 {
        return "0".into();
    }
    format!("{} {}", Count(spend.tokens.fresh()), spend.price_tag())
}
