//! Hides the interruptions that only tracing causes, from calls that wait.
//!
//! The kernel drops an ignored signal, such as SIGCHLD by default, before it wakes anyone, except
//! in a traced task. Most calls then restart by themselves, but some fail with EINTR.

use super::Chosen;
use crate::tracer::interceptor::Interceptor;
use crate::tracer::tree::{Open, Tree};
use crate::tracer::{Plan, status};
use nix::libc;
use std::time::{Duration, Instant};
use steadfast_sys::trace::Syscall::{
    self, accept, accept4, connect, epoll_pwait, epoll_pwait2, epoll_wait, io_getevents,
    io_uring_enter, read, readv, recvfrom, recvmmsg, recvmsg, rt_sigtimedwait, semop, semtimedop,
    sendfile, sendmmsg, sendmsg, sendto, write, writev,
};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

const EINTR: i64 = -(libc::EINTR as i64);

/// The calls that signal(7) lists as never restarted.
#[rustfmt::skip]
const WAITS: &[Syscall] = &[
    epoll_wait, epoll_pwait, epoll_pwait2, rt_sigtimedwait, semop, semtimedop, io_getevents,
    io_uring_enter,
];
/// Those that it lists as restarted, unless their socket has a timeout.
#[rustfmt::skip]
const ON_SOCKETS: &[Syscall] = &[
    read, readv, recvfrom, recvmsg, recvmmsg, accept, accept4, write, writev, sendto, sendmsg,
    sendmmsg, sendfile, connect,
];

#[derive(Default)]
struct Restart {
    any_interrupted: bool,
}

pub(super) fn for_plan(_: &Plan) -> Chosen<'_> {
    Some(Box::new(Restart::default()))
}

fn is_mended(open: &Open) -> bool {
    WAITS.contains(&open.call.syscall) || ON_SOCKETS.contains(&open.call.syscall)
}

/// A handler or a job-control stop ends a call in an untraced task too, so with one of those a task
/// that has been stepped back returns after all.
fn disturb(tree: &mut Tree, tracee: Tracee, is_disturbed: impl Fn() -> bool) {
    let is_ended = |open: &mut Open| open.if_disturbed.is_some() && is_disturbed();
    let open = tree.live.get_mut(&tracee).and_then(|live| live.interrupted.take_if(is_ended));
    if let Some(Open { call, entry, if_disturbed: Some(result), .. }) = open {
        tracee.return_from(&call, result, true);
        entry.inspect(|entry| tree.journal.end(entry, result));
    }
}

impl Interceptor for Restart {
    fn calls(&self) -> Filter {
        Filter::default().with(When::Always, WAITS).with(When::Always, ON_SOCKETS)
    }

    fn entering(&mut self, tree: &mut Tree, _: Tracee, call: &Invocation) -> bool {
        // Plain reads and writes are many, and nearly all on files and pipes.
        !matches!(call.syscall, read | write) || tree.objects.has_socket_timeouts()
    }

    fn returning(&mut self, _: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {
        if open.keeps_eintr {
            return;
        }
        if *result == EINTR && open.is_overdue() {
            *result = match open.call.syscall {
                epoll_wait | epoll_pwait | epoll_pwait2 | io_getevents => 0,
                connect => -i64::from(libc::EINPROGRESS),
                _ => -i64::from(libc::EAGAIN),
            };
            tracee.return_from(&open.call, *result, false);
        } else if *result == EINTR {
            *result = open.go_on(tracee, open.call, EINTR);
        }
        self.any_interrupted |= open.if_disturbed.is_some() && open.deadline.is_some();
    }

    fn signalled(&mut self, tree: &mut Tree, tracee: Tracee, signal: i32) -> bool {
        disturb(tree, tracee, || status::has_a_handler(tracee, signal));
        false
    }

    fn suspended(&mut self, tree: &mut Tree, tracee: Tracee) {
        disturb(tree, tracee, || true);
    }

    /// A restart begins the timeout anew, so the call is woken when its first one is over.
    fn tick(&mut self, tree: &mut Tree, _: bool) -> Option<Duration> {
        if !self.any_interrupted {
            return None;
        }
        let time_left = tree.live.iter_mut().filter_map(|(tracee, live)| {
            let open = live.open.as_mut().filter(|open| open.resumed && is_mended(open))?;
            if open.is_overdue() {
                open.resumed = false;
                tracee.interrupt();
                return None;
            }
            Some(open.deadline?.saturating_duration_since(Instant::now()))
        });
        time_left.min()
    }
}
