//! What a request costs besides its model and its tokens.

use serde::{Deserialize, Deserializer, Serialize};

/// What a log says about how one request was billed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Billing {
    pub terms: Terms,
    pub web_searches: u64,
    /// The agent's own figure for the cost, in billionths of a dollar. Zero if it gave none.
    pub logged_nanodollars: u64,
}

impl Billing {
    /// For agents that log who served a request, and what they think that it cost.
    pub fn logged(provider: Option<&str>, cost: LoggedCost) -> Self {
        let terms = Terms::default()
            .with(Terms::LOCAL, provider.is_some_and(is_local))
            .with(Terms::COST_IS_LOGGED, cost.0 > 0);
        Self {
            terms,
            web_searches: 0,
            logged_nanodollars: cost.0,
        }
    }

    /// What this adds to an earlier reading of the same request.
    pub fn minus(self, earlier: Self) -> Self {
        Self {
            terms: self.terms,
            web_searches: self.web_searches.saturating_sub(earlier.web_searches),
            logged_nanodollars: self
                .logged_nanodollars
                .saturating_sub(earlier.logged_nanodollars),
        }
    }
}

/// A set of conditions that change how a model's tokens are priced. The bits are stored, so
/// they never change.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Terms(pub u8);

impl Terms {
    /// OpenAI's priority tier, which Codex calls Fast.
    pub const PRIORITY: Self = Self(1);
    pub const FLEX: Self = Self(1 << 1);
    pub const ULTRAFAST: Self = Self(1 << 2);
    /// Anthropic's `inference_geo: "us"`.
    pub const US_ONLY: Self = Self(1 << 3);
    /// Served by the user's own hardware.
    pub const LOCAL: Self = Self(1 << 4);
    /// Keeps the requests that have a logged cost apart, in sums, from those that have none.
    pub const COST_IS_LOGGED: Self = Self(1 << 5);

    pub fn of_service_tier(tier: Option<&str>) -> Self {
        match tier {
            Some("priority" | "fast") => Self::PRIORITY,
            Some("flex") => Self::FLEX,
            Some("ultrafast") => Self::ULTRAFAST,
            _ => Self::default(),
        }
    }

    pub fn with(self, condition: Self, holds: bool) -> Self {
        if holds {
            Self(self.0 | condition.0)
        } else {
            self
        }
    }

    pub fn has(self, condition: Self) -> bool {
        self.0 & condition.0 != 0
    }
}

/// Whether an agent's name for a provider is that of a server which people run themselves.
pub fn is_local(provider: &str) -> bool {
    const SERVERS: [&str; 10] = [
        "ollama",
        "ollama-chat",
        "ollama-local",
        "oss",
        "lmstudio",
        "lm-studio",
        "llama.cpp",
        "llama-cpp",
        "llamacpp",
        "local",
    ];
    SERVERS
        .iter()
        .any(|server| server.eq_ignore_ascii_case(provider))
}

/// A cost as an agent logged it, in billionths of a dollar. Anything but a believable number of
/// dollars is zero.
#[derive(Clone, Copy, Default)]
pub struct LoggedCost(u64);

impl<'de> Deserialize<'de> for LoggedCost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Far above any real request, and low enough that sums cannot overflow.
        const BELIEVABLE: f64 = 1e4;
        let dollars = serde_json::Value::deserialize(deserializer)?.as_f64();
        let dollars = dollars
            .filter(|dollars| *dollars < BELIEVABLE)
            .unwrap_or_default();
        Ok(Self((dollars * 1e9).round() as u64))
    }
}
