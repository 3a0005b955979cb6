//! Telling a process that was left behind from one that is just exiting.

use std::time::{Duration, Instant};

use steadfast_fixtures::picture;
use steadfast_sys::proc::{self, Stat};

use crate::report::count;
use crate::run::Run;

/// What is still there after this long, and asleep, is not on its way out. It leaves room for a
/// child that notices the test's end by polling.
const SETTLE: Duration = Duration::from_millis(300);
/// A process that wants the processor may be exiting on a loaded machine, and gets this long.
const BUSY: Duration = Duration::from_secs(5);
/// The pause between looks. The last exit ends it at once.
const PAUSE: Duration = Duration::from_millis(25);
/// A look is not atomic, and work that passes between two processes can hide from one.
const QUIET_LOOKS: u32 = 3;
/// More than this many lines tell nothing new.
const MOST_SHOWN: usize = 50;

pub(super) struct Settling {
    run: &'static Run,
    start: Instant,
    next_look: Duration,
    quiet_looks: u32,
}

impl Settling {
    pub(super) fn new(run: &'static Run) -> Self {
        Self { run, start: Instant::now(), next_look: run.scaled(SETTLE), quiet_looks: 0 }
    }

    /// How long to wait for the tree to empty before asking again, or what has leaked.
    pub(super) fn look(&mut self) -> Result<Duration, String> {
        let time = self.start.elapsed();
        if let Some(early) = self.next_look.checked_sub(time) {
            return Ok(early);
        }
        self.next_look = time + PAUSE;
        let mut left = proc::descendants(std::process::id());
        left.retain(|process| !process.is_dead());
        self.quiet_looks = if left.iter().any(is_busy) { 0 } else { self.quiet_looks + 1 };
        let settled = self.quiet_looks >= QUIET_LOOKS || time >= self.run.scaled(BUSY);
        // The fixtures' own keepers are never the leak: they stay only as long as what they keep.
        let has_others = left.iter().any(|process| !process.is_keeper());
        left.retain(|process| !(process.is_exiting() || has_others && process.is_keeper()));
        if settled && !left.is_empty() { Err(describe(&left)) } else { Ok(PAUSE) }
    }
}

fn is_busy(process: &Stat) -> bool {
    // `t` is a stop by a tracer, which says nothing of what the process wants.
    let is_active = |thread: &Stat| matches!(thread.state, 'R' | 'D' | 't');
    process.is_exiting() || proc::threads(process.pid).iter().any(is_active)
}

fn describe(leaked: &[Stat]) -> String {
    let processes = count(leaked.len(), "process", "processes");
    let mut text = format!("the test leaked {processes}, which the runner has now ended:");
    for process in leaked.iter().take(MOST_SHOWN) {
        text += &format!("\n  {}", picture::describe(process.pid));
    }
    if leaked.len() > MOST_SHOWN {
        text += &format!("\n  and {} more", leaked.len() - MOST_SHOWN);
    }
    text
}
