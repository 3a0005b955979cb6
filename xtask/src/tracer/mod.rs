//! The tracer: runs a command under ptrace, records its system calls and holds tasks at them.

mod competitor;
mod decode;
mod follow;
mod holds;
mod image;
mod journal;
mod locate;
pub(crate) mod names;
mod objects;
mod restart;
mod starvation;
mod timers;

pub(crate) use holds::EVERY_SITE_MILLIS;

/// The targets that are no file's name.
pub(crate) mod target {
    pub(crate) use super::decode::{DIRECTORY, PROCESS, THREAD, WALL_CLOCK};
    pub(crate) use super::objects::{ANY_PORT, EVENT, OUTPUT, PIPE, PORT, SOCKET};
}

use crate::model::{Act, Pause, Trace};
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

impl Plan {
    fn sees_clocks(&self) -> bool {
        self.clocks
            || self.pauses.iter().filter_map(Pause::site).any(|site| site.call.act == Act::Clock)
    }
}

const REMEDY: &str = "pauses need ptrace and seccomp on the hunt's own children: run it outside any \
    debugger or strace, with kernel.yama.ptrace_scope at most 1, and in a container add the \
    SYS_PTRACE capability";

/// Runs `command` until its first process exits, or until this process gets SIGTERM.
///
/// The calling process must have one thread and no other work, and should exit next: whatever is
/// still traced dies with it.
pub(crate) fn run(plan: &Plan, command: Command) -> (Option<ExitStatus>, Trace) {
    let refused = |error: String| {
        let error =
            if error.starts_with("cannot run") { error } else { format!("{error}; {REMEDY}") };
        (
            None,
            Trace {
                reached: vec![false; plan.pauses.len()],
                error: Some(error),
                ..Trace::default()
            },
        )
    };
    let given = command.get_envs().find(|(name, _)| *name == "TMPDIR").and_then(|(_, value)| value);
    let temp_dir = given.map_or_else(std::env::temp_dir, Into::into);
    let temp_dir = temp_dir.canonicalize().unwrap_or(temp_dir).to_string_lossy().into_owned();
    let mut tracer = match steadfast_sys::trace::Tracer::start(command) {
        Ok(tracer) => tracer,
        Err(error) => return refused(error.to_string()),
    };
    let mut follower = follow::Follower::new(plan);
    let status = follower.follow(&mut tracer);
    let pid = tracer.leader().0;
    if let Some(error) = status.and_then(|_| tracer.failure()) {
        return refused(error);
    }
    let mut trace = follower.finish();
    (trace.recording.pid, trace.recording.temp_dir) = (pid, temp_dir);
    (status, trace)
}
