//! What to do about a session: a pure function of how it stands, what has been done, and the time.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::thresholds::{Alert, Excess, Level};
use crate::units::Time;

/// A time on two clocks. Grace must pass on both, so that neither a sleep nor a clock that is set
/// forward uses it up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub wall: Time,
    pub awake: Duration,
}

impl Moment {
    pub fn now() -> Self {
        Self {
            wall: Time::now(),
            awake: crate::platform::awake(),
        }
    }

    /// None if either clock has gone back.
    fn since(self, earlier: Self) -> Option<Duration> {
        let awake = self.awake.checked_sub(earlier.awake)?;
        (self.wall >= earlier.wall).then(|| awake.min(self.wall.since(earlier.wall)))
    }
}

/// How one session stands.
#[derive(Clone, Copy, Debug)]
pub struct Assessment {
    pub turn: Option<Excess>,
    /// The whole machine's, which has a warning of its own.
    pub hour: Option<Excess>,
    pub working: bool,
    /// The mode is enforce, and the session obeys no budget instead.
    pub enforced: bool,
    pub acked_until: Option<Time>,
    pub grace: Duration,
}

/// What has been done about a session's current turn. It is stored between passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnNotes {
    pub turn_start: Time,
    pub warned: Option<Level>,
    pub grace_began: Option<Moment>,
    /// A stop was due, and could not be made safely.
    pub refused: bool,
    pub stopped: Option<Time>,
}

/// Something to do now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Warn(Excess),
    BeginGrace(Excess),
    /// Look again when this much more of the grace period has passed.
    Wait(Duration),
    Stop(Excess),
}

impl Assessment {
    /// The kill threshold for which it may be stopped, now or whenever it is working.
    pub fn offence(&self, now: Time) -> Option<Excess> {
        let is_acked = self.acked_until.is_some_and(|until| now < until);
        if is_acked || !self.enforced {
            return None;
        }
        Excess::worst([self.hour, self.turn]).filter(|excess| excess.alert == Alert::Kill)
    }
}

/// Returns the notes to keep, and what to do. Deciding again at once repeats no warning or notice.
pub fn decide(
    session: &Assessment,
    mut notes: TurnNotes,
    now: Moment,
) -> (TurnNotes, Vec<Decision>) {
    let offence = session.offence(now.wall);
    // Idleness does not end grace, or a loop that pauses between requests would never be stopped.
    let grace_used = notes.grace_began.and_then(|began| now.since(began));
    if offence.is_none() || grace_used.is_none() {
        notes.grace_began = None;
        notes.refused = false;
    }

    let mut decisions = Vec::new();
    let is_stop_pending = notes.grace_began.is_some() && !notes.refused;
    let needs_no_warning = is_stop_pending || notes.stopped.is_some();
    if let Some(excess) = session.turn
        && Some(excess.level()) > notes.warned
        && !needs_no_warning
    {
        notes.warned = Some(excess.level());
        decisions.push(Decision::Warn(excess));
    }

    if let Some(excess) = offence
        && session.working
    {
        if notes.grace_began.is_none() {
            notes.grace_began = Some(now);
            decisions.push(Decision::BeginGrace(excess));
        }
        let left = session.grace.saturating_sub(grace_used.unwrap_or_default());
        decisions.push(if left.is_zero() {
            Decision::Stop(excess)
        } else {
            Decision::Wait(left)
        });
    }
    (notes, decisions)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;
    use crate::watchdog::{Breach, Threshold};

    const GRACE: Duration = Duration::from_secs(10);
    const WARN_AT: u32 = 10;
    const KILL_AT: u32 = 30;

    /// What has changed by the next pass. The wall clock may go back.
    #[derive(Clone, Copy, Debug)]
    struct Change {
        spent: u32,
        working: bool,
        enforced: bool,
        acked: bool,
        wall_millis: i64,
        awake_millis: u64,
    }

    fn changes() -> impl Strategy<Value = Vec<Change>> {
        let flags = [0.8, 0.9, 0.1].map(prop::bool::weighted);
        let parts = (0..25u32, flags, -5000..20_000i64, 0..8000u64);
        let change = parts.prop_map(
            |(spent, [working, enforced, acked], wall_millis, awake_millis)| Change {
                spent,
                working,
                enforced,
                acked,
                wall_millis,
                awake_millis,
            },
        );
        prop::collection::vec(change, 1..40)
    }

    fn assess(spent: u32, change: Change) -> Assessment {
        let over = |alert, limit: u32| {
            let breach = Breach::new(Threshold::TurnTokens, spent.into(), limit.into());
            (spent >= limit).then_some(Excess { alert, breach })
        };
        Assessment {
            turn: over(Alert::Kill, KILL_AT).or(over(Alert::Warn, WARN_AT)),
            hour: None,
            working: change.working,
            enforced: change.enforced,
            acked_until: change.acked.then_some(Time::MAX),
            grace: GRACE,
        }
    }

    fn is_action(decision: &Decision) -> bool {
        matches!(decision, Decision::Wait(_) | Decision::Stop(_))
    }

    fn check_history(changes: Vec<Change>) -> Result<(), TestCaseError> {
        let mut now = Moment {
            wall: Time(1 << 40),
            awake: Duration::ZERO,
        };
        let mut notes = TurnNotes::default();
        let mut spent = 0;
        let mut notice: Option<Moment> = None;
        let mut warnings = Vec::new();
        for change in changes {
            spent += change.spent;
            now.wall.0 += change.wall_millis;
            now.awake += Duration::from_millis(change.awake_millis);
            let may_be_stopped = change.enforced && !change.acked;
            notice = notice.filter(|_| may_be_stopped);

            let session = assess(spent, change);
            let (kept, decisions) = decide(&session, notes, now);
            notes = kept;
            for decision in &decisions {
                match decision {
                    Decision::Warn(excess) => warnings.push(excess.level()),
                    Decision::BeginGrace(_) => notice = Some(now),
                    Decision::Wait(left) => prop_assert!(*left <= GRACE),
                    Decision::Stop(_) => {
                        let notice = notice.expect("a stop follows a notice");
                        prop_assert!(now.awake - notice.awake >= GRACE);
                        prop_assert!(now.wall.since(notice.wall) >= GRACE);
                    }
                }
            }
            let is_offender = change.working && may_be_stopped && spent >= KILL_AT;
            prop_assert_eq!(decisions.iter().any(is_action), is_offender);
            prop_assert_eq!(warnings.is_empty(), spent < WARN_AT);

            let (again, repeated) = decide(&session, notes, now);
            prop_assert_eq!(again, notes);
            prop_assert!(repeated.iter().all(is_action));
        }
        prop_assert!(warnings.is_sorted_by(|earlier, later| earlier < later));
        Ok(())
    }

    #[test]
    fn only_a_working_offender_is_stopped_and_only_after_notice_and_grace() {
        let config = Config {
            rng_seed: RngSeed::Fixed(4),
            failure_persistence: None,
            ..Config::default()
        };
        TestRunner::new(config)
            .run(&changes(), check_history)
            .unwrap();
    }
}
