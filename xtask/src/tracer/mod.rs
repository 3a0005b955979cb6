//! The tracer: runs a command under ptrace, names its system calls and tells the interceptors.
//!
//! `follow` is the loop, `decode`, `objects` and `journal` turn a call into a step with a stable
//! name, and `interceptors` has all that is done to a run or learned from it.

mod decode;
mod follow;
mod image;
mod interceptor;
mod interceptors;
mod journal;
pub(crate) mod names;
mod objects;
pub(crate) mod points;
mod status;
mod time;
mod timers;
mod tree;

pub(crate) use interceptors::EVERY_SITE_MILLIS;

/// The targets that are no file's name.
pub(crate) mod target {
    pub(crate) use super::decode::{DIRECTORY, PROCESS, THREAD, WALL_CLOCK};
    pub(crate) use super::objects::{ANY_PORT, EVENT, OUTPUT, PIPE, PORT, SOCKET};
}

use crate::model::{Pause, Trace};
use crate::util::secrets;
use serde::{Deserialize, Serialize};
use std::process::{Command, ExitStatus};

/// What to do to a run. The default only follows every descendant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Plan {
    pub pauses: Vec<Pause>,
    pub faults: Vec<crate::model::Fault>,
    /// Keep every step, and where in its code each held task was.
    pub record: bool,
    /// Make clock reads system calls, so that they are steps. A pause at one implies it.
    pub clocks: bool,
    /// Where in the test program a thread's access to memory is a step.
    pub breakpoints: Option<points::Breakpoints>,
    /// What the wall clock shows, unless it is the machine's time.
    pub clock: Option<crate::model::Clock>,
    /// Skip ahead while every task is blocked.
    pub virtual_time: bool,
    /// The test's executable, where a runner or wrapper starts it. It must be seen to run.
    pub program: Option<String>,
    /// What the kernel's random bytes are replaced with.
    pub randomness: Option<crate::model::Randomness>,
    pub forks: Option<crate::model::Forks>,
    pub draw_to_locate: Option<crate::model::Draw>,
}

impl Plan {
    fn changes_time(&self) -> bool {
        self.clock.is_some() || self.virtual_time
    }

    /// The trace of a run of this plan that was not traced. `error` has the reason and the remedy.
    pub(crate) fn failed(&self, error: String) -> Trace {
        Trace { reached: vec![false; self.pauses.len()], error: Some(error), ..Trace::default() }
    }
}

const PERMISSIONS: &str = "pauses need ptrace and seccomp on the hunt's own children: run it outside \
    any debugger or strace, with kernel.yama.ptrace_scope at most 1, and in a container add the \
    SYS_PTRACE capability";

/// Runs `command` until its first process exits, or until this process gets SIGTERM.
///
/// The calling process must have one thread and no other work, and should exit next: whatever is
/// still traced dies with it.
pub(crate) fn run(plan: &Plan, command: Command) -> (Option<ExitStatus>, Trace) {
    let refused = |error: String| match error.starts_with("cannot run") {
        true => (None, plan.failed(secrets::mask(&error))),
        false => (None, plan.failed(format!("{error}; {PERMISSIONS}"))),
    };
    let given = || command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    secrets::learn(given());
    let temp_dir = given().find(|(name, _)| *name == "TMPDIR");
    let temp_dir = temp_dir.map_or_else(std::env::temp_dir, |(_, value)| value.into());
    let temp_dir = temp_dir.canonicalize().unwrap_or(temp_dir);

    let interceptors = interceptors::for_plan(plan);
    let (mut follower, mut tracer) =
        match follow::Follower::start(command, interceptors, plan.record) {
            Ok(started) => started,
            Err(error) => return refused(error.to_string()),
        };
    let status = follower.follow(&mut tracer);
    let pid = tracer.leader().0;
    if let Some(error) = status.and_then(|_| tracer.failure()) {
        return refused(error);
    }
    let mut trace = follower.finish();
    if let Some(error) = trace.error {
        return (status, plan.failed(error));
    }
    trace.recording.pid = pid;
    trace.recording.temp_dir = secrets::mask_whole(&temp_dir.to_string_lossy());
    (status, trace)
}
