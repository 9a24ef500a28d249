//! Ctrl-Z. Children have process groups of their own, so the terminal does not suspend them with
//! us, and they would go on spending while nothing kept their budgets.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::{Identity, Mark, Process};

/// A child that is to be suspended whenever cuer is.
struct Dependent {
    mark: Mark,
    identity: Option<Identity>,
    spare: fn(&Process) -> bool,
}

struct Registry {
    dependents: Vec<Dependent>,
    time_suspended: Duration,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    dependents: Vec::new(),
    time_suspended: Duration::ZERO,
});

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn register(mark: &Mark, identity: Option<Identity>, spare: fn(&Process) -> bool) {
    registry().dependents.push(Dependent {
        mark: mark.clone(),
        identity,
        spare,
    });
}

pub(super) fn unregister(mark: &Mark) {
    registry()
        .dependents
        .retain(|dependent| dependent.mark.value != mark.value);
}

/// Suspends the children and then this process. Returns once all have been continued.
pub(super) fn suspend_all() {
    let mut registry = registry();
    let began = Instant::now();
    let signal_all = |signal| {
        for Dependent {
            mark,
            identity,
            spare,
        } in &registry.dependents
        {
            mark.signal(identity.as_ref(), spare, signal);
        }
    };
    signal_all(Signal::STOP);
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGSTOP);
    signal_all(Signal::CONT);
    registry.time_suspended += began.elapsed();
}

/// How long this process and its children have been suspended, in all.
pub fn time_suspended() -> Duration {
    registry().time_suspended
}
