//! EINTR. The task is woken as it enters its call, so the kernel itself ends only a call that would
//! have blocked.

use crate::tracer::tree::{Tree, is_restart};
use crate::tracer::{names, status, timers};
use nix::libc;
use std::collections::{BTreeMap, BTreeSet};
use steadfast_sys::trace::Syscall::{self, *};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

/// Signals that come when nobody has asked for them: from another test's child, a resized terminal
/// and a profiler.
const UNASKED: [i32; 3] = [libc::SIGCHLD, libc::SIGWINCH, libc::SIGPROF];

/// The three lists of signal(7). A stop and a continue end these calls, with no handler at all.
const ENDED_BY_A_STOP: &[Syscall] = &[epoll_wait, epoll_pwait, epoll_pwait2, rt_sigtimedwait];
/// Any handler ends these.
const NEVER_RESTARTED: &[Syscall] = &[poll, ppoll, select, pselect6, nanosleep, clock_nanosleep];
/// A handler without `SA_RESTART` ends these. On a socket with a timeout, a stop does too.
const RESTARTABLE: &[Syscall] =
    &[read, readv, recvfrom, recvmsg, accept, accept4, wait4, waitid, flock];

#[derive(Clone, Copy)]
pub(super) enum Cause {
    Stop,
    Handler(i32),
}

impl Cause {
    pub(super) fn signal_name(self) -> Option<String> {
        let Cause::Handler(signal) = self else { return None };
        steadfast_sys::signal::name(signal).map(Into::into)
    }
}

pub(super) fn filter() -> Filter {
    let calls = [ENDED_BY_A_STOP, NEVER_RESTARTED, RESTARTABLE].concat();
    let filter = Filter::default().with(When::Always, &calls);
    UNASKED.iter().fold(filter, |filter, &it| filter.with(When::Equals(0, it), &[rt_sigaction]))
}

#[derive(Default)]
pub(super) struct Interrupts {
    /// Whether each handler has `SA_RESTART`, by its process and signal.
    handlers: BTreeMap<(usize, i32), bool>,
    /// Tasks whose last wait was interrupted. Their next is left alone, so that they get on.
    retrying: BTreeSet<Tracee>,
}

fn process(tree: &Tree, tracee: Tracee) -> usize {
    tree.journal.task(tree.live[&tracee].task).process
}

/// Shells and the like have handlers, cope with them, and are not the project's to mend.
fn is_installed(tracee: Tracee) -> bool {
    let program = std::fs::read_link(format!("/proc/{}/exe", tracee.0)).unwrap_or_default();
    names::is_system_file(&program.to_string_lossy())
}

impl Interrupts {
    pub(super) fn note(&mut self, tree: &Tree, tracee: Tracee, call: &Invocation) {
        if call.syscall != rt_sigaction {
            return;
        }
        let [handler, flags] = tracee.read_words(call.arguments[1], 2)[..] else { return };
        let key = (process(tree, tracee), call.arguments[0] as i32);
        if handler as usize > libc::SIG_IGN && !is_installed(tracee) {
            self.handlers.insert(key, flags as i32 & libc::SA_RESTART != 0);
        } else {
            self.handlers.remove(&key);
        }
    }

    /// What could make the call fail with EINTR, should it block.
    pub(super) fn cause(&self, tree: &Tree, tracee: Tracee, call: &Invocation) -> Option<Cause> {
        let is_in = |calls: &[Syscall]| calls.contains(&call.syscall);
        (is_in(ENDED_BY_A_STOP) || is_in(NEVER_RESTARTED) || is_in(RESTARTABLE)).then_some(())?;
        let timeout = timers::timeout(&tree.objects, tracee, call);
        let stop_ends_it = is_in(ENDED_BY_A_STOP) || is_in(RESTARTABLE) && timeout.is_some();
        let ends_it = |&signal: &i32| {
            let restarts = self.handlers.get(&(process(tree, tracee), signal));
            restarts.is_some_and(|restarts| !restarts || stop_ends_it || is_in(NEVER_RESTARTED))
                && status::has_a_handler(tracee, signal)
                && !status::blocks(tracee, signal)
        };
        match UNASKED.into_iter().find(ends_it) {
            _ if timeout.is_some_and(|timeout| timeout.is_zero()) => None,
            Some(signal) => Some(Cause::Handler(signal)),
            None => (stop_ends_it && !is_installed(tracee)).then_some(Cause::Stop),
        }
    }

    /// Wakes the task, which is about to make `call`, if EINTR may come of that.
    pub(super) fn begin(
        &mut self,
        tree: &mut Tree,
        tracee: Tracee,
        call: &Invocation,
    ) -> Option<Cause> {
        let cause = self.cause(tree, tracee, call).filter(|_| !self.retrying.remove(&tracee))?;
        tree.live.get_mut(&tracee)?.open.as_mut()?.keeps_eintr = true;
        tracee.interrupt();
        Some(cause)
    }

    /// Whether the call, which the task is leaving with `result`, now fails with EINTR.
    pub(super) fn end(&mut self, tracee: Tracee, cause: Cause, result: i64) -> bool {
        match cause {
            _ if result == -i64::from(libc::EINTR) => {}
            // On its way to the handler, the kernel turns the restart into the error.
            Cause::Handler(signal) if is_restart(result) => tracee.signal(signal),
            _ => return false,
        }
        self.retrying.insert(tracee);
        true
    }
}
