//! Ready-made policies.

use anyhow::Result;
use serde_json::json;

use super::{Layer, Settings};

/// A policy that `cuer config` sets by name.
#[derive(Clone, Copy)]
pub enum Preset {
    Observe,
    Reasonable,
    Aggressive,
}

impl Preset {
    /// Sets the whole policy, so that nothing lingers from the preset before.
    pub fn layer(self) -> Result<Layer> {
        let changes = match self {
            Self::Observe => json!({}),
            Self::Reasonable => json!({ "mode": "enforce", "grace": "1m" }),
            Self::Aggressive => json!({
                "mode": "enforce",
                "warn_turn_tokens": "250k",
                "kill_turn_tokens": "750k",
                "warn_turn_usd": 5,
                "kill_turn_usd": 15,
                "warn_hourly_usd": 15,
                "kill_hourly_usd": 50,
            }),
        };
        Layer::of_flags(&Settings::default().policy()?)?.and(&changes)
    }
}
