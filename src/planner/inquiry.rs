//! A goal on its way to becoming a plan.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::store::{self, InquiryId};
use crate::error::Failure;
use crate::events::{Event, EventKind};
use crate::queue::Answer;
use crate::store::Workspace;
use crate::text::{join, plural};

const LONGEST_GOAL_KB: usize = 200;

/// A goal, with all that has been asked and answered about it. Its JSON is what the store holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inquiry {
    /// Set once it is stored.
    #[serde(skip)]
    pub(super) id: Option<InquiryId>,
    pub goal: Option<String>,
    pub(super) planner: String,
    /// None for an external planner.
    pub(super) account: Option<String>,
    /// What the planner has understood so far.
    pub summary: String,
    /// Those of the latest round.
    questions: Vec<Question>,
    /// To those questions.
    latest_answers: Vec<Answer>,
    earlier_answers: Vec<Answer>,
}

/// A planner's question, as it is stored.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename = "question")]
pub struct Question {
    id: String,
    question: String,
    why: String,
}

/// A planner's question, as it is printed.
#[derive(Serialize)]
#[serde(tag = "type", rename = "question")]
pub struct QuestionRecord {
    pub id: String,
    pub question: String,
    /// What depends on the answer.
    pub why: String,
}

impl From<&Question> for QuestionRecord {
    fn from(stored: &Question) -> Self {
        Self {
            id: stored.id.clone(),
            question: stored.question.clone(),
            why: stored.why.clone(),
        }
    }
}

impl Inquiry {
    /// The one whose questions are waiting, if there is one.
    pub fn pending(workspace: &Workspace) -> Result<Option<Self>> {
        store::pending(workspace)
    }

    /// The one whose questions are waiting.
    pub fn require(workspace: &Workspace) -> Result<Self> {
        let Some(inquiry) = Self::pending(workspace)? else {
            bail!(Failure::new("no questions are waiting").hint("start with: cuer plan GOAL"));
        };
        Ok(inquiry)
    }

    pub fn set_goal(&mut self, goal: &str) -> Result<()> {
        let goal = goal.trim();
        if goal.is_empty() {
            bail!(Failure::usage("the goal is empty"));
        }
        if goal.len() > LONGEST_GOAL_KB * 1000 {
            let message = format!("the goal is longer than the limit of {LONGEST_GOAL_KB} KB");
            bail!(Failure::usage(message));
        }
        self.goal = Some(with_unix_newlines(goal));
        Ok(())
    }

    /// Those of the latest round, answered or not.
    pub fn questions(&self) -> Vec<QuestionRecord> {
        self.questions.iter().map(QuestionRecord::from).collect()
    }

    pub fn unanswered(&self) -> Vec<QuestionRecord> {
        let is_answered = |id: &str| self.latest_answers.iter().any(|answer| answer.id == id);
        let mut questions = self.questions();
        questions.retain(|question| !is_answered(&question.id));
        questions
    }

    /// Those of every round.
    pub fn answers(&self) -> Vec<Answer> {
        [&self.earlier_answers[..], &self.latest_answers].concat()
    }

    /// Stores answers, given by question id, before any planner sees them. Other ids are ignored.
    pub fn answer(&mut self, workspace: &Workspace, given: &[(String, String)]) -> Result<()> {
        let mut answered = Vec::new();
        for Question { id, question, .. } in &self.questions {
            let Some(text) = answer_to(id, given) else {
                continue;
            };
            self.latest_answers.retain(|answer| answer.id != *id);
            self.latest_answers.push(Answer {
                id: id.clone(),
                question: question.clone(),
                answer: with_unix_newlines(text),
            });
            answered.push(id);
        }
        if answered.is_empty() {
            return Ok(());
        }
        let message = format!("answered {}", join(answered, ", "));
        let event = Event::new(EventKind::PlannerQuestionsAnswered, message);
        store::update(workspace, self, &event.with(json!({ "goal": self.goal })))
    }

    /// Stores it as the pending inquiry, with new questions.
    pub(super) fn begin_round(
        &mut self,
        workspace: &Workspace,
        summary: String,
        questions: Vec<Question>,
    ) -> Result<()> {
        if self.goal.is_none() {
            self.goal = Some(summary.clone());
        }
        self.earlier_answers.append(&mut self.latest_answers);
        self.summary = summary;
        self.questions = questions;

        let count = plural(self.questions.len(), "question");
        let message = format!("{} asked {count}", self.planner);
        let event = Event::new(EventKind::PlannerQuestionsGenerated, message)
            .with(json!({ "goal": self.goal, "planner": self.planner, "summary": self.summary }));
        self.id = Some(store::insert(workspace, self, &event)?);
        Ok(())
    }
}

/// The first that is not blank.
fn answer_to<'a>(question: &str, given: &'a [(String, String)]) -> Option<&'a str> {
    given
        .iter()
        .filter(|(id, _)| id.trim().eq_ignore_ascii_case(question))
        .map(|(_, text)| text.trim())
        .find(|text| !text.is_empty())
}

fn with_unix_newlines(text: &str) -> String {
    join(text.lines(), "\n")
}
