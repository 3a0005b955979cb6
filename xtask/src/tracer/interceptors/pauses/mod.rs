//! Holds tasks at the plan's places, and notices when the other tasks have nothing left to do.

mod holds;
mod starvation;

pub(crate) use holds::EVERY_SITE_MILLIS;

use super::Chosen;
use crate::model::{Act, Pause, Side, Trace, Until};
use crate::tracer::interceptor::{Interceptor, Steps};
use crate::tracer::journal::Entry;
use crate::tracer::tree::{HoldEnd, Live, Open, Tree};
use crate::tracer::{Plan, timers};
use holds::Holds;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use steadfast_sys::trace::{Filter, Invocation, Syscall, Tracee, When};

/// How long nothing must happen, twice over, before the other tasks count as idle.
const CALM: Duration = Duration::from_millis(3);

struct Pauses<'a> {
    holds: Holds<'a>,
    /// The acts of the plan's sites, if no other steps are needed to recognise them.
    acts: Option<Vec<Act>>,
    /// A task that has just come to a pause, that pause, and its place among the recorded holds.
    /// Its time starts when the other interceptors are done, since all tasks wait for them.
    arriving: Option<(Tracee, usize, Option<usize>)>,
    /// When the tasks' timers go off.
    alarms: Vec<Instant>,
    /// The held task that was waiting in vain at the last look.
    was_waiting_in_vain: Option<Tracee>,
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    (!plan.pauses.is_empty()).then(|| {
        Box::new(Pauses {
            holds: Holds::new(&plan.pauses),
            acts: acts(&plan.pauses),
            arriving: None,
            alarms: Vec::new(),
            was_waiting_in_vain: None,
        }) as _
    })
}

fn acts(pauses: &[Pause]) -> Option<Vec<Act>> {
    let mut acts = Vec::new();
    for pause in pauses {
        acts.push(pause.site()?.call.act);
        if let Until::Reached(site) = &pause.until {
            acts.push(site.call.act);
        }
    }
    // A waking is named after the waker's last step, and a look counts only after the first step.
    (!acts.contains(&Act::Woken) && !acts.contains(&Act::Look)).then_some(acts)
}

impl Interceptor for Pauses<'_> {
    fn calls(&self) -> Filter {
        use Syscall::*;
        if !self.holds.may_end_when_idle() {
            return Filter::default();
        }
        // Where a task may be waiting for the held one. The rare calls of that kind are steps.
        let transfers = [read, readv, recvfrom, recvmsg, recvmmsg, write, writev, sendto, sendmsg];
        timers::futex_waits().with(When::Always, timers::ALARMS).with(When::Always, &transfers)
    }

    fn steps(&self) -> Steps<'_> {
        match &self.acts {
            _ if self.holds.are_over() => Steps::None,
            Some(acts) => Steps::Of(acts),
            None => Steps::All,
        }
    }

    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        if !timers::ALARMS.contains(&call.syscall) {
            return !tree.live[&tracee].quiet;
        }
        let now = Instant::now();
        self.alarms.retain(|&at| at > now);
        self.alarms.extend(timers::alarm(&tree.time, tracee, call).map(|left| now + left));
        false
    }

    fn arrived(&mut self, tree: &mut Tree, tracee: Tracee, side: Side, entry: &Entry) -> bool {
        let Some(pause) = self.holds.arrive(side, &entry.call) else { return false };
        tree.journal.attentive = true;
        let record = entry.step.map(|step| tree.journal.hold(pause, step, side));
        self.arriving = Some((tracee, pause, record));
        true
    }

    fn ended(&mut self, tree: &mut Tree, tracee: Tracee, _: Option<ExitStatus>) {
        self.end_hold(tree, tracee);
    }

    fn tick(&mut self, tree: &mut Tree, calm: bool) -> Option<Duration> {
        if let Some((tracee, pause, record)) = self.arriving.take() {
            self.holds.begin(tree, (tracee, pause), record);
        }
        let before = self.was_waiting_in_vain.take();
        if self.holds.held.is_empty() {
            return None;
        }
        match calm.then(|| self.waiting_in_vain(tree)).flatten() {
            Some(tracee) if before == Some(tracee) => self.release(tree, tracee),
            now => self.was_waiting_in_vain = now,
        }
        while let Some(tracee) = self.holds.due(tree) {
            self.release(tree, tracee);
        }
        let waits = self.holds.held.iter().map(|held| {
            let left = tree.hold_left(held.tracee);
            if self.holds.ends_when_idle(held) { left.min(CALM) } else { left }
        });
        waits.min()
    }

    fn finish(&mut self, trace: &mut Trace) {
        trace.reached = self.holds.reached();
    }
}

impl Pauses<'_> {
    /// A held task for which nothing can change before its pause ends.
    fn waiting_in_vain(&self, tree: &Tree) -> Option<Tracee> {
        let first = self.holds.held.iter().min_by_key(|held| tree.hold_left(held.tracee))?;
        let HoldEnd { deadline, when_idle } = tree.live.get(&first.tracee)?.hold_end?;
        let others = || tree.live.iter().filter(|(_, live)| !live.held);
        let has_no_timer_due = |open: &Open| {
            open.call.syscall != Syscall::io_uring_enter
                && open.deadline.is_none_or(|at| at > deadline)
        };
        let is_asleep = |(tracee, live): (&Tracee, &Live)| {
            let state = steadfast_sys::proc::stat(tracee.0).map(|stat| stat.state);
            let act = live.open.as_ref().and_then(|open| Some(open.entry.as_ref()?.call.act));
            // The parent of a vfork sleeps as if for a disk.
            matches!((state, act), (Ok('S' | 'Z'), _) | (Ok('D'), Some(Act::Spawn)))
        };
        let recently = Instant::now().checked_sub(CALM)?;
        let idle = when_idle
            && !self.alarms.iter().any(|alarm| (recently..deadline).contains(alarm))
            && others().all(|(_, live)| live.open.as_ref().is_some_and(has_no_timer_due))
            && others().all(is_asleep);
        idle.then_some(first.tracee)
    }

    fn end_hold(&mut self, tree: &mut Tree, tracee: Tracee) {
        if let Some(record) = self.holds.remove(tracee).and_then(|held| held.record) {
            tree.journal.recording.holds[record].ended = tree.journal.now();
        }
        tree.journal.attentive = !self.holds.held.is_empty();
    }

    fn release(&mut self, tree: &mut Tree, tracee: Tracee) {
        self.end_hold(tree, tracee);
        tree.release(tracee);
    }
}
