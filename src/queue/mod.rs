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

pub use artifact::{Artifact, Update};
pub use attempt::{Attempt, Outcome};
pub use edit::Edit;

pub use plan::{Answer, NewPlan, NewTask, Plan, PlanBody, Progress, Queue};
pub use task::{Kind, Search, Spec, Status, Task, TaskId, TaskRef};
pub use transition::Trigger;
