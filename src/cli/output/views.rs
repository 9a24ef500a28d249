//! How the records that several commands emit look to a person.

use std::fmt::Display;

use serde_json::Value;

use super::Table;
use crate::accounts::AccountRecord;
use crate::events::EventRecord;
use crate::planner::QuestionRecord;
use crate::queue::{Artifact, PlanRecord, Task};
use crate::text::{join, one_line};
use crate::units::{Count, Time};
use crate::watchdog::SessionStatus;

pub fn clock(time: Time) -> String {
    time.local().strftime("%b %d %H:%M:%S").to_string()
}

/// For a cell of a table.
pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// For a value of `fields`.
pub fn or_empty(value: &Option<impl Display>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// A string as it is, and any other value as JSON.
pub fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Sets a view apart from the one before it.
pub fn after_blank_line(view: String) -> String {
    format!("\n{view}")
}

/// `name  value` lines, without those that have no value.
pub fn fields<const N: usize>(fields: [(&str, String); N]) -> String {
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let line_break = format!("\n{:width$}  ", "");
    let mut lines = Vec::new();
    for (name, value) in fields {
        if !value.is_empty() {
            lines.push(format!(
                "{name:width$}  {}",
                join(value.lines(), &line_break)
            ));
        }
    }
    lines.join("\n")
}

pub fn event(event: &EventRecord) -> String {
    let message = one_line(&event.message);
    format!("{}  {}  {message}", clock(event.at), event.kind)
}

pub fn plan(plan: &PlanRecord) -> String {
    let summary = one_line(&plan.summary);
    format!(
        "{} ({}): {summary}\n{}",
        plan.id, plan.status, plan.progress
    )
}

pub fn question(question: &QuestionRecord) -> String {
    let QuestionRecord { id, question, why } = question;
    format!("{id}: {question}\n    {why}")
}

pub fn status_of(task: &Task) -> &'static str {
    if task.held {
        "held"
    } else {
        task.status.name()
    }
}

pub fn task(task: &Task) -> String {
    let line = format!("{} {}: {}", task.id, status_of(task), task.spec.title);
    match &task.reason {
        Some(reason) => format!("{line} ({})", one_line(reason)),
        None => line,
    }
}

pub fn tasks(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return "No tasks.".into();
    }
    let row = |task: &Task| {
        [
            task.id.to_string(),
            status_of(task).into(),
            task.spec.kind.to_string(),
            task.spec.title.clone(),
            join(&task.depends_on, " "),
        ]
    };
    let headings = ["ID", "STATUS", "KIND", "~TITLE", "~AFTER"];
    Table::new(headings).rows(tasks.iter().map(row)).render()
}

pub fn status_change(artifact: &Artifact) -> String {
    format!("{} → {}", artifact.previous_status, artifact.next_status)
}

pub fn artifacts(artifacts: &[Artifact]) -> String {
    if artifacts.is_empty() {
        return String::new();
    }
    let row = |artifact: &Artifact| {
        [
            artifact.id.clone(),
            clock(artifact.at),
            artifact.task.to_string(),
            status_change(artifact),
            artifact.summary.clone(),
        ]
    };
    let headings = ["ID", "WHEN", "TASK", "CHANGE", "~SUMMARY"];
    Table::new(headings)
        .rows(artifacts.iter().map(row))
        .render()
}

pub fn accounts(accounts: &[AccountRecord]) -> String {
    if accounts.is_empty() {
        return "No accounts, so tasks are handed to you. Add one: cuer add-account".into();
    }
    let row = |account: &AccountRecord| {
        let scope = if account.global { " (global)" } else { "" };
        let gateway = if account.enabled {
            join(&account.gateway, ", ")
        } else {
            "disabled".into()
        };
        [
            format!("{}{scope}", account.name),
            account.provider.clone(),
            or_dash(account.model.as_ref()),
            account.describe_secret(),
            gateway,
            account.spend.price_tag(),
        ]
    };
    let headings = [
        "~NAME",
        "~PROVIDER",
        "~MODEL",
        "~SECRET",
        "GATEWAY FOR",
        ">SPENT",
    ];
    Table::new(headings).rows(accounts.iter().map(row)).render()
}

/// A table, and under it the reason for each alert.
pub fn sessions(sessions: &[SessionStatus]) -> String {
    if sessions.is_empty() {
        return String::new();
    }
    let headings = [
        "~SESSION",
        "~DIRECTORY",
        "STATE",
        ">TURN",
        "ALERT",
        "PROCESS",
    ];
    let rows = sessions.iter().map(session_row);
    let mut text = Table::new(headings).rows(rows).render() + "\n";
    for session in sessions {
        if let Some(reason) = &session.reason {
            text += &format!("\n{}: {reason}", session.key);
        }
    }
    text
}

fn session_row(session: &SessionStatus) -> [String; 6] {
    let alert = match session.acked_until {
        Some(_) => format!("{}, acked", session.alert),
        None => session.alert.to_string(),
    };
    let process = match (session.pid, session.evidence) {
        (Some(pid), Some(evidence)) => format!("{pid} {evidence}"),
        (pid, _) => or_dash(pid),
    };
    [
        session.key.to_string(),
        or_dash(session.cwd.as_ref()),
        session.activity.to_string(),
        Count(session.turn_tokens).to_string(),
        alert,
        process,
    ]
}
