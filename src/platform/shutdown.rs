//! Being asked to end: INT, TERM or HUP; or to pause: TSTP.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

type Wake = dyn Fn() + Send + Sync;

static ASKED: AtomicBool = AtomicBool::new(false);
static CATCHERS: Mutex<Vec<Weak<Wake>>> = Mutex::new(Vec::new());

/// While one exists, these signals do not end the process: they set `shutting_down` and wake its
/// owner.
pub struct SignalCatcher {
    _wake: Arc<Wake>,
}

impl SignalCatcher {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let mut catchers = CATCHERS.lock().unwrap_or_else(PoisonError::into_inner);
        if catchers.is_empty() {
            let hangup = (!super::os::ignores_hangup()).then_some(SIGHUP);
            let mut signals = Signals::new([SIGINT, SIGTERM, SIGTSTP].into_iter().chain(hangup))?;
            std::thread::spawn(move || signals.forever().for_each(deliver));
        }
        let wake: Arc<Wake> = Arc::new(wake);
        catchers.push(Arc::downgrade(&wake));
        Ok(Self { _wake: wake })
    }
}

fn deliver(signal: i32) {
    if signal == SIGTSTP {
        return super::suspend::suspend_all();
    }
    shut_down();
    let catchers = CATCHERS.lock().unwrap_or_else(PoisonError::into_inner);
    let owners: Vec<_> = catchers.iter().filter_map(Weak::upgrade).collect();
    if owners.is_empty() {
        let _ = emulate_default_handler(signal);
    }
    for wake in owners {
        wake();
    }
}

/// Has every thread wind up, as a signal would.
pub fn shut_down() {
    ASKED.store(true, Ordering::SeqCst);
}

pub fn shutting_down() -> bool {
    ASKED.load(Ordering::SeqCst)
}
