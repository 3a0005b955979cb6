//! What each read of the wall clock gets, under the plan's [`Clock`].

use crate::model::{Clock, Quirk};
use crate::tracer::time::{Nanos, SECOND, Scale, Time};
use std::ops::Range;
use steadfast_sys::trace::{Invocation, Syscall, Tracee};

/// The calls that read a clock.
pub(super) const READS: &[Syscall] =
    &[Syscall::clock_gettime, Syscall::gettimeofday, Syscall::time];

/// How early a run starts whose clock reaches its time at a read. The clock leaps over what is
/// left of this, so it is less than a busy machine may stall a test anyway.
const EARLY: Nanos = SECOND / 10;

const TICK: Nanos = Quirk::TICK_MILLIS as Nanos * SECOND / 1000;

/// A task that reads the steady clock this often is waiting for time to pass. One that only
/// measures something reads it twice.
const READS_OF_A_SPIN: u32 = 3;

/// Whether the call reads the wall clock.
pub(super) fn is_read(call: &Invocation) -> bool {
    match call.syscall {
        Syscall::clock_gettime => Scale::of(call.arguments[0] as i32) == Some(Scale::Wall),
        _ => READS.contains(&call.syscall),
    }
}

pub(super) struct Wall {
    at: Option<Nanos>,
    quirk: Option<Quirk>,
    reads: u32,
    /// The spans in which a coarse clock has stood still. Each begins with a read, so that the
    /// reads after it are equal in every run and not only in most.
    ticks: Vec<Range<Nanos>>,
    /// The task whose read began the last one, and how often it has read the steady clock since.
    reader: Option<(Tracee, u32)>,
    /// Whether a task has seen the time of a file that was changed during the run.
    pub has_shown_a_new_file: bool,
}

impl Wall {
    pub(super) fn new(clock: Option<Clock>) -> Wall {
        let at = clock.map(|clock| Nanos::from(clock.unix_micros) * 1000);
        let quirk = clock.and_then(|clock| clock.quirk);
        Wall { at, quirk, reads: 0, ticks: Vec::new(), reader: None, has_shown_a_new_file: false }
    }

    /// Sets the clock for the run's start.
    pub(super) fn start(&self, time: &mut Time) {
        let early = if matches!(self.quirk, Some(Quirk::ReachedAtRead(_))) { EARLY } else { 0 };
        self.at.inspect(|at| time.start_at(at - early));
    }

    /// Whether the next read is the one that a finding is about.
    pub(super) fn is_at_its_read(&self) -> bool {
        match self.quirk {
            Some(Quirk::ReachedAtRead(read) | Quirk::StepsBackAtRead(read)) => {
                self.reads + 1 == read
            }
            Some(Quirk::Coarse) | None => self.reads == 0,
        }
    }

    /// The answer to a read that would get `now` from a clock with no quirk.
    pub(super) fn read(&mut self, time: &mut Time, tracee: Tracee, now: Nanos) -> Nanos {
        self.reads = self.reads.saturating_add(1);
        let step = match (self.quirk, self.at) {
            (Some(Quirk::ReachedAtRead(read)), Some(at))
                if self.reads == 1 || self.reads == read =>
            {
                let step = at - if self.reads == read { 0 } else { EARLY } - now;
                // However long the start has taken, nobody can tell until some time has been seen.
                let may_go_back = self.reads == 1 && !self.has_shown_a_new_file;
                if may_go_back { step } else { step.max(0) }
            }
            (Some(Quirk::StepsBackAtRead(read)), _) if self.reads == read => {
                -SECOND * Nanos::from(Quirk::STEP_SECONDS)
            }
            (Some(Quirk::Coarse), _) => {
                if self.ticks.last().is_none_or(|tick| tick.end <= now) {
                    self.ticks.push(now..now + TICK);
                    self.reader = Some((tracee, 0));
                }
                return self.coarsened(now);
            }
            _ => 0,
        };
        if step != 0 {
            time.step(step);
        }
        now + step
    }

    /// The start of the tick that `moment` is in, if it is in one.
    pub(super) fn coarsened(&self, moment: Nanos) -> Nanos {
        let tick = self.ticks.iter().rfind(|tick| tick.start <= moment);
        tick.filter(|tick| moment < tick.end).map_or(moment, |tick| tick.start)
    }

    /// Ends the tick. Where the clock is coarse so are the timers, and any wait lasts until one.
    pub(super) fn tick(&mut self, time: &Time) {
        if let Some(tick) = self.ticks.last_mut() {
            tick.end = tick.end.min(time.now(Scale::Wall));
        }
    }

    pub(super) fn note_steady_read(&mut self, time: &Time, tracee: Tracee) {
        if let Some((_, reads)) = self.reader.as_mut().filter(|(reader, _)| *reader == tracee) {
            *reads += 1;
            if *reads >= READS_OF_A_SPIN {
                self.tick(time);
            }
        }
    }
}
