//! Makes the times of files agree with the run's wall clock. The files themselves keep the real ones.

use super::wall::Wall;
use crate::tracer::time::{Nanos, SECOND, Time, real};
use nix::libc;
use nix::time::ClockId;
use std::collections::HashMap;
use std::mem::offset_of;
use steadfast_sys::trace::Syscall::{self, fstat, lstat, newfstatat, stat, statx, utimensat};
use steadfast_sys::trace::{Invocation, Tracee};

pub(super) const CALLS: &[Syscall] = &[stat, lstat, fstat, newfstatat, statx, utimensat];

/// Where the times are in a `struct stat`, and in a `struct statx`, which is the same everywhere.
/// Each is 8 bytes of seconds, and then nanoseconds of which 4 bytes count.
const IN_STAT: [usize; 3] = [
    offset_of!(libc::stat, st_atime),
    offset_of!(libc::stat, st_mtime),
    offset_of!(libc::stat, st_ctime),
];
const IN_STATX: [usize; 4] = [64, 80, 96, 112];

pub(super) struct Files {
    /// When the run began, by the clock that stamps files.
    start: Nanos,
    /// What is shown for each stamp that must stay as it was first seen, or as a task has set it.
    settled: HashMap<Nanos, Nanos>,
}

impl Files {
    pub(super) fn new() -> Files {
        Files { start: real(ClockId::CLOCK_REALTIME_COARSE), settled: HashMap::new() }
    }

    /// For one of [`CALLS`] that has succeeded.
    pub(super) fn returning(
        &mut self,
        time: &Time,
        wall: &mut Wall,
        tracee: Tracee,
        call: &Invocation,
    ) {
        let a = &call.arguments;
        let (address, places): (u64, &[usize]) = match call.syscall {
            utimensat => return self.note_given(tracee, a[2]),
            statx => (a[4], &IN_STATX),
            newfstatat => (a[2], &IN_STAT),
            _ => (a[1], &IN_STAT),
        };
        let first = address + places[0] as u64;
        let mut words = tracee.read_words(first, 2 * places.len());
        for [seconds, nanos] in words.as_chunks_mut().0 {
            let stamp = Nanos::from(*seconds as i64) * SECOND + Nanos::from(*nanos as u32);
            let shown = match self.settled.get(&stamp) {
                Some(&shown) => shown,
                // The file system keeps no such time.
                None if stamp == 0 => 0,
                None if stamp < self.start => time.of_file(stamp),
                None => {
                    wall.has_shown_a_new_file = true;
                    *self.settled.entry(stamp).or_insert(wall.coarsened(time.of_file(stamp)))
                }
            };
            (*seconds, *nanos) = (shown.div_euclid(SECOND) as u64, shown.rem_euclid(SECOND) as u64);
        }
        tracee.write_words(first, &words);
    }

    /// A time that a task gives to a file is by the run's clock already.
    fn note_given(&mut self, tracee: Tracee, address: u64) {
        for &[seconds, nanos] in tracee.read_words(address, 4).as_chunks().0 {
            // Greater values stand for "now" and "as it is".
            if Nanos::from(nanos) < SECOND {
                let given = Nanos::from(seconds as i64) * SECOND + Nanos::from(nanos);
                self.settled.insert(given, given);
            }
        }
    }
}
