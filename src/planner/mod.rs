//! From a goal to a valid task graph, by a model, an agent, or somebody else's reply.

mod answers;
mod contract;
mod dialect;
mod export;
mod extract;
mod http;
mod import;
mod inquiry;
mod model;
mod request;
mod round;

use anyhow::Result;
use serde_json::Value;

pub use answers::parse_answers;
pub use export::export;
pub use import::import;
pub use inquiry::{Inquiry, Question};
pub use model::LAST_RESPONSE;
pub use request::Request;
pub use round::Round;

use crate::queue::Queue;
use crate::store::{Sql, Workspace};
use crate::units::Time;
use contract::Reply;

pub enum Planned<'a> {
    Plan(Queue<'a>),
    Questions(Inquiry),
}

/// A reply that has passed the contract.
pub struct Response(Reply);

/// A response from outside, and the name of its planner.
pub type External = (Response, &'static str);

impl Response {
    pub fn external(text: &str) -> Result<External> {
        Ok((Self::parse(text)?, "external-json-v1"))
    }

    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self(
            contract::read(text).map_err(contract::Faults::into_failure)?,
        ))
    }

    /// Stores the plan and closes the inquiry, or keeps the inquiry with its new questions: wholly or not at all.
    pub fn store(self, workspace: &Workspace, inquiry: Inquiry) -> Result<Planned<'_>> {
        workspace.db.write(|| {
            inquiry.close(workspace)?;
            match self.0 {
                Reply::Questions { summary, questions } => inquiry
                    .ask(workspace, summary, questions)
                    .map(Planned::Questions),
                Reply::Plan(mut plan) => {
                    let body = &mut plan.body;
                    (body.answers, body.created) = (inquiry.answers(), Time::now());
                    (body.goal, body.planner) = (
                        inquiry.goal.unwrap_or_else(|| body.summary.clone()),
                        inquiry.planner,
                    );
                    Ok(Planned::Plan(Queue::create(workspace, &plan)?))
                }
            }
        })
    }
}

/// Anything but an array has none.
fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
