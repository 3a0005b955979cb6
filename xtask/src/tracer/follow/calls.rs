//! A task's way into a system call, and out of it.

use super::{Follower, Open};
use crate::model::{Act, Call, Side};
use crate::tracer::objects::Operand;
use crate::tracer::{decode, restart, timers};
use std::time::Instant;
use steadfast_sys::trace::{Syscall, Tracee};

impl Follower<'_> {
    pub(super) fn entering(&mut self, tracee: Tracee, call: Syscall, a: [u64; 6]) {
        let Some(live) = self.live.get_mut(&tracee) else { return };
        live.mended = false;
        if let Some(mut open) = live.interrupted.take() {
            if call == Syscall::restart_syscall || open.call == (call, a) {
                let left = open.deadline.map(|at| at.saturating_duration_since(Instant::now()));
                open.shortened = left.is_some_and(|left| restart::shorten(tracee, call, left));
                live.open = Some(open);
                return self.resume(tracee, 0);
            }
            if let Some(entry) = &open.entry {
                self.journal.end(entry, -i64::from(nix::libc::EINTR));
            }
        }
        // Plain reads and writes are nearly all on files and pipes, which restart by themselves.
        if live.quiet
            && (matches!(call, Syscall::read | Syscall::write)
                || !restart::may_fail_needlessly(call))
        {
            return self.resume(tracee, 0);
        }
        let (task, quiet, is_loading) = (live.task, live.quiet, live.last_deed.is_empty());
        self.note(tracee, task, call, a);
        let timeout = timers::timeout(&self.objects, tracee, call, a);
        let decoded =
            if quiet { None } else { decode::entering(&mut self.objects, tracee, call, a) };
        let is_loaders = |(act, operand): &(Act, Operand)| {
            is_loading && *act == Act::Look && self.objects.is_on_library_path(operand)
        };
        let decoded = decoded.filter(|decoded| !is_loaders(decoded));
        let decoded = decoded.filter(|(_, operand)| !self.is_trawling(tracee, operand));
        let address = decoded.as_ref().and_then(|(_, operand)| operand.address);
        let entry = decoded.map(|decoded| self.journal.begin(task, &call, decoded, timeout));
        let tells_of_socket = matches!(call, Syscall::getsockname | Syscall::socketpair);
        if let Some(live) = self.live.get_mut(&tracee)
            && (entry.is_some() || tells_of_socket || restart::may_fail_needlessly(call))
        {
            match entry.as_ref().map(|entry| &entry.call) {
                Some(Call { act: Act::Wake, .. }) => {
                    self.wakers.insert(a[0], live.last_deed.clone());
                }
                Some(Call { act, target, .. }) if !act.is_incidental() => {
                    live.last_deed = format!("<after {act:?} {target}>");
                }
                _ => {}
            }
            let deadline = timeout.map(|timeout| Instant::now() + timeout);
            live.open =
                Some(Open { call: (call, a), entry: entry.clone(), deadline, shortened: false });
        }
        match entry {
            Some(entry) => self.arrive(tracee, Side::Before, &entry, address),
            None => self.resume(tracee, 0),
        }
    }

    /// Whether the call is one more of a walk through all of `/proc`, as `ps` makes. Those are no
    /// steps, which saves the stop at the end of each.
    fn is_trawling(&mut self, tracee: Tracee, operand: &Operand) -> bool {
        const LOOKS_KEPT: u32 = 64;
        let in_proc = operand.object.as_ref().is_some_and(|file| file.id.starts_with("/proc/"));
        let Some(live) = self.live.get_mut(&tracee).filter(|_| in_proc) else { return false };
        live.looks_in_proc += 1;
        live.looks_in_proc > LOOKS_KEPT && !self.journal.attentive
    }

    /// Keeps track of what is no step but bears on later ones.
    fn note(&mut self, tracee: Tracee, task: usize, call: Syscall, a: [u64; 6]) {
        use Syscall::*;
        // The main thread is the harness's, and would get the blame whenever it calls first.
        if let Some(environment) = &mut self.environment
            && task != 0
            && self.journal.task(task).process == 0
        {
            for name in environment.changed(tracee) {
                self.journal.moment(task, Act::SetEnv, Operand::word(name));
            }
        }
        match call {
            prctl if a[0] as i32 == nix::libc::PR_SET_NAME => {
                self.journal.named(task, tracee.read_string(a[1]).unwrap_or_default());
            }
            setsockopt
                if a[1] as i32 == nix::libc::SOL_SOCKET
                    && a[2] as i32 == nix::libc::SO_RCVTIMEO =>
            {
                let timeout = timers::timeval(tracee, a[3]).unwrap_or_default();
                self.objects.set_socket_timeout(tracee, a[0], timeout);
            }
            alarm | setitimer | timer_settime | timerfd_settime => {
                let now = Instant::now();
                self.alarms.retain(|&at| at > now);
                self.alarms.extend(timers::alarm(tracee, call, a).map(|left| now + left));
            }
            _ => {}
        }
    }

    pub(super) fn returning(&mut self, tracee: Tracee, result: i64) {
        let Some(live) = self.live.get_mut(&tracee) else { return };
        let Some(open) = live.open.take() else { return self.resume(tracee, 0) };
        let (call, arguments) = open.call;
        if open.shortened {
            tracee.set_fourth_argument(arguments[3]);
        }
        let overdue = open.deadline.is_some_and(|at| at <= Instant::now());
        let mended = restart::mend(tracee, call, result, overdue);
        live.mended = mended != result;
        if restart::is_restart(mended) {
            live.interrupted = Some(open);
            return self.resume(tracee, 0);
        }
        let learned = decode::returning(&mut self.objects, tracee, open.call, mended);
        if call == Syscall::bind {
            live.last_bind = open.entry.as_ref().and_then(|entry| entry.step);
        } else if let (Syscall::getsockname, Some(port), Some(bind)) =
            (call, learned, live.last_bind)
        {
            self.journal.recording.steps[bind].object.get_or_insert(port);
        }
        let Some(mut entry) = open.entry else { return self.resume(tracee, 0) };
        self.journal.end(&entry, mended);
        if entry.call.act == Act::Wait && mended == 0 {
            let waker = self.wakers.get(&arguments[0]).cloned().unwrap_or_default();
            entry = self.journal.moment(live.task, Act::Woken, Operand::word(waker));
        }
        self.arrive(tracee, Side::After, &entry, None);
    }
}
