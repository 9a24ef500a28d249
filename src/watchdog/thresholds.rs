//! The lines that spend is held to, and what crossing one looks like.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::meter::Spend;
use crate::settings::Settings;
use crate::store::named_enum;
use crate::units::{Count, Limit, Period, Usd};

named_enum! {
    pub enum Alert {
        Ok = "ok",
        /// Its spend cannot be seen
        Blind = "blind",
        Warn = "warn",
        Kill = "kill",
    }
}

named_enum! {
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    pub line: Threshold,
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
        let (spent, stand_in_rate) = match self {
            Self::TurnTokens | Self::TaskTokens => (spend.tokens.fresh() as f64, false),
            _ => (spend.guarded_cost().0, spend.unpriced_tokens() > 0),
        };
        (spent >= limit).then_some(Breach {
            line: self,
            spent,
            limit,
            stand_in_rate,
            carried_over: false,
        })
    }

    pub fn flag(self) -> String {
        format!("--{}", self.name().replace('_', "-"))
    }
}

impl Breach {
    /// Names the flag that moves its line.
    pub fn with_flag(self) -> String {
        format!("{self} ({})", self.line.flag())
    }
}

impl Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |amount: f64| match self.line {
            Threshold::TurnTokens | Threshold::TaskTokens => {
                format!("{} tokens", Count(amount as u64))
            }
            Threshold::Timeout => {
                Period(Duration::from_secs_f64((amount * 10.0).round() / 10.0)).to_string()
            }
            _ => Usd(amount).to_string(),
        };
        let scope = match self.line {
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
        f.write_str(if self.stand_in_rate {
            " (a model with no price counts at a high stand-in rate)"
        } else {
            ""
        })
    }
}

/// The worst line that something is over.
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
        let tokens = [settings.warn_turn_tokens, settings.kill_turn_tokens].map(Limit::amount);
        let dollars = [settings.warn_turn_usd, settings.kill_turn_usd].map(Limit::amount);
        Self::worst([
            Self::of(Threshold::TurnUsd, dollars, turn),
            Self::of(Threshold::TurnTokens, tokens, turn),
        ])
    }

    /// What `cuer run` spends obeys its budgets, so it adds to the warning and brings no session nearer to a stop.
    pub fn of_hour(settings: &Settings, all: &Spend, without_jobs: &Spend) -> Option<Self> {
        let kill = Self::of(
            Threshold::HourlyUsd,
            [None, settings.kill_hourly_usd.amount()],
            without_jobs,
        );
        let warn_line = settings
            .warn_hourly_usd
            .amount()
            .into_iter()
            .chain(settings.kill_hourly_usd.amount())
            .reduce(f64::min);
        kill.or(Self::of(Threshold::HourlyUsd, [warn_line, None], all))
    }

    /// What a restart inherits from a turn that was stopped, unless the line has been raised above it since.
    pub fn carried_over(settings: &Settings, breach: Breach) -> Option<Self> {
        let limit = match breach.line {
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

    fn of(line: Threshold, [warn, kill]: [Option<f64>; 2], spend: &Spend) -> Option<Self> {
        let over = |alert, limit: Option<f64>| {
            Some(Self {
                alert,
                breach: line.crossed(limit?, spend)?,
            })
        };
        over(Alert::Kill, kill).or(over(Alert::Warn, warn))
    }

    pub fn worst(excesses: [Option<Self>; 2]) -> Option<Self> {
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
