//! How many threads are worth starting.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread;

/// There is one writer, however many read.
const MOST: usize = 16;

pub fn count() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    MOST.min(*CORES)
}
