//! The JSON in which attempts, artifacts and new plans are stored.
//!
//! Stores of earlier releases must stay readable, so a field that is added here needs a default.
//! What is printed is declared apart, in `records`.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

use super::{Artifact, Attempt, NewPlan, NewTask, Outcome, PlanBody, Status, Trigger};
use crate::ids::{CommitId, PlanId, SessionKey, TaskId};
use crate::meter::JobId;
use crate::units::Time;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Attempt", tag = "type", rename = "attempt")]
struct StoredAttempt {
    plan: PlanId,
    task: TaskId,
    number: u32,
    account: String,
    started: Time,
    ended: Option<Time>,
    outcome: Option<Outcome>,
    reason: Option<String>,
    verified: bool,
    check_output: Option<String>,
    agent_seconds: f64,
    job: Option<JobId>,
    session: Option<SessionKey>,
    #[serde(default, deserialize_with = "CommitId::deserialize_or_none")]
    commit: Option<CommitId>,
    branch: Option<String>,
    prompt: String,
    log: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Artifact", tag = "type", rename = "artifact")]
struct StoredArtifact {
    id: String,
    plan: PlanId,
    task: TaskId,
    title: String,
    at: Time,
    previous_status: Status,
    next_status: Status,
    reason: String,
    summary: String,
    source: Trigger,
    #[serde(default, deserialize_with = "CommitId::deserialize_or_none")]
    commit: Option<CommitId>,
    path: String,
}

/// Makes a type go into a column, and come out of one, as the JSON of its stored form.
macro_rules! stored_as {
    ($name:ident, $stored:ident) => {
        impl ToSql for $name {
            fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
                let json = $stored::serialize(self, serde_json::value::Serializer)
                    .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
                target.assign_transient_text(json.to_string())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                let mut json = serde_json::Deserializer::from_slice(value.as_bytes()?);
                $stored::deserialize(&mut json).map_err(FromSqlError::other)
            }
        }
    };
}

stored_as!(Attempt, StoredAttempt);
stored_as!(Artifact, StoredArtifact);

/// A plan as it was made, which is kept in `.cuer/plans/`.
#[derive(Serialize)]
pub struct PlanFile<'a> {
    plan: &'a PlanBody,
    tasks: &'a [NewTask],
}

impl<'a> PlanFile<'a> {
    pub fn of(plan: &'a NewPlan) -> Self {
        Self {
            plan: &plan.body,
            tasks: &plan.patch.add,
        }
    }
}
