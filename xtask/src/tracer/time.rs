//! The time that the traced tasks see, as offsets from the machine's clocks.

use nix::time::{ClockId, clock_gettime};
use std::collections::BTreeSet;
use std::time::Duration;
use steadfast_sys::trace::Tracee;

/// A moment or a length. It is wide enough for any `timespec`.
pub(super) type Nanos = i128;

pub(super) const SECOND: Nanos = 1_000_000_000;

/// Which clock a moment is on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scale {
    Wall,
    /// Any of those that count from boot.
    Steady,
}

impl Scale {
    /// `None` for a clock of processor time.
    pub(super) fn of(clock: i32) -> Option<Scale> {
        use nix::libc::*;
        match clock {
            CLOCK_REALTIME | CLOCK_REALTIME_COARSE | CLOCK_REALTIME_ALARM | CLOCK_TAI => {
                Some(Scale::Wall)
            }
            CLOCK_MONOTONIC
            | CLOCK_MONOTONIC_COARSE
            | CLOCK_MONOTONIC_RAW
            | CLOCK_BOOTTIME
            | CLOCK_BOOTTIME_ALARM => Some(Scale::Steady),
            _ => None,
        }
    }
}

/// What one of the machine's clocks shows.
pub(super) fn real(clock: ClockId) -> Nanos {
    clock_gettime(clock).map_or(0, |now| Duration::from(now).as_nanos() as Nanos)
}

/// From some moment on, the wall clock has another offset.
struct Change {
    /// By the coarse clock, with which the kernel stamps files.
    since: Nanos,
    offset: Nanos,
    /// What the clock showed just after it.
    shown: Nanos,
}

/// The default is the machine's own time.
#[derive(Default)]
pub(super) struct Time {
    skipped: Nanos,
    /// The wall clock's offset at the start, which holds for all of the past too.
    first_offset: Nanos,
    changes: Vec<Change>,
    /// The tasks that keep the machine's time.
    pub exempt: BTreeSet<Tracee>,
}

impl Time {
    /// How far the tasks' clock is ahead of the machine's.
    pub(super) fn offset(&self, scale: Scale) -> Nanos {
        match scale {
            Scale::Steady => self.skipped,
            Scale::Wall => self.changes.last().map_or(self.first_offset, |change| change.offset),
        }
    }

    /// What the tasks' clock shows.
    pub(super) fn now(&self, scale: Scale) -> Nanos {
        let clock = match scale {
            Scale::Wall => ClockId::CLOCK_REALTIME,
            Scale::Steady => ClockId::CLOCK_MONOTONIC,
        };
        real(clock) + self.offset(scale)
    }

    /// Before any task has run: sets the wall clock, and moves all of the past with it.
    pub(super) fn start_at(&mut self, wall: Nanos) {
        self.first_offset = wall - real(ClockId::CLOCK_REALTIME);
    }

    /// Moves the wall clock alone.
    pub(super) fn step(&mut self, by: Nanos) {
        let (offset, shown) = (self.offset(Scale::Wall) + by, self.now(Scale::Wall) + by);
        self.changes.push(Change { since: real(ClockId::CLOCK_REALTIME_COARSE), offset, shown });
    }

    /// Moves every clock ahead.
    pub(super) fn skip(&mut self, by: Duration) {
        self.skipped += by.as_nanos() as Nanos;
        self.step(by.as_nanos() as Nanos);
    }

    /// What the tasks' wall clock showed when the kernel gave a file the time `stamp`.
    pub(super) fn of_file(&self, stamp: Nanos) -> Nanos {
        // The kernel's stamps lag by up to a tick, and must not fall back behind a change.
        match self.changes.iter().rfind(|change| change.since <= stamp) {
            Some(change) => (stamp + change.offset).max(change.shown),
            None => stamp + self.first_offset,
        }
    }
}
