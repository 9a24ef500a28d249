//! The dashboard as lines of text that fit a terminal. Nothing is said by colour alone.

use console::{Alignment, Style, measure_text_width, pad_str, style, truncate_str};

use super::Size;
use crate::cli::output::{bar, clip};
use crate::events::EventRecord;
use crate::ids::SessionKey;
use crate::overview::DashboardData;
use crate::text::{join, one_line, plural, printable};
use crate::units::Count;
use crate::watchdog::{Alert, SessionStatus};

const KEYS: &str = "↑↓ pick   a ack   s stop   q quit";
/// The rows that each list gets before any gets more.
const SHORT_LIST: usize = 3;
/// How many alerts a frame has when no screen limits it.
const ALERTS_PRINTED: usize = 8;
const PLAN_BAR_WIDTH: usize = 10;
const ALERT_KEY_WIDTH: usize = 15;

/// Of a session's row, what the mark, the figures, the alert and the gaps take.
const FIXED_WIDTH: usize = 28;
const NARROWEST_KEY: usize = 8;
const WIDEST_PROJECT: usize = 24;

/// What the full screen shows besides the data.
#[derive(Default)]
pub struct Controls {
    pub selected: Option<SessionKey>,
    /// The outcome of the last key, or a question.
    pub message: Option<String>,
    /// What a guard lacks, or why the view is out of date.
    pub fault: Option<String>,
}

/// A frame to print, as long as it needs to be.
pub fn once(data: &DashboardData, width: usize) -> Vec<String> {
    let rows = Rows {
        sessions: usize::MAX,
        tasks: usize::MAX,
        alerts: ALERTS_PRINTED,
    };
    let body = Body {
        data,
        selected: None,
        width,
    };
    fit(body.lines(rows), width)
}

/// A frame that fills the screen.
pub fn full(data: &DashboardData, controls: &Controls, size: Size) -> Vec<String> {
    let footer = footer(controls, size);
    let room = size.height - footer.len();
    let body = Body {
        data,
        selected: controls.selected.as_ref(),
        width: size.width,
    };
    let spare = room.saturating_sub(body.lines(Rows::default()).len());

    let mut lines = body.lines(Rows::share(spare, data));
    lines.resize(room, String::new());
    lines.extend(footer);
    fit(lines, size.width)
}

fn footer(controls: &Controls, size: Size) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(fault) = &controls.fault {
        lines.extend(paragraph(fault, size.width, Style::new().red()));
    }
    match &controls.message {
        Some(message) => lines.extend(paragraph(message, size.width, Style::new().bold())),
        None => lines.push(style(KEYS).dim().to_string()),
    }
    let overflow = lines.len().saturating_sub(size.height);
    lines.split_off(overflow)
}

/// How many rows each list may take.
#[derive(Clone, Copy, Default)]
struct Rows {
    sessions: usize,
    tasks: usize,
    alerts: usize,
}

impl Rows {
    /// Gives each list a few rows first, so that many agents do not push out the others.
    fn share(mut spare: usize, data: &DashboardData) -> Self {
        let mut rows = Self::default();
        for most in [SHORT_LIST, usize::MAX] {
            for (given, wanted) in [
                (&mut rows.sessions, data.working.len()),
                (&mut rows.tasks, data.running.len()),
                (&mut rows.alerts, data.alerts.len()),
            ] {
                let more = (wanted.min(most) - *given).min(spare);
                *given += more;
                spare -= more;
            }
        }
        rows
    }
}

/// All of a frame but its footer.
struct Body<'a> {
    data: &'a DashboardData,
    selected: Option<&'a SessionKey>,
    width: usize,
}

impl Body<'_> {
    fn lines(&self, rows: Rows) -> Vec<String> {
        [
            self.header(),
            self.sessions(rows.sessions),
            self.plan(rows.tasks),
            self.questions(),
            self.alerts(rows.alerts),
        ]
        .concat()
    }

    fn header(&self) -> Vec<String> {
        let status = &self.data.status;
        let name = style("cuer").bold();
        let mut lines = vec![format!(
            "{name}  today {}  ·  {} mode",
            status.today, status.mode
        )];
        if !status.unguarded.is_empty() {
            let agents = status.unguarded_titles();
            let warning = format!("NOT guarded: {agents}. Run: cuer install guard");
            lines.extend(paragraph(&warning, self.width, Style::new().yellow()));
        }
        lines
    }

    fn sessions(&self, rows: usize) -> Vec<String> {
        let DashboardData { working, idle, .. } = self.data;
        let mut summary = format!("{} working", working.len());
        if working.len() > rows {
            summary += &format!(" ({} out of view)", working.len() - rows);
        }
        summary += &format!(", {idle} idle");
        if !working.is_empty() {
            summary += &style("  ·  this turn's tokens: ┆ warn, ┃ kill")
                .dim()
                .to_string();
        }
        let mut lines = heading("Agents", &summary);

        let is_selected = |session: &SessionStatus| Some(&session.key) == self.selected;
        let selected = working.iter().position(is_selected);
        let scrolled = selected.map_or(0, |index| (index + 1).saturating_sub(rows));
        for session in working.iter().skip(scrolled).take(rows) {
            lines.push(session_row(session, is_selected(session), self.width));
        }
        if let Some(reason) = selected.and_then(|index| working[index].reason.as_deref()) {
            lines.push(format!("  {}", style(plain(reason)).dim()));
        }
        lines
    }

    fn plan(&self, rows: usize) -> Vec<String> {
        let DashboardData {
            status,
            plan,
            running,
            ..
        } = self.data;
        let Some(plan) = plan else {
            if status.workspace.is_none() || status.questions > 0 {
                return Vec::new();
            }
            return heading("Plan", "none yet. Make one: cuer plan GOAL");
        };
        let done = plan.progress.done as f64 / plan.progress.tasks.max(1) as f64;
        let done = format!("{:·<PLAN_BAR_WIDTH$}", bar(done, PLAN_BAR_WIDTH));
        let mut lines = heading("Plan", &plain(&plan.summary));
        lines.push(format!("  {} {}", style(done).green(), plan.progress));
        lines.push(format!("  spent {}", status.plan));
        for task in running.iter().take(rows) {
            lines.push(format!(
                "  {} running  {}",
                task.id,
                plain(&task.spec.title)
            ));
        }
        lines
    }

    fn questions(&self) -> Vec<String> {
        if self.data.status.questions == 0 {
            return Vec::new();
        }
        let questions = plural(self.data.status.questions, "question");
        heading("Planner", &format!("{questions} waiting: cuer resume"))
    }

    fn alerts(&self, rows: usize) -> Vec<String> {
        if self.data.alerts.is_empty() {
            return heading("Alerts", "none in the last day");
        }
        let mut lines = heading("Alerts", "newest first");
        lines.extend(self.data.alerts.iter().take(rows).map(alert_row));
        lines
    }
}

fn heading(title: &str, summary: &str) -> Vec<String> {
    vec![String::new(), format!("{}  {summary}", style(title).bold())]
}

fn session_row(session: &SessionStatus, is_selected: bool, width: usize) -> String {
    // The key takes three tenths of the room, the project a quarter, and the gauge the rest.
    let room = width.saturating_sub(FIXED_WIDTH);
    let key_width = (room * 3 / 10).max(NARROWEST_KEY);
    let project_width = (room / 4).min(WIDEST_PROJECT);
    let gauge_width = room.saturating_sub(key_width + project_width);

    let directory = session.cwd.as_deref().unwrap_or_default();
    let project = cell(
        directory.rsplit('/').next().unwrap_or_default(),
        project_width,
    );
    let name = format!("{} {project}", cell(session.key.as_str(), key_width));
    let name = if is_selected {
        format!("> {}", style(name).bold())
    } else {
        format!("  {name}")
    };

    let colour = match session.alert {
        Alert::Ok => Style::new().green(),
        Alert::Blind | Alert::Warn => Style::new().yellow(),
        Alert::Kill => Style::new().red(),
    };
    let gauge = colour.apply_to(gauge(session, gauge_width));
    let tokens = Count(session.turn_tokens).to_string();
    let cost = session.turn_usd.to_string();
    let alert = colour.apply_to(match session.acked_until {
        Some(_) => format!("{} ack", session.alert),
        None => session.alert.to_string(),
    });
    format!("{name} {gauge} {tokens:>5} {cost:>7} {alert}")
}

/// The turn's tokens, up to the kill threshold; without one, up to twice the warn threshold.
fn gauge(session: &SessionStatus, width: usize) -> String {
    let warn = session.warn_turn_tokens.amount();
    let kill = session.kill_turn_tokens.amount();
    let Some(scale) = kill.or(warn.map(|warn| warn * 2.0)) else {
        return " ".repeat(width);
    };
    // The last cell is for the kill mark.
    let track = width.saturating_sub(1);
    let mut cells: Vec<_> = bar(session.turn_tokens as f64 / scale, track)
        .chars()
        .collect();
    cells.resize(track, '·');
    if let Some(warn) = warn
        && let Some(cell) = cells.get_mut((warn / scale * track as f64) as usize)
    {
        *cell = '┆';
    }
    cells.push(if kill.is_some() { '┃' } else { ' ' });
    join(cells, "")
}

fn alert_row(event: &EventRecord) -> String {
    let time = style(event.at.local().strftime("%H:%M")).dim();
    let key = event.session.as_ref().map_or("", SessionKey::as_str);
    let kind = event.kind.name().rsplit('.').next().unwrap_or_default();
    let message = plain(without_subject(event, key));
    format!("  {time} {} {kind}: {message}", cell(key, ALERT_KEY_WIDTH))
}

/// An alert begins with its session's key and directory, which would take the whole row.
fn without_subject<'a>(event: &'a EventRecord, key: &str) -> &'a str {
    let place = match event.details.get("cwd").and_then(|cwd| cwd.as_str()) {
        Some(cwd) => format!(" in {cwd}:"),
        None => ":".into(),
    };
    let message = event.message.strip_prefix(key).unwrap_or(&event.message);
    message.strip_prefix(&place).unwrap_or(message)
}

/// Someone else's text, made safe for one line.
fn plain(text: &str) -> String {
    printable(&one_line(text)).into_owned()
}

/// Text cut or padded to exactly that width.
fn cell(text: &str, width: usize) -> String {
    let text = plain(text);
    pad_str(&clip(&text, width.max(1)), width, Alignment::Left, None).into_owned()
}

/// Text broken into lines between its words.
fn paragraph(text: &str, width: usize, style: Style) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in plain(text).split(' ') {
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + 1 + measure_text_width(word) <= width => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.into()),
        }
    }
    lines
        .iter()
        .map(|line| style.apply_to(line).to_string())
        .collect()
}

fn fit(mut lines: Vec<String>, width: usize) -> Vec<String> {
    for line in &mut lines {
        if measure_text_width(line) > width {
            *line = truncate_str(line, width, "…").into_owned();
        }
    }
    lines
}
