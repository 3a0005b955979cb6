//! Shows the tasks the tree's time: in clock reads, in the times of files, and in their deadlines.

use super::files::{self, Files};
use super::wall::{self, Wall};
use crate::model::{Quirk, Trace};
use crate::tracer::interceptor::{Interceptor, Origin};
use crate::tracer::interceptors::Chosen;
use crate::tracer::interceptors::backtraces::Snapshot;
use crate::tracer::time::{Nanos, SECOND, Scale, real};
use crate::tracer::tree::{Open, Tree};
use crate::tracer::{Plan, timers};
use nix::time::ClockId;
use std::collections::BTreeSet;
use steadfast_sys::trace::Syscall::{clock_gettime, gettimeofday, time};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

/// A function may keep data this far below the stack pointer, by the x86-64 ABI.
const RED_ZONE: u64 = 128;

struct Shift {
    wall: Wall,
    files: Files,
    has_started: bool,
    is_coarse: bool,
    /// The tasks that are in a call with a deadline of the tracer's.
    redirected: BTreeSet<Tracee>,
    wants_the_read: bool,
    read: Option<Snapshot>,
}

pub(in crate::tracer::interceptors) fn for_plan(plan: &Plan) -> Chosen<'_> {
    plan.changes_time().then(|| {
        Box::new(Shift {
            wall: Wall::new(plan.clock),
            files: Files::new(),
            has_started: false,
            is_coarse: plan.clock.is_some_and(|clock| clock.quirk == Some(Quirk::Coarse)),
            redirected: BTreeSet::new(),
            wants_the_read: plan.record && plan.clock.is_some(),
            read: None,
        }) as _
    })
}

impl Interceptor for Shift {
    fn calls(&self) -> Filter {
        let mut filter = timers::with_deadlines()
            .with(When::Always, wall::READS)
            .with(When::Always, files::CALLS);
        if self.is_coarse {
            filter.extend(&timers::waits());
        }
        filter
    }

    fn began(&mut self, tree: &mut Tree, _: Tracee, origin: Origin) {
        if !std::mem::replace(&mut self.has_started, true) {
            self.wall.start(&mut tree.time);
        } else if origin != Origin::Thread {
            // No machine's clock is so coarse that a test must expect it to outlast a program.
            self.wall.tick(&tree.time);
        }
    }

    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        if tree.time.exempt.contains(&tracee) {
            return false;
        }
        if self.wants_the_read && wall::is_read(call) && self.wall.is_at_its_read() {
            self.read = Snapshot::of(tracee);
        }
        self.redirect_deadline(tree, tracee, call);
        true
    }

    fn resuming(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) {
        if !tree.time.exempt.contains(&tracee) {
            self.redirect_deadline(tree, tracee, call);
        }
    }

    fn returning(&mut self, tree: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {
        let call = &open.call;
        if self.redirected.remove(&tracee) {
            // Programs count on a call to leave the registers of its arguments alone.
            tracee.return_from(call, *result, false);
        }
        match call.syscall {
            _ if tree.time.exempt.contains(&tracee) => {}
            clock_gettime | gettimeofday | time if *result >= 0 => {
                self.answer(tree, tracee, call, result)
            }
            _ if files::CALLS.contains(&call.syscall) && *result == 0 => {
                self.files.returning(&tree.time, &mut self.wall, tracee, call);
            }
            _ if open.deadline.is_some() => self.wall.tick(&tree.time),
            _ => {}
        }
    }

    fn finish(&mut self, trace: &mut Trace) {
        trace.clock_read = self.read.as_ref().map(|read| Snapshot::stack([read]));
    }
}

impl Shift {
    /// Overwrites the kernel's answer to a clock read.
    fn answer(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation, result: &mut i64) {
        let a = &call.arguments;
        let clock = match call.syscall {
            clock_gettime => ClockId::from_raw(a[0] as i32),
            gettimeofday => ClockId::CLOCK_REALTIME,
            _ => ClockId::CLOCK_REALTIME_COARSE,
        };
        let Some(scale) = Scale::of(clock.as_raw()) else { return };
        let mut now = real(clock) + tree.time.offset(scale);
        match scale {
            Scale::Wall => now = self.wall.read(&mut tree.time, tracee, now),
            Scale::Steady => self.wall.note_steady_read(&tree.time, tracee),
        }
        let [seconds, nanos] = timespec(now);
        match call.syscall {
            clock_gettime => tracee.write_words(a[1], &[seconds, nanos]),
            gettimeofday => tracee.write_words(a[0], &[seconds, nanos / 1000]),
            _ => {
                *result = seconds as i64;
                tracee.return_from(call, *result, false);
                tracee.write_words(a[0], &[seconds])
            }
        };
    }

    /// Gives the kernel the call's deadline by the machine's clock. That is a copy on the task's
    /// stack, since the original may be constant, or shared with other threads.
    fn redirect_deadline(&mut self, tree: &Tree, tracee: Tracee, call: &Invocation) {
        let Some(deadline) = timers::deadline(tracee, call) else { return };
        let offset = tree.time.offset(deadline.scale);
        let Some(registers) = tracee.registers().filter(|_| offset != 0) else { return };
        let mut words = tracee.read_words(call.arguments[deadline.argument], deadline.words_before);
        // Zero would turn a timer off, and less is an error.
        words.extend(timespec((deadline.at - offset).clamp(1, i64::MAX.into())));
        let copy = (registers.sp() - RED_ZONE - size_of_val(&words[..]) as u64) & !15;
        if tracee.write_words(copy, &words) {
            tracee.set_argument(deadline.argument, copy);
            self.redirected.insert(tracee);
        }
    }
}

fn timespec(moment: Nanos) -> [u64; 2] {
    [moment.div_euclid(SECOND) as u64, moment.rem_euclid(SECOND) as u64]
}
