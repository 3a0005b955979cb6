//! How long a call may block, and which timers it sets.

use super::objects::{Direction, Objects};
use super::time::{Nanos, SECOND, Scale, Time};
use nix::libc;
use std::time::Duration;
use steadfast_sys::trace::Syscall::{self, *};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

/// As good as for ever, and still safe to add to an instant.
pub(super) const LONGEST: Duration = Duration::from_secs(1 << 30);

/// The calls that set a timer.
pub(super) const ALARMS: &[Syscall] = &[Syscall::alarm, setitimer, timer_settime, timerfd_settime];

/// No machine has been up for thirty years, so a later moment is on the wall clock.
const LATEST_STEADY: Nanos = 30 * 365 * 86_400 * SECOND;

/// In `itimerval` and `itimerspec` the first expiry comes after the interval.
const INTERVAL_WORDS: usize = 2;

/// The moment at which a call gives up, or its timer goes off, by the task's own clock.
pub(super) struct Deadline {
    pub at: Nanos,
    pub scale: Scale,
    /// The argument that points to it, and how many words come before it there.
    pub argument: usize,
    pub words_before: usize,
}

fn futexes(commands: &[i32]) -> Filter {
    let (private, realtime) = (libc::FUTEX_PRIVATE_FLAG, libc::FUTEX_CLOCK_REALTIME);
    let forms = |command| [0, private, realtime, private | realtime].map(|flags| command | flags);
    let add = |filter: Filter, form| filter.with(When::Equals(1, form), &[futex]);
    commands.iter().flat_map(forms).fold(Filter::default(), add)
}

/// The calls by which a thread waits for another.
pub(super) fn futex_waits() -> Filter {
    futexes(&[libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET])
}

/// The calls that do nothing but wait, and may be given a timeout.
pub(super) fn waits() -> Filter {
    #[rustfmt::skip]
    let calls = [
        nanosleep, clock_nanosleep, poll, ppoll, select, pselect6, epoll_wait, epoll_pwait,
        epoll_pwait2, rt_sigtimedwait,
    ];
    futex_waits().with(When::Always, &calls)
}

/// The calls that may have a [`deadline`].
pub(super) fn with_deadlines() -> Filter {
    let calls = [clock_nanosleep, timer_settime, timerfd_settime, mq_timedsend, mq_timedreceive];
    futexes(&[libc::FUTEX_WAIT_BITSET, libc::FUTEX_LOCK_PI]).with(When::Always, &calls)
}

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

/// `None` for a call that is given no moment, or one that the kernel will refuse.
pub(super) fn deadline(tracee: Tracee, call: &Invocation) -> Option<Deadline> {
    let a = &call.arguments;
    let is_absolute = a[1] as i32 & libc::TIMER_ABSTIME != 0;
    let (argument, words_before, scale) = match (call.syscall, a[1] as i32 & libc::FUTEX_CMD_MASK) {
        (clock_nanosleep, _) if is_absolute => (2, 0, Some(Scale::of(a[0] as i32)?)),
        (futex, libc::FUTEX_WAIT_BITSET) if a[1] as i32 & libc::FUTEX_CLOCK_REALTIME == 0 => {
            (3, 0, Some(Scale::Steady))
        }
        (futex, libc::FUTEX_WAIT_BITSET | libc::FUTEX_LOCK_PI) => (3, 0, Some(Scale::Wall)),
        (mq_timedsend | mq_timedreceive, _) => (4, 0, Some(Scale::Wall)),
        // Their clock was chosen when they were made.
        (timer_settime | timerfd_settime, _) if is_absolute => (2, INTERVAL_WORDS, None),
        _ => return None,
    };
    let words = (a[argument] != 0).then(|| tracee.read_words(a[argument], words_before + 2))?;
    let [seconds, nanos] =
        words.get(words_before..)?.first_chunk()?.map(|it| Nanos::from(it as i64));
    let at = seconds * SECOND + nanos;
    let scale = scale.unwrap_or(if at > LATEST_STEADY { Scale::Wall } else { Scale::Steady });
    (at > 0 && (0..SECOND).contains(&nanos)).then_some(Deadline {
        at,
        scale,
        argument,
        words_before,
    })
}

/// The time left until the call's [`deadline`].
pub(super) fn until_deadline(clocks: &Time, tracee: Tracee, call: &Invocation) -> Option<Duration> {
    let Deadline { at, scale, .. } = deadline(tracee, call)?;
    let own = if clocks.exempt.contains(&tracee) { &Time::default() } else { clocks };
    Some(Duration::from_nanos((at - own.now(scale)).clamp(0, LONGEST.as_nanos() as Nanos) as u64))
}

/// The time after which the call returns by itself, where it is given as a length.
pub(super) fn timeout(
    objects: &Objects,
    tracee: Tracee,
    &Invocation { syscall: call, arguments: a }: &Invocation,
) -> Option<Duration> {
    let millis = |argument: u64| u64::try_from(argument as i32).ok().map(Duration::from_millis);
    match call {
        nanosleep => timespec(tracee, a[0]),
        clock_nanosleep if a[1] as i32 & libc::TIMER_ABSTIME != 0 => None,
        clock_nanosleep | ppoll | rt_sigtimedwait => timespec(tracee, a[2]),
        poll => millis(a[2]),
        epoll_wait | epoll_pwait => millis(a[3]),
        epoll_pwait2 | semtimedop => timespec(tracee, a[3]),
        select => timeval(tracee, a[4]),
        pselect6 | io_getevents => timespec(tracee, a[4]),
        futex if a[1] as i32 & libc::FUTEX_CMD_MASK == libc::FUTEX_WAIT => timespec(tracee, a[3]),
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
pub(super) fn alarm(clocks: &Time, tracee: Tracee, call: &Invocation) -> Option<Duration> {
    let a = &call.arguments;
    let first = |address: u64| address.wrapping_add(8 * INTERVAL_WORDS as u64);
    let left = match call.syscall {
        Syscall::alarm => Some(Duration::from_secs(a[0] as u32 as u64)),
        setitimer => timeval(tracee, first(a[1])),
        _ if a[1] as i32 & libc::TIMER_ABSTIME != 0 => until_deadline(clocks, tracee, call),
        _ => timespec(tracee, first(a[2])),
    };
    left.filter(|left| !left.is_zero())
}

/// Whether the timer that this call sets goes off again and again.
pub(super) fn repeats(tracee: Tracee, call: &Invocation) -> bool {
    let interval = match call.syscall {
        Syscall::alarm => None,
        setitimer => timeval(tracee, call.arguments[1]),
        _ => timespec(tracee, call.arguments[2]),
    };
    interval.is_some_and(|interval| !interval.is_zero())
}
