//! Hides the interruptions that only tracing causes.
//!
//! The kernel drops an ignored signal, such as SIGCHLD by default, before it wakes anyone, except
//! in a traced task. Most calls then restart by themselves, but some fail with EINTR.

use std::time::Duration;
use steadfast_sys::trace::{Syscall, Tracee};

const EINTR: i64 = -(nix::libc::EINTR as i64);
/// Asks the kernel for EINTR if a handler runs and a restart if not, which is just what an
/// untraced task would see.
const ERESTARTNOHAND: i64 = -514;

/// Whether the result is one of the kernel's private requests to run the call again.
pub(super) fn is_restart(result: i64) -> bool {
    (-516..=-512).contains(&result)
}

/// The calls that signal(7) lists as never restarted. Those on sockets are, unless they have a timeout.
pub(super) fn may_fail_needlessly(call: Syscall) -> bool {
    use Syscall::*;
    matches!(
        call,
        epoll_wait
            | epoll_pwait
            | epoll_pwait2
            | rt_sigtimedwait
            | semop
            | semtimedop
            | io_getevents
            | io_uring_enter
            | read
            | readv
            | recvfrom
            | recvmsg
            | recvmmsg
            | accept
            | accept4
            | write
            | writev
            | sendto
            | sendmsg
            | sendmmsg
            | connect
    )
}

/// Mends the result of a call that is returning, and gives the new one. `overdue` says that its
/// timeout has passed.
pub(super) fn mend(tracee: Tracee, call: Syscall, result: i64, overdue: bool) -> i64 {
    use Syscall::*;
    if result != EINTR || !may_fail_needlessly(call) {
        return result;
    }
    // A restart begins the timeout anew, so a stream of signals could put it off for ever.
    let mended = match call {
        _ if !overdue => ERESTARTNOHAND,
        epoll_wait | epoll_pwait | epoll_pwait2 | io_getevents => ERESTARTNOHAND,
        _ => -i64::from(nix::libc::EAGAIN),
    };
    tracee.replace_result(EINTR, mended);
    mended
}

/// A job-control stop interrupts these calls in an untraced task too.
pub(super) fn undo(tracee: Tracee) {
    tracee.replace_result(ERESTARTNOHAND, EINTR);
}

/// Gives a restarted `epoll_wait` only the time that it has left. If this says so, the register
/// must be put back when the call returns.
pub(super) fn shorten(tracee: Tracee, call: Syscall, left: Duration) -> bool {
    let has_millis = matches!(call, Syscall::epoll_wait | Syscall::epoll_pwait);
    if has_millis {
        tracee.set_fourth_argument(left.as_micros().div_ceil(1000) as u64);
    }
    has_millis
}
