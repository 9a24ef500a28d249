//! Reading the agents' logs while jobs run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use crate::meter::{Follower, Meter, RefreshScope};
use crate::settings::Layer;
use crate::store::{Env, Machine};
use crate::watchdog::Watchdog;

/// How often logs are looked for that file events have missed.
const SCAN: Duration = Duration::from_secs(2);

/// One thread that reads the logs into the store for all of this process's jobs. It ends when this
/// is dropped.
pub struct LogFollower {
    state: Arc<State>,
    wake: Box<dyn Fn() + Send + Sync>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct State {
    is_over: AtomicBool,
    /// What it reads is not reaching the store.
    is_failing: AtomicBool,
}

impl LogFollower {
    pub fn start(watchdog: &Watchdog) -> Self {
        let follower = Follower::new(SCAN);
        let wake = Box::new(follower.waker());
        let state = Arc::<State>::default();
        let thread = thread::spawn({
            let env = watchdog.machine.env.clone();
            let flags = watchdog.flags();
            let state = Arc::clone(&state);
            move || {
                // With this thread gone, each job reads the logs for itself.
                let _ = follow(&env, flags, follower, &state);
                state.is_failing.store(true, Ordering::SeqCst);
            }
        });
        Self {
            state,
            wake,
            thread: Some(thread),
        }
    }

    /// Makes sure that this meter has what the logs have gained, by reading them itself if it must.
    pub fn bring_up_to_date(&self, meter: &Meter) -> Result<()> {
        let is_alone = self.state.is_failing.load(Ordering::SeqCst) || meter.machine.is_on_copy();
        meter.refresh(&if is_alone {
            RefreshScope::Urgent
        } else {
            RefreshScope::Paths(Vec::new())
        })
    }
}

fn follow(env: &Env, flags: Layer, mut follower: Follower, state: &State) -> Result<()> {
    let machine = Machine::open_for_guard(env)?;
    let watchdog = Watchdog::with_flags(&machine, flags)?;
    while !state.is_over.load(Ordering::SeqCst) {
        let followed = follower.follow(&watchdog.meter, SCAN);
        state
            .is_failing
            .store(followed.is_err() || machine.is_on_copy(), Ordering::SeqCst);
        watchdog.announce(&watchdog.report_faults());
    }
    Ok(())
}

impl Drop for LogFollower {
    fn drop(&mut self) {
        self.state.is_over.store(true, Ordering::SeqCst);
        (self.wake)();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
