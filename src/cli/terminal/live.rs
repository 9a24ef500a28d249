//! A run as it goes: a record for each change and, on a terminal, a live line for each agent.

use std::collections::BTreeMap;

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::cli::Output;
use crate::cli::output::bar;
use crate::cli::output::views;
use crate::meter::Charged;
use crate::queue::{Status, Task, TaskId};
use crate::runner::{Observer, Run};
use crate::settings::Settings;
use crate::text::{note, printable};
use crate::units::Count;

pub struct Live<'a> {
    run: Run<'a>,
    out: &'a mut Output,
    screen: MultiProgress,
    /// The echo of a Ctrl-C makes the top line stay behind, so that one is blank.
    margin: ProgressBar,
    lines: BTreeMap<TaskId, (ProgressBar, String)>,
}

impl<'a> Live<'a> {
    pub fn new(run: Run<'a>, out: &'a mut Output) -> Self {
        let screen = MultiProgress::new();
        let blank = ProgressBar::new_spinner()
            .with_style(ProgressStyle::default_spinner().tick_chars("  "));
        Self {
            run,
            out,
            margin: screen.add(blank),
            screen,
            lines: BTreeMap::new(),
        }
    }
}

impl Observer for Live<'_> {
    fn changed(&mut self, task: &Task) -> Result<()> {
        self.lines
            .remove(&task.id)
            .inspect(|(line, _)| line.finish_and_clear());
        if task.status == Status::Running && !self.screen.is_hidden() {
            let line = ProgressBar::new_spinner().with_style(ProgressStyle::with_template(
                "{spinner} {elapsed:>3} {wide_msg}",
            )?);
            self.lines.insert(
                task.id,
                (
                    self.screen.add(line),
                    printable(&task.spec.title).into_owned(),
                ),
            );
        }
        // The store has it all, so losing the reader is no reason to abandon the agents.
        let _ = self.screen.suspend(|| {
            self.out
                .emit(task, views::task)
                .and_then(|()| self.out.flush())
        });
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        let Settings {
            task_tokens,
            task_usd,
            ..
        } = self.run.settings;
        self.margin.tick();
        for (id, (line, title)) in &self.lines {
            let spend = self.run.watchdog.meter.charged(&Charged::Task {
                plan: &self.run.queue.id,
                task: *id,
            })?;
            let (tokens, cost) = (Count(spend.tokens.fresh()), spend.guarded_cost());
            let shares = [
                (f64::from(tokens), task_tokens.amount()),
                (cost.0, task_usd.amount()),
            ];
            let used = shares
                .into_iter()
                .filter_map(|(spent, limit)| Some(spent / limit?))
                .fold(0.0, f64::max);
            line.set_message(format!(
                "{id} {:·<10} {tokens}/{task_tokens} {cost}/{task_usd} {title}",
                bar(used, 10)
            ));
            line.tick();
        }
        Ok(())
    }

    fn note(&mut self, message: &str) {
        self.screen.suspend(|| note(message));
    }
}
