//! Races with no system call in their window, each with a sound twin.

mod alone;
mod siblings;

use std::time::{Duration, Instant};

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(30);

fn nap(millis: u64) {
    std::thread::sleep(Duration::from_millis(millis));
}

/// Looks every few milliseconds, and so makes the other thread wake nobody.
fn until(mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    loop {
        nap(5);
        if is_done() {
            return;
        }
        assert!(began.elapsed() < DEADLINE);
    }
}
