//! How the records that several commands emit look to a person.

use std::fmt::Display;

use crate::accounts::AccountRecord;
use crate::cli::output::Table;
use crate::events::EventRecord;
use crate::planner::QuestionRecord;
use crate::queue::{Artifact, PlanRecord, Task};
use crate::text::{join, one_line};
use crate::units::{Count, Time};
use crate::watchdog::SessionStatus;

pub fn clock(time: Time) -> String {
    time.local().strftime("%b %d %H:%M:%S").to_string()
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// `name  value` lines, without those that have no value.
pub fn fields<const N: usize>(fields: [(&str, String); N]) -> String {
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, value): &(&str, String)| {
        format!(
            "{name:width$}  {}",
            join(value.lines(), &format!("\n{:width$}  ", ""))
        )
    };
    join(
        fields
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(line),
        "\n",
    )
}

pub fn event(event: &EventRecord) -> String {
    format!(
        "{}  {}  {}",
        clock(event.at),
        event.kind,
        one_line(&event.message)
    )
}

pub fn plan(plan: &PlanRecord) -> String {
    format!(
        "{} ({}): {}\n{}",
        plan.id,
        plan.status,
        one_line(&plan.summary),
        plan.progress
    )
}

pub fn status_of(task: &Task) -> String {
    if task.held {
        "held".into()
    } else {
        task.status.to_string()
    }
}

pub fn task(task: &Task) -> String {
    let reason = task
        .reason
        .as_ref()
        .map(|reason| format!(" ({})", one_line(reason)));
    format!(
        "{} {}: {}{}",
        task.id,
        status_of(task),
        task.spec.title,
        reason.unwrap_or_default()
    )
}

pub fn tasks(tasks: &[Task]) -> String {
    let row = |task: &Task| {
        [
            task.id.to_string(),
            status_of(task),
            task.spec.kind.to_string(),
            task.spec.title.clone(),
            join(&task.depends_on, " "),
        ]
    };
    if tasks.is_empty() {
        "No tasks.".into()
    } else {
        Table::new(["ID", "STATUS", "KIND", "~TITLE", "~AFTER"])
            .rows(tasks.iter().map(row))
            .render()
    }
}

pub fn question(question: &QuestionRecord) -> String {
    format!(
        "{}: {}\n    {}",
        question.id, question.question, question.why
    )
}

pub fn artifacts(artifacts: &[Artifact]) -> String {
    let row = |artifact: &Artifact| {
        let change = format!("{} → {}", artifact.previous_status, artifact.next_status);
        [
            artifact.id.clone(),
            clock(artifact.at),
            artifact.task.to_string(),
            change,
            artifact.summary.clone(),
        ]
    };
    if artifacts.is_empty() {
        String::new()
    } else {
        Table::new(["ID", "WHEN", "TASK", "CHANGE", "~SUMMARY"])
            .rows(artifacts.iter().map(row))
            .render()
    }
}

pub fn accounts(accounts: &[AccountRecord]) -> String {
    let row = |account: &AccountRecord| {
        let role = if account.enabled {
            join(&account.gateway, ", ")
        } else {
            "disabled".into()
        };
        let name = format!(
            "{}{}",
            account.name,
            if account.global { " (global)" } else { "" }
        );
        [
            name,
            account.provider.clone(),
            or_dash(account.model.as_ref()),
            account.describe_secret(),
            role,
            account.spend.price_tag(),
        ]
    };
    if accounts.is_empty() {
        return "No accounts, so tasks are handed to you. Add one: cuer add-account".into();
    }
    Table::new([
        "~NAME",
        "~PROVIDER",
        "~MODEL",
        "~SECRET",
        "GATEWAY FOR",
        ">SPENT",
    ])
    .rows(accounts.iter().map(row))
    .render()
}

pub fn sessions(sessions: &[SessionStatus]) -> String {
    let row = |session: &SessionStatus| {
        let alert = format!(
            "{}{}",
            session.alert,
            if session.acked_until.is_some() {
                ", acked"
            } else {
                ""
            }
        );
        let process = or_dash(session.pid.map(|pid| {
            join(
                std::iter::once(pid.to_string())
                    .chain(session.evidence.map(|evidence| evidence.to_string())),
                " ",
            )
        }));
        [
            session.key.to_string(),
            or_dash(session.cwd.as_ref()),
            session.activity.to_string(),
            Count(session.turn_tokens).to_string(),
            alert,
            process,
        ]
    };
    let table = Table::new([
        "~SESSION",
        "~DIRECTORY",
        "STATE",
        ">TURN",
        "ALERT",
        "PROCESS",
    ])
    .rows(sessions.iter().map(row))
    .render();
    let reasons = sessions
        .iter()
        .filter_map(|session| Some(format!("\n{}: {}", session.key, session.reason.as_ref()?)));
    if sessions.is_empty() {
        String::new()
    } else {
        format!("{table}\n{}", join(reasons, ""))
    }
}

/// A string as it is, and any other value as JSON.
pub fn unquoted(value: &serde_json::Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
