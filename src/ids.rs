//! The names that things go by, each a type of its own so that one cannot be passed for another.

use std::fmt::{self, Display};

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

/// Declares an id that is stored and printed as its text.
macro_rules! text_id {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl ToSql for $name {
            fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(target)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                String::column_result(value).map(Self)
            }
        }
    };
}

/// The short name of an agent that cuer knows, such as `claude`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct AgentId(pub &'static str);

impl AgentId {
    /// Stands for cuer itself, in the keys of spend that no agent's log has.
    pub const OWN: Self = Self("cuer");
}

impl Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

text_id! {
    /// Names a session, or one of its sub-agents, on this machine: the agent, a colon, and the agent's own id for it.
    SessionKey
}

impl SessionKey {
    pub fn new(agent: AgentId, id: impl Display) -> Self {
        Self::of_unknown_agent(agent.0, id)
    }

    /// For a program that the user's `matchers` call an agent.
    pub fn of_unknown_agent(agent: &str, id: impl Display) -> Self {
        Self(format!("{agent}:{id}"))
    }

    pub fn agent(&self) -> &str {
        self.parts().0
    }

    /// The agent's own id for the session.
    pub fn id(&self) -> &str {
        self.parts().1
    }

    fn parts(&self) -> (&str, &str) {
        self.0.split_once(':').unwrap_or(("", &self.0))
    }
}
