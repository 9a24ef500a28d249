//! From a goal to a valid task graph, by a model, an agent, or somebody else's response.
//!
//! An [`Inquiry`] is a goal with all that has been asked and answered about it. Each [`Round`] gets
//! one response, holds it to the contract, and stores either a plan or further questions.

mod answers;
mod contract;
mod export;
mod extract;
mod faults;
mod import;
mod inquiry;
mod prompt;
mod repair;
mod response;
mod round;
mod schema;
mod store;

pub use answers::parse_answers;
pub use export::export;
pub use import::import;
pub use inquiry::{Inquiry, QuestionRecord};
pub use prompt::prompt;
pub use repair::LAST_RESPONSE;
pub use response::ExternalResponse;
pub use round::{Planned, Round};
