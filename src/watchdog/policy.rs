//! What to do about a session: a pure function of its state and the clock.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::thresholds::{Alert, Excess, Level};
use crate::units::Time;

/// Grace must pass on both clocks, so neither a sleep nor a clock that is set forward uses it up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub wall: Time,
    pub awake: Duration,
}

impl Clock {
    pub fn now() -> Self {
        Self {
            wall: Time::now(),
            awake: crate::platform::awake(),
        }
    }

    /// None if either clock has gone back.
    fn since(self, earlier: Self) -> Option<Duration> {
        let awake = self
            .awake
            .checked_sub(earlier.awake)
            .filter(|_| self.wall >= earlier.wall)?;
        Some(awake.min(self.wall.since(earlier.wall)))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct State {
    pub turn: Option<Excess>,
    /// The whole machine's, which has a warning of its own.
    pub hour: Option<Excess>,
    pub working: bool,
    /// The mode is enforce, and the session obeys no budget instead.
    pub enforced: bool,
    pub acked_until: Option<Time>,
    pub grace: Duration,
}

/// What has been done about the current turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub turn_start: Time,
    pub warned: Option<Level>,
    pub grace_began: Option<Clock>,
    pub refused: bool,
    pub stopped: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Warn(Excess),
    BeginGrace(Excess),
    Wait(Duration),
    Stop(Excess),
}

impl State {
    pub fn excess(&self) -> Option<Excess> {
        Excess::worst([
            self.hour
                .filter(|hour| self.working && hour.alert == Alert::Kill),
            self.turn,
        ])
    }

    /// The kill line for which it may be stopped, now or whenever it is working.
    pub fn offence(&self, now: Time) -> Option<Excess> {
        let is_acked = self.acked_until.is_some_and(|until| now < until);
        Self {
            working: true,
            ..*self
        }
        .excess()
        .filter(|excess| excess.alert == Alert::Kill && self.enforced && !is_acked)
    }
}

pub fn decide(state: &State, mut memory: Memory, now: Clock) -> (Memory, Vec<Step>) {
    let (mut steps, offence) = (Vec::new(), state.offence(now.wall));
    // Idleness alone does not end grace: a loop that pauses between requests would never be stopped.
    memory.grace_began = memory
        .grace_began
        .filter(|began| offence.is_some() && now.since(*began).is_some());
    memory.refused &= memory.grace_began.is_some();
    let is_being_stopped =
        memory.stopped.is_some() || memory.grace_began.is_some() && !memory.refused;
    if let Some(excess) = state
        .turn
        .filter(|excess| Some(excess.level()) > memory.warned && !is_being_stopped)
    {
        memory.warned = Some(excess.level());
        steps.push(Step::Warn(excess));
    }
    if let Some(excess) = offence.filter(|_| state.working) {
        if memory.grace_began.is_none() {
            steps.push(Step::BeginGrace(excess));
        }
        let left = state.grace.saturating_sub(
            now.since(*memory.grace_began.get_or_insert(now))
                .unwrap_or_default(),
        );
        steps.push(if left.is_zero() {
            Step::Stop(excess)
        } else {
            Step::Wait(left)
        });
    }
    (memory, steps)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::watchdog::{Breach, Threshold};

    const GRACE: Duration = Duration::from_secs(10);

    fn state(spent: u32, working: bool, enforced: bool, acked: bool) -> State {
        let over = |(alert, limit): (_, f64)| {
            let breach = Breach {
                line: Threshold::TurnTokens,
                spent: spent.into(),
                limit,
                stand_in_rate: false,
                carried_over: false,
            };
            (breach.spent >= limit).then_some(Excess { alert, breach })
        };
        let turn = [(Alert::Kill, 30.0), (Alert::Warn, 10.0)]
            .into_iter()
            .find_map(over);
        State {
            turn,
            hour: None,
            working,
            enforced,
            acked_until: acked.then_some(Time::MAX),
            grace: GRACE,
        }
    }

    fn moments() -> impl Strategy<Value = Vec<(u32, [bool; 3], i64, u64)>> {
        let flags = [
            prop::bool::weighted(0.8),
            prop::bool::weighted(0.9),
            prop::bool::weighted(0.1),
        ];
        prop::collection::vec((0..25u32, flags, -5000..20_000i64, 0..8000u64), 1..40)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

        #[test]
        fn only_a_working_offender_is_stopped_and_only_after_notice_and_grace(moments in moments()) {
            let (mut memory, mut now) = (Memory::default(), Clock { wall: Time(1 << 40), awake: Duration::ZERO });
            let (mut spent, mut notice, mut warnings) = (0, None, Vec::new());
            for (more, [working, enforced, acked], wall, awake) in moments {
                (spent, now) = (spent + more, Clock { wall: Time(now.wall.0 + wall), awake: now.awake + Duration::from_millis(awake) });
                let (state, steps);
                state = self::state(spent, working, enforced, acked);
                (memory, steps) = decide(&state, memory, now);
                notice = notice.filter(|_| enforced && !acked);
                for step in &steps {
                    match step {
                        Step::Warn(excess) => warnings.push(excess.level()),
                        Step::BeginGrace(_) => notice = Some(now),
                        Step::Wait(left) => prop_assert!(*left <= GRACE),
                        Step::Stop(_) => {
                            prop_assert!(working && spent >= 30);
                            prop_assert!(notice.is_some_and(|notice| now.awake - notice.awake >= GRACE && now.wall.since(notice.wall) >= GRACE));
                        }
                    }
                }
                let acts = steps.iter().any(|step| matches!(step, Step::Wait(_) | Step::Stop(_)));
                prop_assert_eq!(acts, working && enforced && !acked && spent >= 30);
                prop_assert_eq!(warnings.is_empty(), spent < 10);

                let (again, repeated) = decide(&state, memory, now);
                prop_assert_eq!(again, memory);
                prop_assert!(repeated.iter().all(|step| matches!(step, Step::Wait(_) | Step::Stop(_))));
            }
            prop_assert!(warnings.is_sorted_by(|earlier, later| earlier < later));
        }
    }
}
