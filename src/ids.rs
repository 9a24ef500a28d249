//! The names that things go by, each a type of its own so that one cannot be passed for another.

use std::fmt::{self, Display};
use std::str::FromStr;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Declares an id that is stored and printed as its text. One that is `checked` cannot be read
/// from just any text, so it says for itself how it is read.
macro_rules! text_id {
    ($(#[$meta:meta])* $name:ident) => {
        text_id! { $(#[$meta])* #[derive(Deserialize)] checked $name }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                String::column_result(value).map(Self)
            }
        }
    };
    ($(#[$meta:meta])* checked $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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
    /// Names a session, or one of its sub-agents, on this machine: the agent, a colon, and the
    /// agent's own id for it.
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

text_id! {
    /// Names a plan, as in `plan-0123abcd`.
    PlanId
}

impl PlanId {
    pub const PREFIX: &str = "plan-";

    pub fn random() -> Self {
        Self(format!("{}{:.8}", Self::PREFIX, crate::random::id()))
    }
}

/// Names a task within its plan. It is stored as a number, and printed as in `T3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

impl Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "T{}", self.0)
    }
}

impl FromStr for TaskId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().strip_prefix(['T', 't']).unwrap_or(text).parse();
        number
            .map(Self)
            .map_err(|_| format!("`{text}` is not a task id such as T3"))
    }
}

impl Serialize for TaskId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for TaskId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

impl ToSql for TaskId {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(target)
    }
}

impl FromSql for TaskId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        u32::column_result(value).map(Self)
    }
}

text_id! {
    /// The hash of a git commit. It holds only hexadecimal digits, wherever it was read from, so
    /// git can never take it for an option.
    checked CommitId
}

impl CommitId {
    /// The beginning of it, which is enough for a person.
    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }

    /// Reads a stored field. A store can be a stranger's, and what is not a hash names no commit.
    pub fn deserialize_or_none<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Self>, D::Error> {
        let text = Option::<String>::deserialize(deserializer)?;
        Ok(text.and_then(|text| text.parse().ok()))
    }
}

impl FromStr for CommitId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let is_hash = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        anyhow::ensure!(is_hash, "`{text}` is not the hash of a commit");
        Ok(Self(text.to_owned()))
    }
}
