//! A glance as lines of text that fit a terminal. Nothing is said by colour alone.

use console::{Alignment, Style, measure_text_width, pad_str, style, truncate_str};

use crate::cli::output::{bar, clip};
use crate::events::EventRecord;
use crate::ids::SessionKey;
use crate::overview::DashboardData;
use crate::text::{join, one_line, plural, printable};
use crate::units::Count;
use crate::watchdog::{Alert, SessionStatus};

const KEYS: &str = "↑↓ pick   a ack   s stop   q quit";
/// The rows that running tasks and alerts each keep, however many agents are working.
const SHORT_LIST: usize = 3;
/// Of a session's row: the mark, the figures, the alert and the gaps.
const FIXED_COLUMNS: usize = 28;
const ALERTS_PRINTED: usize = 8;

#[derive(Default)]
pub struct Controls {
    pub selected: Option<SessionKey>,
    /// The outcome of the last key, or a question.
    pub message: Option<String>,
    /// Why the view is out of date.
    pub fault: Option<String>,
}

pub fn once(glance: &DashboardData, width: usize) -> Vec<String> {
    fit(
        body(
            glance,
            None,
            width,
            [usize::MAX, usize::MAX, ALERTS_PRINTED],
        ),
        width,
    )
}

pub fn full(
    glance: &DashboardData,
    controls: &Controls,
    (width, height): (usize, usize),
) -> Vec<String> {
    let fault = controls
        .fault
        .iter()
        .flat_map(|fault| wrap(fault, width))
        .map(|line| style(line).red());
    let message = controls
        .message
        .iter()
        .flat_map(|message| wrap(message, width))
        .map(|line| style(line).bold());
    let mut footer: Vec<_> = fault.chain(message).map(|line| line.to_string()).collect();
    if controls.message.is_none() {
        footer.push(style(KEYS).dim().to_string());
    }
    footer.drain(..footer.len().saturating_sub(height));
    let (room, selected) = (height - footer.len(), controls.selected.as_ref());
    let mut spare = room.saturating_sub(body(glance, selected, width, [0; 3]).len());
    let wanted = [
        glance.working.len(),
        glance.running.len(),
        glance.alerts.len(),
    ];
    let mut rows = [0; 3];
    for most in [[SHORT_LIST; 3], wanted] {
        for list in 0..rows.len() {
            let more = (wanted[list].min(most[list]) - rows[list]).min(spare);
            (rows[list], spare) = (rows[list] + more, spare - more);
        }
    }
    let mut lines = body(glance, selected, width, rows);
    lines.resize(room, String::new());
    lines.extend(footer);
    fit(lines, width)
}

fn fit(lines: Vec<String>, width: usize) -> Vec<String> {
    let cut = |line: String| {
        if measure_text_width(&line) > width {
            truncate_str(&line, width, "…").into()
        } else {
            line
        }
    };
    lines.into_iter().map(cut).collect()
}

/// `rows` limits the sessions, the running tasks and the alerts.
fn body(
    glance: &DashboardData,
    selected: Option<&SessionKey>,
    width: usize,
    rows: [usize; 3],
) -> Vec<String> {
    let DashboardData {
        status,
        working,
        idle,
        plan,
        running,
        alerts,
    } = glance;
    let heading =
        |title: &str, rest: String| [String::new(), format!("{}  {rest}", style(title).bold())];
    let mut lines = vec![format!(
        "{}  today {}  ·  {} mode",
        style("cuer").bold(),
        status.today,
        status.mode
    )];
    if !status.unguarded.is_empty() {
        let titles = join(
            status
                .unguarded
                .iter()
                .map(|unguarded| unguarded.agent.title),
            ", ",
        );
        let warning = format!("NOT guarded: {titles}. Run: cuer install guard");
        lines.extend(
            wrap(&warning, width)
                .into_iter()
                .map(|line| style(line).yellow().to_string()),
        );
    }

    let hidden = working.len().saturating_sub(rows[0]);
    let note = if hidden > 0 {
        format!(" ({hidden} out of view)")
    } else {
        String::new()
    };
    let legend = style(if working.is_empty() {
        ""
    } else {
        "  ·  this turn's tokens: ┆ warn, ┃ kill"
    })
    .dim();
    lines.extend(heading(
        "Agents",
        format!("{} working{note}, {idle} idle{legend}", working.len()),
    ));
    let place = working
        .iter()
        .position(|session| Some(&session.key) == selected);
    let shown = working
        .iter()
        .skip(place.map_or(0, |place| (place + 1).saturating_sub(rows[0])))
        .take(rows[0]);
    lines.extend(shown.map(|session| session_row(session, Some(&session.key) == selected, width)));
    let reason = place.and_then(|place| working[place].reason.as_deref());
    lines.extend(reason.map(|reason| format!("  {}", style(plain(reason)).dim())));

    if let Some(plan) = plan {
        let done = plan.progress.done as f64 / plan.progress.tasks.max(1) as f64;
        lines.extend(heading("Plan", plain(&plan.summary)));
        lines.push(format!(
            "  {} {}",
            style(format!("{:·<10}", bar(done, 10))).green(),
            plan.progress
        ));
        lines.push(format!("  spent {}", status.plan));
        lines.extend(
            running
                .iter()
                .take(rows[1])
                .map(|task| format!("  {} running  {}", task.id, plain(&task.spec.title))),
        );
    } else if status.workspace.is_some() && status.questions == 0 {
        lines.extend(heading("Plan", "none yet. Make one: cuer plan GOAL".into()));
    }
    if status.questions > 0 {
        lines.extend(heading(
            "Planner",
            format!(
                "{} waiting: cuer resume",
                plural(status.questions, "question")
            ),
        ));
    }

    lines.extend(heading(
        "Alerts",
        if alerts.is_empty() {
            "none in the last day"
        } else {
            "newest first"
        }
        .into(),
    ));
    lines.extend(alerts.iter().take(rows[2]).map(alert_row));
    lines
}

fn session_row(session: &SessionStatus, is_selected: bool, width: usize) -> String {
    let colour = match session.alert {
        Alert::Ok => Style::new().green(),
        Alert::Blind | Alert::Warn => Style::new().yellow(),
        Alert::Kill => Style::new().red(),
    };
    let acked = if session.acked_until.is_some() {
        " ack"
    } else {
        ""
    };
    let state = colour.apply_to(format!("{}{acked}", session.alert));
    let figures = format!(
        "{:>5} {:>7} {state}",
        Count(session.turn_tokens).to_string(),
        session.turn_usd.to_string()
    );
    let room = width.saturating_sub(FIXED_COLUMNS);
    let (key_width, project_width) = ((room * 3 / 10).max(8), (room / 4).min(24));
    let project = session
        .cwd
        .as_deref()
        .and_then(|cwd| cwd.rsplit('/').next())
        .unwrap_or_default();
    let gauge = colour.apply_to(gauge(
        session,
        room.saturating_sub(key_width + project_width),
    ));
    let name = format!(
        "{} {}",
        cell(session.key.as_str(), key_width),
        cell(project, project_width)
    );
    let (mark, name) = if is_selected {
        ('>', style(name).bold())
    } else {
        (' ', style(name))
    };
    format!("{mark} {name} {gauge} {figures}")
}

/// Ends at the kill line; without one, at twice the warn line.
fn gauge(session: &SessionStatus, width: usize) -> String {
    let (warn, kill) = (
        session.warn_turn_tokens.amount(),
        session.kill_turn_tokens.amount(),
    );
    let Some(scale) = kill.or(warn.map(|warn| warn * 2.0)) else {
        return " ".repeat(width);
    };
    let track = width.saturating_sub(1);
    let mut cells: Vec<char> = format!(
        "{:·<track$}",
        bar(session.turn_tokens as f64 / scale, track)
    )
    .chars()
    .collect();
    if let Some(cell) = warn.and_then(|warn| cells.get_mut((warn / scale * track as f64) as usize))
    {
        *cell = '┆';
    }
    cells.push(if kill.is_some() { '┃' } else { ' ' });
    join(cells, "")
}

/// The key and the directory would take the whole row, so the key is cut and the directory left out.
fn alert_row(event: &EventRecord) -> String {
    let key = event
        .session
        .as_ref()
        .map(SessionKey::as_str)
        .unwrap_or_default();
    let place = event
        .details
        .get("cwd")
        .and_then(|cwd| cwd.as_str())
        .map(|cwd| format!(" in {cwd}:"));
    let message = event.message.strip_prefix(key).unwrap_or(&event.message);
    let message = message
        .strip_prefix(place.as_deref().unwrap_or(":"))
        .unwrap_or(message);
    let (time, kind) = (
        event.at.local().strftime("%H:%M"),
        event.kind.name().rsplit('.').next(),
    );
    format!(
        "  {} {} {}: {}",
        style(time).dim(),
        cell(key, 15),
        kind.unwrap_or_default(),
        plain(message)
    )
}

fn plain(text: &str) -> String {
    printable(&one_line(text)).into_owned()
}

fn cell(text: &str, width: usize) -> String {
    pad_str(
        &clip(&plain(text), width.max(1)),
        width,
        Alignment::Left,
        None,
    )
    .into_owned()
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in plain(text).split(' ') {
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + 1 + measure_text_width(word) <= width => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.into()),
        }
    }
    lines
}
