//! A run as it goes: a record for each change and, on a terminal, a live line for each agent.

use std::collections::BTreeMap;

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::cli::output::{bar, views};
use crate::cli::{Output, stderr};
use crate::ids::TaskId;
use crate::meter::{Charged, Spend};
use crate::queue::{Status, Task};
use crate::runner::{Observer, Run};
use crate::settings::Settings;
use crate::text::printable;
use crate::units::Count;

const BUDGET_BAR_WIDTH: usize = 10;

/// Shows a run to the user while it lasts.
pub struct LiveRun<'a> {
    run: Run<'a>,
    out: &'a mut Output,
    screen: MultiProgress,
    /// The echo of a Ctrl-C makes the top line stay behind, so that one is blank.
    margin: ProgressBar,
    running: BTreeMap<TaskId, RunningTask>,
}

struct RunningTask {
    title: String,
    spinner: ProgressBar,
}

impl<'a> LiveRun<'a> {
    pub fn new(run: Run<'a>, out: &'a mut Output) -> Self {
        let screen = MultiProgress::new();
        let blank = ProgressStyle::default_spinner().tick_chars("  ");
        let margin = screen.add(ProgressBar::new_spinner().with_style(blank));
        Self {
            run,
            out,
            screen,
            margin,
            running: BTreeMap::new(),
        }
    }
}

impl Observer for LiveRun<'_> {
    fn changed(&mut self, task: &Task) -> Result<()> {
        if let Some(was_running) = self.running.remove(&task.id) {
            was_running.spinner.finish_and_clear();
        }
        if task.status == Status::Running && !self.screen.is_hidden() {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")?;
            let spinner = self
                .screen
                .add(ProgressBar::new_spinner().with_style(style));
            let title = printable(&task.spec.title).into_owned();
            self.running.insert(task.id, RunningTask { title, spinner });
        }
        // The store has it all, so losing the reader is no reason to abandon the agents.
        let _ = self.screen.suspend(|| {
            self.out.emit(task, views::task)?;
            self.out.flush()
        });
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        self.margin.tick();
        for (id, RunningTask { title, spinner }) in &self.running {
            let task = Charged::Task {
                plan: &self.run.queue.id,
                task: *id,
            };
            let spend = self.run.watchdog.meter.charged(&task)?;
            let budget = budget_used(&spend, self.run.settings);
            spinner.set_message(format!("{id} {budget} {title}"));
            spinner.tick();
        }
        Ok(())
    }

    fn note(&mut self, message: &str) {
        self.screen.suspend(|| stderr::note(message));
    }
}

/// The bar is for whichever of the two budgets is nearer its end.
fn budget_used(spend: &Spend, settings: &Settings) -> String {
    let Settings {
        task_tokens,
        task_usd,
        ..
    } = settings;
    let tokens = Count(spend.tokens.fresh());
    let cost = spend.guarded_cost();
    let share = |spent: f64, limit: Option<f64>| limit.map_or(0.0, |limit| spent / limit);
    let of_tokens = share(tokens.into(), task_tokens.amount());
    let of_dollars = share(cost.into(), task_usd.amount());
    let bar = bar(of_tokens.max(of_dollars), BUDGET_BAR_WIDTH);
    format!("{bar:·<BUDGET_BAR_WIDTH$} {tokens}/{task_tokens} {cost}/{task_usd}")
}
