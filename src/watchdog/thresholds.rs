//! The thresholds that spend is held to, and what crossing one looks like.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::meter::Spend;
use crate::settings::Settings;
use crate::store::named_enum;
use crate::units::{Count, Limit, Period, Usd};

named_enum! {
    /// How worrying a session is, from least to most.
    pub enum Alert {
        Ok = "ok",
        /// Its spend cannot be seen
        Blind = "blind",
        Warn = "warn",
        Kill = "kill",
    }
}

named_enum! {
    /// Each kind of limit: the watchdog's lines, and the budgets. The names are those of their
    /// settings.
    pub enum Threshold {
        TurnTokens = "turn_tokens",
        TurnUsd = "turn_usd",
        HourlyUsd = "hourly_usd",
        TaskTokens = "task_tokens",
        TaskUsd = "task_usd",
        Timeout = "timeout",
        PlanUsd = "plan_usd",
        DailyUsd = "daily_usd",
        MonthlyUsd = "monthly_usd",
    }
}

/// A threshold that has been reached, with the figures.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    #[serde(rename = "line")]
    pub threshold: Threshold,
    /// In tokens, dollars or seconds.
    pub spent: f64,
    pub limit: f64,
    /// Some of those dollars are for a model with no price.
    pub stand_in_rate: bool,
    /// It was spent by a stopped session that this one restarts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub carried_over: bool,
}

impl Threshold {
    pub fn crossed(self, limit: f64, spend: &Spend) -> Option<Breach> {
        let breach = match self {
            Self::TurnTokens | Self::TaskTokens => {
                Breach::new(self, spend.tokens.fresh() as f64, limit)
            }
            _ => Breach {
                stand_in_rate: spend.unpriced_tokens() > 0,
                ..Breach::new(self, spend.guarded_cost().0, limit)
            },
        };
        (breach.spent >= limit).then_some(breach)
    }

    pub fn flag(self) -> String {
        format!("--{}", self.name().replace('_', "-"))
    }
}

impl Breach {
    pub fn new(threshold: Threshold, spent: f64, limit: f64) -> Self {
        Self {
            threshold,
            spent,
            limit,
            stand_in_rate: false,
            carried_over: false,
        }
    }

    /// Names the flag that moves its limit.
    pub fn with_flag(self) -> String {
        format!("{self} ({})", self.threshold.flag())
    }
}

impl Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |amount: f64| match self.threshold {
            Threshold::TurnTokens | Threshold::TaskTokens => {
                format!("{} tokens", Count(amount as u64))
            }
            Threshold::Timeout => {
                let to_a_tenth = (amount * 10.0).round() / 10.0;
                Period(Duration::from_secs_f64(to_a_tenth)).to_string()
            }
            _ => Usd(amount).to_string(),
        };
        let scope = match self.threshold {
            _ if self.carried_over => {
                "by the stopped session that this one restarts, over the line"
            }
            Threshold::TurnTokens | Threshold::TurnUsd => "in this turn, over the line",
            Threshold::HourlyUsd => "by all sessions in the last hour, over the line",
            Threshold::TaskTokens | Threshold::TaskUsd => "on this task, over its budget",
            Threshold::Timeout => "on this task, over its timeout",
            Threshold::PlanUsd => "on this plan, over its budget",
            Threshold::DailyUsd => "by this account today, over its cap",
            Threshold::MonthlyUsd => "by this account this month, over its cap",
        };
        write!(
            f,
            "{} spent {scope} of {}",
            amount(self.spent),
            amount(self.limit)
        )?;
        if self.stand_in_rate {
            f.write_str(" (a model with no price counts at a high stand-in rate)")?;
        }
        Ok(())
    }
}

/// A breach of one of the watchdog's lines, and whether that is the warning or the kill line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Excess {
    pub alert: Alert,
    #[serde(flatten)]
    pub breach: Breach,
}

/// Rises at each line, and each time that spend doubles beyond it.
pub type Level = (Alert, u32);

impl Excess {
    pub fn of_turn(settings: &Settings, turn: &Spend) -> Option<Self> {
        let tokens = |alert, limit: Limit<Count>| {
            Self::of(alert, Threshold::TurnTokens, limit.amount()?, turn)
        };
        let dollars =
            |alert, limit: Limit<Usd>| Self::of(alert, Threshold::TurnUsd, limit.amount()?, turn);
        Self::worst([
            dollars(Alert::Warn, settings.warn_turn_usd),
            dollars(Alert::Kill, settings.kill_turn_usd),
            tokens(Alert::Warn, settings.warn_turn_tokens),
            tokens(Alert::Kill, settings.kill_turn_tokens),
        ])
    }

    /// What `cuer run` spends obeys its budgets, so it can cause a warning but never a stop.
    pub fn of_hour(settings: &Settings, all: &Spend, without_jobs: &Spend) -> Option<Self> {
        let dollars = |alert, limit: Limit<Usd>, spend| {
            Self::of(alert, Threshold::HourlyUsd, limit.amount()?, spend)
        };
        Self::worst([
            dollars(Alert::Warn, settings.kill_hourly_usd, all),
            dollars(Alert::Warn, settings.warn_hourly_usd, all),
            dollars(Alert::Kill, settings.kill_hourly_usd, without_jobs),
        ])
    }

    /// What a restart inherits from a turn that was stopped, unless the line has been raised above
    /// it since.
    pub fn carried_over(settings: &Settings, breach: Breach) -> Option<Self> {
        let limit = match breach.threshold {
            Threshold::TurnTokens => settings.kill_turn_tokens.amount()?,
            Threshold::TurnUsd => settings.kill_turn_usd.amount()?,
            _ => return None,
        };
        let breach = Breach {
            limit,
            carried_over: true,
            ..breach
        };
        (breach.spent >= limit).then_some(Self {
            alert: Alert::Kill,
            breach,
        })
    }

    fn of(alert: Alert, threshold: Threshold, limit: f64, spend: &Spend) -> Option<Self> {
        let breach = threshold.crossed(limit, spend)?;
        Some(Self { alert, breach })
    }

    /// Of two that are equally bad, the later.
    pub fn worst(excesses: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        excesses
            .into_iter()
            .flatten()
            .max_by_key(|excess| excess.level())
    }

    pub fn level(self) -> Level {
        let doublings = if self.alert == Alert::Kill {
            (self.breach.spent / self.breach.limit).log2() as u32
        } else {
            0
        };
        (self.alert, doublings)
    }
}
