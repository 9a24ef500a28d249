//! Every setting, with its type, default and help.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Price;
use crate::store::named_enum;
use crate::units::{Count, Limit, Period, Usd};

named_enum! {
    /// What the watchdog does about a session that is over a kill threshold.
    pub enum Mode {
        /// Warn, but never stop an agent that cuer did not start
        #[value(alias = "alert")]
        #[serde(alias = "alert")]
        Watch = "watch",
        /// Also stop a session that is over a kill line
        Enforce = "enforce",
    }
}

/// What is known of a setting besides its value.
pub struct Declaration {
    /// Its name in a file. Its flag has `-` for `_`.
    pub key: &'static str,
    pub help: &'static str,
    /// As a user would write it in a file.
    pub default: fn() -> Value,
    pub kind: Kind,
    pub group: Group,
    /// Whether a workspace may set it too. If not, it is about the whole machine.
    pub is_local: bool,
    /// Checks a value, and gives it in the form in which it is saved.
    pub normalize: fn(Value) -> serde_json::Result<Value>,
}

/// How a setting's value is typed.
#[derive(Clone, Copy)]
pub enum Kind {
    Mode,
    Count,
    Usd,
    Duration,
    Switch,
    Number,
    Command,
    /// A map, which `config set` adds to with a flag of its own.
    Table,
}

/// The settings that commands take together.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// The mode, the thresholds and the grace period.
    Policy,
    Notifications,
    /// Checks and budgets.
    Running,
    Metering,
}

const ANYWHERE: bool = true;
const USER_ONLY: bool = false;

/// Makes `Settings`, its defaults and `DECLARATIONS` from one list. A setting's comment is its
/// flag's help.
macro_rules! declare {
    ($(
        #[doc = $help:literal]
        $key:ident: $type:ty = $default:tt, $kind:ident, $group:ident, $is_local:ident;
    )+) => {
        /// The value of every setting, once the files and flags have been merged.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Settings {
            $(#[doc = $help] pub $key: $type,)+
        }

        impl Default for Settings {
            fn default() -> Self {
                Self {
                    $($key: serde_json::from_value(json!($default)).expect("a valid default"),)+
                }
            }
        }

        pub static DECLARATIONS: &[Declaration] = &[$(Declaration {
            key: stringify!($key),
            help: $help.trim_ascii(),
            default: || json!($default),
            kind: Kind::$kind,
            group: Group::$group,
            is_local: $is_local,
            normalize: |value| serde_json::to_value(serde_json::from_value::<$type>(value)?),
        },)+];
    };
}

declare! {
    /// Whether to stop agents that cuer did not start
    mode: Mode = "watch", Mode, Policy, USER_ONLY;
    /// Warn at this many fresh tokens in one turn
    warn_turn_tokens: Limit<Count> = "1M", Count, Policy, ANYWHERE;
    /// Stop a session at this many fresh tokens in one turn
    kill_turn_tokens: Limit<Count> = "3M", Count, Policy, ANYWHERE;
    /// Warn at this cost of one turn
    warn_turn_usd: Limit<Usd> = 25, Usd, Policy, ANYWHERE;
    /// Stop a session at this cost of one turn
    kill_turn_usd: Limit<Usd> = 75, Usd, Policy, ANYWHERE;
    /// Warn at this cost of all sessions in the last hour
    warn_hourly_usd: Limit<Usd> = 30, Usd, Policy, USER_ONLY;
    /// Stop every working session at this cost in the last hour
    kill_hourly_usd: Limit<Usd> = "off", Usd, Policy, USER_ONLY;
    /// The time between the notice of a stop and the stop
    grace: Period = "10s", Duration, Policy, ANYWHERE;

    /// Whether alerts show on the desktop
    desktop_notifications: bool = true, Switch, Notifications, USER_ONLY;
    /// A command that gets each alert as JSON on stdin
    notify_command: String = "", Command, Notifications, USER_ONLY;

    /// The project's check: a task is done only if this passes
    verify: String = "", Command, Running, ANYWHERE;
    /// A command that prepares a worktree before each attempt
    setup: String = "", Command, Running, ANYWHERE;
    /// How often a task may fail
    attempts: NonZeroU32 = 3, Number, Running, ANYWHERE;
    /// Fresh tokens per task, over all its attempts, or `off`
    task_tokens: Limit<Count> = "3M", Count, Running, ANYWHERE;
    /// Dollars per task, or `off`
    task_usd: Limit<Usd> = 25, Usd, Running, ANYWHERE;
    /// Dollars for the whole plan
    plan_usd: Limit<Usd> = "off", Usd, Running, ANYWHERE;
    /// The agent's time per task, or `off`
    timeout: Limit<Period> = "1h", Duration, Running, ANYWHERE;
    /// The time for each setup and each check, or `off`
    check_timeout: Limit<Period> = "30m", Duration, Running, ANYWHERE;

    /// Further places where an agent keeps its logs, by agent
    roots: BTreeMap<String, Vec<PathBuf>> = {}, Table, Metering, USER_ONLY;
    /// The user's own prices, by model
    prices: BTreeMap<String, Price> = {}, Table, Metering, USER_ONLY;
    /// Further names of programs that are agents, by agent
    matchers: BTreeMap<String, Vec<String>> = {}, Table, Metering, USER_ONLY;
}

impl Declaration {
    pub fn named(key: &str) -> Option<&'static Self> {
        DECLARATIONS
            .iter()
            .find(|declaration| declaration.key == key)
    }
}

impl Settings {
    /// Each value by its key.
    pub fn values(&self) -> Result<Map<String, Value>> {
        Ok(serde_json::from_value(serde_json::to_value(self)?)?)
    }

    /// The values of `Group::Policy`.
    pub fn policy(&self) -> Result<Map<String, Value>> {
        let mut values = self.values()?;
        values.retain(|key, _| Declaration::named(key).is_some_and(|it| it.group == Group::Policy));
        Ok(values)
    }
}
