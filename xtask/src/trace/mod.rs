//! The tracer: runs a command under ptrace, records its system calls and holds tasks at them.
#![allow(dead_code, unused_imports)]

mod pause;
mod recording;

pub(crate) use pause::{Actor, Call, Pause, Place, Side, Site, Until};
pub(crate) use recording::{Act, Frame, Hold, Kind, Object, Recording, Script, Step, Task};

use serde::{Deserialize, Serialize};
use std::process::{Command, ExitStatus};

/// What to do to a run. The default only follows every descendant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub pauses: Vec<Pause>,
    /// Keep every step, and where in its code each held task was.
    pub record: bool,
    /// Make clock reads system calls, so that they are steps. A pause at one implies it.
    pub clocks: bool,
}

/// What came of a plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// For each pause, whether a task came to its place.
    pub reached: Vec<bool>,
    /// Why the command could not be traced, and the remedy.
    pub error: Option<String>,
    pub recording: Recording,
}

/// Runs `command` until its first process exits, or until this process gets SIGTERM.
///
/// The calling process must have one thread and no other work, and should exit next: whatever is
/// still traced dies with it.
pub(crate) fn run(plan: &Plan, mut command: Command) -> (Option<ExitStatus>, Trace) {
    (command.status().ok(), Trace { reached: vec![false; plan.pauses.len()], ..Trace::default() })
}
