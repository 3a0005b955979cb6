//! The traced tasks as they are now: what the tracer and all interceptors share.

use super::image::Libc;
use super::journal::{Entry, Journal};
use super::objects::Objects;
use super::timers;
use std::collections::BTreeMap;
use std::time::Instant;
use steadfast_sys::trace::{Invocation, Tracee};

/// A call in progress.
pub(super) struct Open {
    pub call: Invocation,
    /// Its step, if it is one.
    pub entry: Option<Entry>,
    /// When it returns by itself.
    pub deadline: Option<Instant>,
    /// After an interruption, the call with which the task goes on.
    pub resumes_as: Invocation,
    /// While the task is stepped back to make that call: what this one returns instead, should a
    /// signal's handler or a stop come first.
    pub if_disturbed: Option<i64>,
    /// It has been interrupted, and has gone on.
    pub resumed: bool,
}

#[derive(Default)]
pub(super) struct Live {
    /// Its index among the journal's tasks.
    pub task: usize,
    /// Its calls are no steps: it is part of a build tool, or nobody needs steps.
    pub quiet: bool,
    pub held: bool,
    pub open: Option<Open>,
    /// A call that the task has left, and may go on with.
    pub interrupted: Option<Open>,
    /// Its latest step that every run has.
    pub last_deed: String,
    /// The step of its latest bind, whose port may only be known later.
    pub last_bind: Option<usize>,
    pub looks_in_proc: u32,
}

pub(super) struct Tree {
    /// The first process.
    pub leader: Tracee,
    pub live: BTreeMap<Tracee, Live>,
    pub journal: Journal,
    pub objects: Objects,
    /// That of the first process, once somebody has looked it up.
    pub libc: Option<Libc>,
}

impl Tree {
    pub(super) fn resume(&self, tracee: Tracee, signal: i32) {
        tracee.resume(self.live.get(&tracee).is_some_and(|live| live.open.is_some()), signal);
    }

    /// The first process's C library. To be asked only once the loader has mapped it.
    pub(super) fn find_libc(&mut self) -> Option<&Libc> {
        if self.libc.is_none() {
            self.libc = Libc::of(self.leader);
        }
        self.libc.as_ref()
    }

    /// Ends a hold.
    pub(super) fn release(&mut self, tracee: Tracee) {
        let Some(live) = self.live.get_mut(&tracee) else { return };
        live.held = false;
        // A timeout starts to run only now.
        if let Some(open) = &mut live.open {
            let timeout = timers::timeout(&self.objects, tracee, &open.call);
            open.deadline = timeout.map(|timeout| Instant::now() + timeout);
        }
        self.resume(tracee, 0);
    }
}

impl Open {
    pub(super) fn new(call: Invocation, entry: Option<Entry>, deadline: Option<Instant>) -> Open {
        Open { call, entry, deadline, resumes_as: call, if_disturbed: None, resumed: false }
    }

    /// As the task leaves this call: makes it go on with `next`, and gives the result that says so.
    ///
    /// The kernel's own restart will not do. It happens only while a signal is pending, and if
    /// another thread has taken that, the request for it reaches the program as an unknown error.
    pub(super) fn go_on(&mut self, tracee: Tracee, next: Invocation, if_disturbed: i64) -> i64 {
        const ERESTARTNOHAND: i64 = -514;
        tracee.rewind_to(&next);
        (self.resumes_as, self.if_disturbed) = (next, Some(if_disturbed));
        ERESTARTNOHAND
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|at| at <= Instant::now())
    }
}

/// Whether the result is one of the kernel's private requests to run the call again.
pub(super) fn is_restart(result: i64) -> bool {
    (-516..=-512).contains(&result)
}
