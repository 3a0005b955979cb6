//! The traced tasks as they are now: what the tracer and all interceptors share.

use super::image::Libc;
use super::journal::{Entry, Journal};
use super::objects::Objects;
use super::time::Time;
use super::timers;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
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
    /// A fault has interrupted it on purpose, so the program is to see the EINTR.
    pub keeps_eintr: bool,
}

/// When a held task is to go on.
#[derive(Clone, Copy)]
pub(super) struct HoldEnd {
    pub deadline: Instant,
    /// It goes on sooner if every other task is blocked with no timer due before the deadline.
    pub when_idle: bool,
}

#[derive(Default)]
pub(super) struct Live {
    /// Its index among the journal's tasks.
    pub task: usize,
    /// Its calls are no steps: it is part of a build tool, or nobody needs steps.
    pub quiet: bool,
    pub held: bool,
    /// Set by [`Tree::hold`]. Virtual time moves it, so nobody keeps a copy.
    pub hold_end: Option<HoldEnd>,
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
    pub time: Time,
    /// That of the first process, once somebody has looked it up.
    pub libc: Option<Libc>,
}

impl Tree {
    /// Lets a stopped task run on, unless it is held.
    pub(super) fn resume(&self, tracee: Tracee, signal: i32) {
        let live = self.live.get(&tracee);
        if !live.is_some_and(|live| live.held) {
            tracee.resume(live.is_some_and(|live| live.open.is_some()), signal);
        }
    }

    /// The first process's C library. To be asked only once the loader has mapped it.
    pub(super) fn find_libc(&mut self) -> Option<&Libc> {
        if self.libc.is_none() {
            self.libc = Libc::of(self.leader);
        }
        self.libc.as_ref()
    }

    /// Keeps a stopped task so until [`Tree::release`], which is due after `length`.
    pub(super) fn hold(&mut self, tracee: Tracee, length: Duration, ends_when_idle: bool) {
        /// So that no number in a report can overflow the clock.
        const LONGEST: Duration = Duration::from_secs(86_400);
        let Some(live) = self.live.get_mut(&tracee) else { return };
        let deadline = Instant::now() + length.min(LONGEST);
        (live.held, live.hold_end) = (true, Some(HoldEnd { deadline, when_idle: ends_when_idle }));
    }

    /// What is left of a task's hold. At zero, whoever holds it is to release it.
    pub(super) fn hold_left(&self, tracee: Tracee) -> Duration {
        let end = self.live.get(&tracee).and_then(|live| live.hold_end);
        end.map_or(Duration::ZERO, |end| end.deadline.saturating_duration_since(Instant::now()))
    }

    /// Ends a hold.
    pub(super) fn release(&mut self, tracee: Tracee) {
        // A timeout starts to run only now.
        let open = self.live.get(&tracee).and_then(|live| live.open.as_ref());
        let timeout = open.and_then(|open| self.timeout(tracee, &open.call));
        let Some(live) = self.live.get_mut(&tracee) else { return };
        (live.held, live.hold_end) = (false, None);
        if let Some(open) = &mut live.open {
            open.deadline = timeout.map(|timeout| Instant::now() + timeout);
        }
        self.resume(tracee, 0);
    }

    /// The time after which the call returns by itself.
    pub(super) fn timeout(&self, tracee: Tracee, call: &Invocation) -> Option<Duration> {
        let is_wait = !timers::ALARMS.contains(&call.syscall);
        timers::timeout(&self.objects, tracee, call)
            .or_else(|| is_wait.then(|| timers::until_deadline(&self.time, tracee, call))?)
    }

    /// Makes it as if `time` had passed: the tasks' clocks go ahead, and every deadline comes nearer.
    pub(super) fn skip(&mut self, time: Duration) {
        for live in self.live.values_mut() {
            let call = live.open.as_mut().and_then(|open| open.deadline.as_mut());
            let hold = live.hold_end.as_mut().map(|end| &mut end.deadline);
            call.into_iter().chain(hold).for_each(|deadline| *deadline -= time);
        }
        self.time.skip(time);
        self.journal.skip(time);
    }
}

impl Open {
    pub(super) fn new(call: Invocation, entry: Option<Entry>, deadline: Option<Instant>) -> Open {
        Open {
            call,
            entry,
            deadline,
            resumes_as: call,
            if_disturbed: None,
            resumed: false,
            keeps_eintr: false,
        }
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
