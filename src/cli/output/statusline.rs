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
use crate::watchdog::{Alert, Watchdog};

#[derive(Deserialize)]
struct Input {
    session_id: String,
    transcript_path: Option<PathBuf>,
}

pub fn line(app: &App) -> Result<String> {
    let input: Input = serde_json::from_str(&files::read_input(Path::new("-"))?)
        .ok()
        .context("stdin is not Claude Code's status-line JSON")?;
    let watchdog = Watchdog::open(app.machine_for_guard()?)?;
    let meter = &watchdog.meter;
    meter.refresh_often(
        input
            .transcript_path
            .map(|log| session_paths(log, &input.session_id))
            .unwrap_or_default(),
    )?;
    let today = format!(
        "today {}",
        brief(&meter.spend_since(Time::now().start_of_day())?)
    );
    let Some(session) = meter.session(&SessionKey::new(agents::CLAUDE.id, &input.session_id))?
    else {
        return Ok(format!("turn 0 · session 0 · {today}\n"));
    };
    let seen = watchdog.status_of(&session, watchdog.hour()?, None)?;
    let alert = if seen.alert == Alert::Ok {
        String::new()
    } else {
        format!("{} ", seen.alert.name().to_uppercase())
    };
    let turn = format!(
        "{} (warn {}, kill {})",
        Count(seen.turn_tokens),
        seen.warn_turn_tokens,
        seen.kill_turn_tokens
    );
    Ok(format!(
        "{alert}turn {turn} · session {} · {today}\n",
        brief(&meter.session_spend(&session)?)
    ))
}

fn brief(spend: &Spend) -> String {
    if spend.requests == 0 {
        "0".into()
    } else {
        format!("{} {}", Count(spend.tokens.fresh()), spend.price_tag())
    }
}
