//! A task's way into a system call, and out of it.

use super::Follower;
use crate::model::{Act, Call, Side};
use crate::tracer::objects::{Direction, Operand};
use crate::tracer::tree::{Open, is_restart};
use crate::tracer::{decode, timers};
use crate::util::secrets;
use nix::libc;
use std::time::Instant;
use steadfast_sys::trace::{Filter, Invocation, Syscall, Tracee, When};

/// The calls that are no steps, but bear on later ones.
pub(super) fn noted() -> Filter {
    Filter::default()
        .with(When::Always, &[Syscall::restart_syscall])
        .with(When::Equals(0, libc::PR_SET_NAME), &[Syscall::prctl])
        .with(When::Equals(2, libc::SO_RCVTIMEO), &[Syscall::setsockopt])
        .with(When::Equals(2, libc::SO_SNDTIMEO), &[Syscall::setsockopt])
}

impl Follower<'_> {
    pub(super) fn entering(&mut self, tracee: Tracee, call: Invocation) {
        let needs_steps = self.needs_steps();
        let Some(live) = self.tree.live.get_mut(&tracee) else { return };
        if let Some(open) = live.interrupted.take() {
            if call.syscall == Syscall::restart_syscall || open.resumes_as == call {
                live.open = Some(Open { resumed: true, if_disturbed: None, ..open });
                self.tell(|interceptor, tree| interceptor.resuming(tree, tracee, &call));
                return self.tree.resume(tracee, 0);
            }
            if let Some(entry) = &open.entry {
                self.tree.journal.end(entry, -i64::from(libc::EINTR));
            }
        }
        live.quiet |= !needs_steps;
        let (task, may_be_step) = (live.task, !live.quiet && self.steps.has(&call));
        self.note(tracee, task, &call);
        let mut sees_return =
            may_be_step && matches!(call.syscall, Syscall::getsockname | Syscall::socketpair);
        for (interceptor, calls) in &mut self.interceptors {
            sees_return |= calls.has(&call) && interceptor.entering(&mut self.tree, tracee, &call);
        }
        let decoded = if may_be_step { self.decode(tracee, &call) } else { None };
        if decoded.is_none() && !sees_return {
            return self.tree.resume(tracee, 0);
        }

        let timeout = self.tree.timeout(tracee, &call);
        let journal = &mut self.tree.journal;
        let entry = decoded.map(|decoded| journal.begin(task, &call.syscall, decoded, timeout));
        let Some(live) = self.tree.live.get_mut(&tracee) else { return };
        match entry.as_ref().map(|entry| &entry.call) {
            Some(Call { act: Act::Wake, .. }) => {
                self.wakers.insert(call.arguments[0], live.last_deed.clone());
            }
            Some(Call { act, target, .. }) if !act.is_incidental() => {
                live.last_deed = format!("<after {act:?} {target}>");
            }
            _ => {}
        }
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        live.open = Some(Open::new(call, entry.clone(), deadline));
        match entry {
            Some(entry) => self.arrive(tracee, Side::Before, &entry),
            None => self.tree.resume(tracee, 0),
        }
    }

    /// `None` for a call that is no step.
    fn decode(&mut self, tracee: Tracee, call: &Invocation) -> Option<(Act, Operand)> {
        /// Later ones are a walk through all of `/proc`, as `ps` makes, at two stops each.
        const LOOKS_IN_PROC: u32 = 64;
        let live = self.tree.live.get_mut(&tracee)?;
        if live.last_deed.is_empty() && self.tree.objects.is_loaders_look(tracee, call) {
            return None;
        }
        // Only there can a sibling take the number. A forked child closes whole ranges blindly.
        if self.tree.journal.task(live.task).process == 0
            && let Some(step) = decode::on_closed_descriptor(&mut self.tree.objects, tracee, call)
        {
            return Some(step);
        }
        let (act, operand) = decode::entering(&mut self.tree.objects, tracee, call)?;
        if operand.object.as_ref().is_some_and(|file| file.id.starts_with("/proc/")) {
            live.looks_in_proc += 1;
            if live.looks_in_proc > LOOKS_IN_PROC && !self.tree.journal.attentive {
                return None;
            }
        }
        Some((act, operand))
    }

    fn note(&mut self, tracee: Tracee, task: usize, call: &Invocation) {
        let a = &call.arguments;
        match call.syscall {
            Syscall::prctl if a[0] as i32 == libc::PR_SET_NAME => {
                let name = tracee.read_string(a[1]).unwrap_or_default();
                self.tree.journal.named(task, secrets::mask(&name));
            }
            Syscall::setsockopt if a[1] as i32 == libc::SOL_SOCKET => {
                let direction = match a[2] as i32 {
                    libc::SO_RCVTIMEO => Direction::Receive,
                    libc::SO_SNDTIMEO => Direction::Send,
                    _ => return,
                };
                let timeout = timers::timeval(tracee, a[3]).unwrap_or_default();
                self.tree.objects.set_socket_timeout(tracee, a[0], direction, timeout);
            }
            _ => {}
        }
    }

    pub(super) fn returning(&mut self, tracee: Tracee, mut result: i64) {
        let open = self.tree.live.get_mut(&tracee).and_then(|live| live.open.take());
        let Some(mut open) = open else { return self.tree.resume(tracee, 0) };
        for (interceptor, calls) in &mut self.interceptors {
            if calls.has(&open.call) {
                interceptor.returning(&mut self.tree, tracee, &mut open, &mut result);
            }
        }
        let Some(live) = self.tree.live.get_mut(&tracee) else { return };
        if is_restart(result) {
            live.interrupted = Some(open);
            return self.tree.resume(tracee, 0);
        }
        let learned = decode::returning(&mut self.tree.objects, tracee, &open.call, result);
        let journal = &mut self.tree.journal;
        match (open.call.syscall, learned, live.last_bind) {
            (Syscall::bind, ..) => live.last_bind = open.entry.as_ref().and_then(|one| one.step),
            (Syscall::getsockname, Some(port), Some(bind)) => {
                journal.recording.steps[bind].object.get_or_insert(port);
            }
            _ => {}
        }
        let Some(mut entry) = open.entry else { return self.tree.resume(tracee, 0) };
        journal.end(&entry, result);
        if entry.call.act == Act::Wait && result == 0 {
            let waker = self.wakers.get(&open.call.arguments[0]).cloned().unwrap_or_default();
            entry = journal.moment(live.task, Act::Woken, Operand::word(waker));
        }
        self.arrive(tracee, Side::After, &entry);
    }
}
