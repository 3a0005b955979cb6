//! Sees which environment variables a thread reads, with two hardware breakpoints.
//!
//! One is at the start of `getenv`, where the name is. The other is on the pointer `environ`, which
//! is the way to all variables: code outside `getenv` that touches it may read any.

use crate::tracer::image::Libc;
use steadfast_sys::trace::Tracee;

pub(super) enum Hit {
    /// `getenv` is asked for this one.
    Variable(String),
    /// `getenv` looks for the one that it was asked for.
    Search,
    /// Other code has the whole environment.
    Whole { by_libc: bool },
}

/// False if the machine has no hardware breakpoints to give.
pub(super) fn watch(libc: &Libc, tracee: Tracee) -> bool {
    tracee.set_breakpoints(libc.getenv.start, libc.environ)
}

/// Why the task is at one of the two breakpoints.
pub(super) fn hit(libc: &Libc, tracee: Tracee) -> Hit {
    const UNKNOWN: Hit = Hit::Whole { by_libc: false };
    match tracee.registers() {
        Some(at) if at.pc == libc.getenv.start => {
            tracee.read_string(at.parameter).map_or(UNKNOWN, Hit::Variable)
        }
        Some(at) if libc.getenv.contains(&at.pc) => Hit::Search,
        Some(at) => Hit::Whole { by_libc: libc.range.contains(&at.pc) },
        None => UNKNOWN,
    }
}
