//! How long a call may block, and which timers it sets.

use super::objects::{Direction, Objects};
use nix::libc;
use nix::time::{ClockId, clock_gettime};
use std::time::Duration;
use steadfast_sys::trace::{Invocation, Syscall, Tracee};

/// As good as for ever, and still safe to add to an instant.
const LONGEST: Duration = Duration::from_secs(1 << 30);

/// A `timespec` with `unit` 1, a `timeval` with `unit` 1000.
fn length(tracee: Tracee, address: u64, unit: u64) -> Option<Duration> {
    let [seconds, fraction] =
        *(address != 0).then(|| tracee.read_words(address, 2))?.first_chunk()?;
    let fraction = Duration::from_nanos(fraction.saturating_mul(unit));
    Some(Duration::from_secs(seconds).saturating_add(fraction).min(LONGEST))
}

pub(super) fn timeval(tracee: Tracee, address: u64) -> Option<Duration> {
    length(tracee, address, 1000)
}

fn timespec(tracee: Tracee, address: u64) -> Option<Duration> {
    length(tracee, address, 1)
}

/// The time left until the moment at `address`. The two clocks are decades apart, so the moment
/// itself tells which it is on.
fn until(tracee: Tracee, address: u64) -> Option<Duration> {
    let [seconds, nanos] = *(address != 0).then(|| tracee.read_words(address, 2))?.first_chunk()?;
    let moment = Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanos));
    let now = |clock| clock_gettime(clock).ok().map(Duration::from);
    let wall = now(ClockId::CLOCK_REALTIME)?;
    let now = if moment > wall / 2 { wall } else { now(ClockId::CLOCK_MONOTONIC)? };
    Some(moment.saturating_sub(now).min(LONGEST))
}

/// The time after which the call returns by itself.
pub(super) fn timeout(
    objects: &Objects,
    tracee: Tracee,
    &Invocation { syscall: call, arguments: a }: &Invocation,
) -> Option<Duration> {
    use Syscall::*;
    let millis = |argument: u64| u64::try_from(argument as i32).ok().map(Duration::from_millis);
    match call {
        nanosleep => timespec(tracee, a[0]),
        clock_nanosleep if a[1] as i32 & libc::TIMER_ABSTIME != 0 => until(tracee, a[2]),
        clock_nanosleep | ppoll | rt_sigtimedwait => timespec(tracee, a[2]),
        poll => millis(a[2]),
        epoll_wait | epoll_pwait => millis(a[3]),
        epoll_pwait2 | semtimedop => timespec(tracee, a[3]),
        select => timeval(tracee, a[4]),
        pselect6 | io_getevents => timespec(tracee, a[4]),
        futex => match a[1] as i32 & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT => timespec(tracee, a[3]),
            libc::FUTEX_WAIT_BITSET => until(tracee, a[3]),
            _ => None,
        },
        read | readv | recvfrom | recvmsg | recvmmsg | accept | accept4 => {
            objects.socket_timeout(tracee, a[0], Direction::Receive)
        }
        write | writev | sendto | sendmsg | sendmmsg | sendfile | connect => {
            objects.socket_timeout(tracee, a[0], Direction::Send)
        }
        _ => None,
    }
}

/// The time after which a timer that this call sets goes off.
pub(super) fn alarm(tracee: Tracee, call: &Invocation) -> Option<Duration> {
    let &Invocation { syscall: call, arguments: a } = call;
    // In `itimerval` and `itimerspec` the first expiry comes after the interval.
    let first = |address: u64| address.wrapping_add(16);
    let time = match call {
        Syscall::alarm => Some(Duration::from_secs(a[0] as u32 as u64)),
        Syscall::setitimer => timeval(tracee, first(a[1])),
        _ if a[1] as i32 & libc::TIMER_ABSTIME != 0 => until(tracee, first(a[2])),
        _ => timespec(tracee, first(a[2])),
    };
    time.filter(|time| !time.is_zero())
}
