//! Telling a process that was left behind from one that is just exiting.

use std::time::{Duration, Instant};

use steadfast_fixtures::picture;
use steadfast_sys::proc::{self, Stat};
use steadfast_sys::sleeper;

use crate::report::count;
use crate::run::Run;

/// What is still there after this long, and asleep, is not on its way out. It leaves room for a
/// child that notices the test's end by polling.
const SETTLE: Duration = Duration::from_millis(300);
/// A process that wants the processor may be exiting on a loaded machine, and gets this long.
const BUSY: Duration = Duration::from_secs(5);
/// The pauses between looks double, from the first to the longest. The last exit ends one at once.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const PAUSE: Duration = Duration::from_millis(25);
/// A look is not atomic, and work that passes between two processes can hide from one.
const QUIET_LOOKS: u32 = 3;
/// More than this many lines tell nothing new.
const MOST_SHOWN: usize = 50;

pub(super) struct Settling {
    run: &'static Run,
    /// When the test's process started, and when it ended.
    test_start: Instant,
    start: Instant,
    next_look: Duration,
    quiet_looks: u32,
    /// How many looks in a row found nothing but long sleeps.
    sleepy_looks: u32,
}

impl Settling {
    pub(super) fn new(run: &'static Run, test_start: Instant) -> Self {
        let start = Instant::now();
        Self { run, test_start, start, next_look: FIRST_PAUSE, quiet_looks: 0, sleepy_looks: 0 }
    }

    /// How long to wait for the tree to empty before asking again, or what has leaked.
    pub(super) fn look(&mut self) -> Result<Duration, String> {
        let time = self.start.elapsed();
        if let Some(early) = self.next_look.checked_sub(time) {
            return Ok(early);
        }
        let mut left = proc::descendants(std::process::id());
        left.retain(|process| !process.is_dead());
        let is_quiet = time >= self.run.scaled(SETTLE) && !left.iter().any(is_busy);
        self.quiet_looks = if is_quiet { self.quiet_looks + 1 } else { 0 };
        let is_sleepy = left.iter().all(|process| self.will_outsleep_us(process));
        self.sleepy_looks = if is_sleepy { self.sleepy_looks + 1 } else { 0 };
        let settled =
            self.quiet_looks.max(self.sleepy_looks) >= QUIET_LOOKS || time >= self.run.scaled(BUSY);
        let pause = if is_sleepy { FIRST_PAUSE } else { time.min(PAUSE) };
        self.next_look = time + pause;
        // The fixtures' own keepers are never the leak: they stay only as long as what they keep.
        let has_others = left.iter().any(|process| !process.is_keeper());
        left.retain(|process| !(process.is_exiting() || has_others && process.is_keeper()));
        if settled && !left.is_empty() { Err(describe(&left)) } else { Ok(pause) }
    }

    /// Whether it has asked to sleep for longer than we would wait, so that waiting is pointless.
    fn will_outsleep_us(&self, process: &Stat) -> bool {
        let left = sleeper::time_left(process, self.test_start.elapsed());
        !is_busy(process) && left.is_some_and(|left| left > self.run.scaled(BUSY))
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
