//! Plans and their tasks, shared by any number of processes.

mod artifact;
mod attempt;
mod edit;
mod events;
pub mod graph;
mod handoff;
mod plan;
mod skills;
mod task;
mod transition;

pub use artifact::{Artifact, StatusReport};
pub use attempt::{Attempt, Outcome};
pub use edit::Edit;

pub use crate::ids::TaskId;
pub use plan::{Answer, NewPlan, NewTask, PlanBody, PlanProgress, PlanRecord, Queue};
pub use task::{SearchTerms, Spec, Status, Task, TaskKind, TaskRef};
pub use transition::Trigger;
