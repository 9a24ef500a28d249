//! A goal on its way to becoming a plan, with all that has been asked and answered.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::Failure;
use crate::events::{Event, EventKind, Journal};
use crate::queue::Answer;
use crate::store::{Json, Sql, Workspace};
use crate::text::{join, plural};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename = "question")]
pub struct Question {
    pub id: String,
    pub question: String,
    pub why: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inquiry {
    /// Set once it is stored.
    #[serde(skip)]
    pub id: Option<i64>,
    pub goal: Option<String>,
    pub planner: String,
    /// None for an external planner.
    pub account: Option<String>,
    pub summary: String,
    /// Of the latest round.
    pub questions: Vec<Question>,
    /// To those questions.
    latest_answers: Vec<Answer>,
    earlier_answers: Vec<Answer>,
}

impl Inquiry {
    pub fn pending(workspace: &Workspace) -> Result<Option<Self>> {
        let sql = "SELECT id, body FROM inquiry WHERE pending";
        Ok(workspace
            .db
            .row(sql, [], |row| row.try_into())?
            .map(|(id, Json(inquiry))| Self { id, ..inquiry }))
    }

    pub fn require(workspace: &Workspace) -> Result<Self> {
        Ok(Self::pending(workspace)?.ok_or_else(|| {
            Failure::new("no questions are waiting").hint("start with: cuer plan GOAL")
        })?)
    }

    /// Of every round.
    pub fn answers(&self) -> Vec<Answer> {
        [&self.earlier_answers[..], &self.latest_answers].concat()
    }

    pub fn unanswered(&self) -> Vec<Question> {
        self.questions
            .iter()
            .filter(|question| {
                self.latest_answers
                    .iter()
                    .all(|answer| answer.id != question.id)
            })
            .cloned()
            .collect()
    }

    /// Keeps the answers, by question id, before any planner sees them. Others are ignored.
    pub fn answer(&mut self, workspace: &Workspace, given: &[(String, String)]) -> Result<()> {
        let mut answered = Vec::new();
        for question in &self.questions {
            let Some((_, text)) = given.iter().find(|(id, text)| {
                id.trim().eq_ignore_ascii_case(&question.id) && !text.trim().is_empty()
            }) else {
                continue;
            };
            self.latest_answers
                .retain(|answer| answer.id != question.id);
            self.latest_answers.push(Answer {
                id: question.id.clone(),
                question: question.question.clone(),
                answer: join(text.trim().lines(), "\n"),
            });
            answered.push(&question.id);
        }
        if answered.is_empty() {
            return Ok(());
        }
        workspace.db.write(|| {
            self.require_pending(workspace.db.run(
                "UPDATE inquiry SET body = ? WHERE id = ? AND pending",
                (Json(&self), self.id),
            )?)?;
            let event = Event::new(
                EventKind::PlannerQuestionsAnswered,
                format!("answered {}", join(answered, ", ")),
            );
            Journal::append(workspace, &event.with(json!({ "goal": self.goal })))
        })
    }

    /// A new goal also sets aside an older one's questions.
    pub(super) fn close(&self, workspace: &Workspace) -> Result<()> {
        self.require_pending(workspace.db.run(
            "UPDATE inquiry SET pending = 0 WHERE pending AND id = coalesce(?, id)",
            [self.id],
        )?)
    }

    fn require_pending(&self, changed: usize) -> Result<()> {
        ensure!(
            self.id.is_none() || changed > 0,
            "another command has dealt with these questions meanwhile"
        );
        Ok(())
    }

    /// Begins a new round.
    pub(super) fn ask(
        mut self,
        workspace: &Workspace,
        summary: String,
        questions: Vec<Question>,
    ) -> Result<Self> {
        self.goal.get_or_insert(summary.clone());
        self.earlier_answers.append(&mut self.latest_answers);
        (self.summary, self.questions) = (summary, questions);
        workspace.db.run(
            "INSERT INTO inquiry (pending, body) VALUES (1, ?)",
            [Json(&self)],
        )?;
        let id = Some(workspace.db.last_insert_rowid());
        let event = Event::new(
            EventKind::PlannerQuestionsGenerated,
            format!(
                "{} asked {}",
                self.planner,
                plural(self.questions.len(), "question")
            ),
        );
        Journal::append(
            workspace,
            &event.with(
                json!({ "goal": self.goal, "planner": self.planner, "summary": self.summary }),
            ),
        )?;
        Ok(Self { id, ..self })
    }

    pub fn set_goal(&mut self, goal: &str) -> Result<()> {
        const LONGEST: usize = 200_000;
        match goal.trim() {
            "" => bail!(Failure::usage("the goal is empty")),
            goal if goal.len() > LONGEST => {
                bail!(Failure::usage(format!(
                    "the goal is longer than the limit of {} KB",
                    LONGEST / 1000
                )))
            }
            goal => self.goal = Some(join(goal.lines(), "\n")),
        }
        Ok(())
    }
}
