//! Virtual time: while every task is blocked, skips ahead to the first timer.
//!
//! The clocks run on as ever, so work takes the time that it takes. A skip adds to their offset,
//! brings each deadline forward, and ends the waits that are then over. Where something else might
//! wake a task, nothing is skipped and the run goes on in real time.

use super::peers::{self, Peers};
use crate::model::Trace;
use crate::tracer::interceptor::Interceptor;
use crate::tracer::interceptors::Chosen;
use crate::tracer::time::{Nanos, real};
use crate::tracer::tree::{Live, Open, Tree, is_restart};
use crate::tracer::{Plan, status, timers};
use nix::libc;
use nix::time::ClockId;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use steadfast_sys::proc;
use steadfast_sys::trace::Syscall::{
    self, accept, accept4, alarm, clock_nanosleep, clone, clone3, connect, futex, io_uring_enter,
    nanosleep, pause, poll, ppoll, pselect6, read, readv, recvfrom, recvmmsg, recvmsg,
    rt_sigsuspend, select, sendfile, sendmmsg, sendmsg, sendto, setitimer, timer_settime,
    timerfd_settime, vfork, wait4, waitid, write, writev,
};
use steadfast_sys::trace::{Filter, Invocation, Timer, Tracee, When};

/// A task that was resumed into a wait is asleep after this long, if it has a processor.
const LOOK_AFTER: Duration = Duration::from_micros(100);

/// The kernel's own threads deliver what is sent on sockets and terminals, mostly within this time.
const DELIVERY: Duration = Duration::from_millis(1);

/// How soon to look again at a run that could not be skipped.
const LOOK_AGAIN: Duration = Duration::from_millis(10);

/// Calls that wait for another task, and for a timeout only if their socket has one.
#[rustfmt::skip]
const TRANSFERS: &[Syscall] = &[
    read, readv, recvfrom, recvmsg, recvmmsg, accept, accept4, write, writev, sendto, sendmsg,
    sendmmsg, sendfile,
];
const UNTIMED: &[Syscall] = &[wait4, waitid, pause, rt_sigsuspend];

#[derive(Default)]
struct Skip {
    /// The calls in which a task waits for nothing but a timer or another task.
    blocking: Filter,
    socket_calls: Filter,
    peers: Peers,
    /// Until when a timer runs that cannot be moved, such as that of `alarm`.
    fixed_timer: Option<Instant>,
    has_timerfds: bool,
    skipped: Duration,
    /// When a task last wrote to something other than its output.
    last_write: Option<(Instant, Nanos)>,
    /// The tasks that have been woken from the calls that they are in.
    woken: BTreeSet<Tracee>,
}

pub(in crate::tracer::interceptors) fn for_plan(plan: &Plan) -> Chosen<'_> {
    plan.virtual_time.then(|| {
        let blocking = timers::waits().with(When::Always, TRANSFERS).with(When::Always, UNTIMED);
        Box::new(Skip { blocking, socket_calls: peers::calls(), ..Skip::default() }) as _
    })
}

impl Interceptor for Skip {
    fn calls(&self) -> Filter {
        let mut filter =
            peers::calls().with(When::Always, timers::ALARMS).with(When::Always, &[io_uring_enter]);
        filter.extend(&self.blocking);
        filter
    }

    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        let fixed = match call.syscall {
            timerfd_settime => {
                self.has_timerfds = true;
                None
            }
            // Its requests carry timeouts of their own.
            io_uring_enter => Some(timers::LONGEST),
            alarm | setitimer | timer_settime if timers::repeats(tracee, call) => {
                Some(timers::LONGEST)
            }
            alarm | setitimer | timer_settime => timers::alarm(&tree.time, tracee, call),
            _ => None,
        };
        self.fixed_timer = self.fixed_timer.max(fixed.map(|left| Instant::now() + left));
        self.blocking.has(call) || self.socket_calls.has(call)
    }

    fn returning(&mut self, tree: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {
        self.woken.remove(&tracee);
        self.peers.returning(tree, tracee, &open.call, *result);
        let writes =
            matches!(open.call.syscall, write | writev | sendto | sendmsg | sendmmsg | connect);
        if writes && open.call.arguments[0] as i32 > libc::STDERR_FILENO {
            self.last_write = Some((Instant::now(), real(ClockId::CLOCK_REALTIME_COARSE)));
        }
        if is_restart(*result) && open.is_overdue() {
            time_out(tracee, &open.call, result);
        }
    }

    fn tick(&mut self, tree: &mut Tree, calm: bool) -> Option<Duration> {
        let next_wake = self.wake_the_overdue(tree);
        let next_look = match self.may_be_at_rest(tree) {
            true if calm => self.try_to_skip(tree),
            true => Some(LOOK_AFTER),
            false => None,
        };
        next_wake.into_iter().chain(next_look).min()
    }

    fn finish(&mut self, trace: &mut Trace) {
        trace.skipped = self.skipped;
    }
}

impl Skip {
    /// The kernel's timers know nothing of skips. Gives the time until the next one is due.
    fn wake_the_overdue(&mut self, tree: &Tree) -> Option<Duration> {
        let waiting = tree.live.iter().filter(|(_, live)| !self.skipped.is_zero() && !live.held);
        let time_left = waiting.filter_map(|(&tracee, live)| {
            let left = live.open.as_ref()?.deadline?.checked_duration_since(Instant::now());
            if left.is_none() && self.woken.insert(tracee) {
                tracee.interrupt();
            }
            left
        });
        time_left.min()
    }

    /// Whether every task is held or in a wait, as far as the stops have told.
    fn may_be_at_rest(&self, tree: &Tree) -> bool {
        let waits = |open: &Open| self.blocking.has(&open.call) || is_spawn(open);
        let rests = |live: &Live| match live.held {
            true => live.hold_end.is_some(),
            false => live.open.as_ref().is_some_and(waits),
        };
        !self.peers.any_outside && tree.time.exempt.is_empty() && tree.live.values().all(rests)
    }

    /// Gives the time until the next try, unless only a stop can change anything.
    fn try_to_skip(&mut self, tree: &mut Tree) -> Option<Duration> {
        if let Some(left) =
            self.fixed_timer.and_then(|at| at.checked_duration_since(Instant::now()))
        {
            return Some(left);
        }
        // A file that is written after the skip must get a later stamp from the kernel.
        let is_fresh = |(at, stamp): (Instant, _)| {
            at.elapsed() < DELIVERY || stamp == real(ClockId::CLOCK_REALTIME_COARSE)
        };
        // Twice, since one task may wake another that has been looked at, and then fall asleep.
        if self.last_write.is_some_and(is_fresh) || !(is_asleep(tree) && is_asleep(tree)) {
            return Some(DELIVERY);
        }
        let Some(timerfds) = self.timerfds(tree) else { return Some(LOOK_AGAIN) };
        let now = Instant::now();
        let calls = tree.live.values().filter(|live| !live.held);
        let calls = calls.filter_map(|live| live.open.as_ref()?.deadline);
        let first_timer = calls.chain(timerfds.iter().map(|timer| now + timer.left)).min();
        let holds = tree.live.values_mut().filter_map(|live| live.hold_end.as_mut());
        let first = match holds.min_by_key(|hold| hold.deadline) {
            Some(hold) if first_timer.is_none_or(|timer| hold.deadline < timer) => {
                if hold.when_idle {
                    hold.deadline = now;
                }
                hold.deadline
            }
            _ => first_timer?,
        };
        let by = first.saturating_duration_since(now);
        if by > timers::LONGEST / 2 {
            return None;
        }
        if !by.is_zero() {
            timerfds.iter().for_each(|timer| _ = timer.hasten(by));
            tree.skip(by);
            self.skipped += by;
        }
        Some(Duration::ZERO)
    }

    /// `None` if some cannot be moved.
    fn timerfds(&self, tree: &Tree) -> Option<Vec<Timer>> {
        let is_main = |tracee: &&Tracee| status::is_main_thread(**tracee);
        let processes = tree.live.keys().filter(|_| self.has_timerfds).filter(is_main);
        let timers: Option<Vec<_>> = processes.map(|process| process.timers().ok()).collect();
        let timers: Vec<Timer> = timers?.into_iter().flatten().collect();
        (!timers.iter().any(Timer::is_unread)).then_some(timers)
    }
}

/// The parent of a vfork waits for its child's exec.
fn is_spawn(open: &Open) -> bool {
    matches!(open.call.syscall, vfork | clone | clone3)
}

/// Whether the kernel has every task asleep that is not held, and none is waiting for the hunt.
fn is_asleep(tree: &Tree) -> bool {
    tree.live.iter().filter(|(_, live)| !live.held).all(|(&tracee, live)| {
        let Some(open) = &live.open else { return false };
        let is_printing = matches!(open.call.syscall, write | writev)
            && tree.objects.is_output(tracee, open.call.arguments[0]);
        let state = if is_spawn(open) { 'D' } else { 'S' };
        !is_printing && proc::stat(tracee.0).is_ok_and(|stat| stat.state == state)
    })
}

/// Ends an interrupted wait as its timeout would. Those that fail with EINTR are left to `restart`.
fn time_out(tracee: Tracee, call: &Invocation, result: &mut i64) {
    let a = &call.arguments;
    *result = match call.syscall {
        nanosleep | clock_nanosleep | poll => 0,
        futex => -i64::from(libc::ETIMEDOUT),
        ppoll => {
            tracee.write_words(a[2], &[0, 0]);
            0
        }
        select | pselect6 => {
            // The kernel gives back what is ready, and what is left of the time.
            let words = vec![0; (a[0] as u32).div_ceil(u64::BITS) as usize];
            a[1..4].iter().for_each(|&set| _ = tracee.write_words(set, &words));
            tracee.write_words(a[4], &[0, 0]);
            0
        }
        _ => return,
    };
    tracee.return_from(call, *result, false);
}
