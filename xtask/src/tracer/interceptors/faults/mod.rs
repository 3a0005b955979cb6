//! Gives system calls the rare results that the plan's faults ask for.
//!
//! `survey` learns from a recorded run which faults a test can meet at all. `streams`, `interrupts`,
//! `listings` and `ports` each know one kind, and where Linux can give it.

mod interrupts;
mod listings;
mod ports;
mod streams;
pub(super) mod survey;

use super::Chosen;
use super::backtraces::Snapshot;
use crate::model::{Act, Altered, Fault, FaultKind, ListingOrder, Side, Stack, Trace};
use crate::tracer::Plan;
use crate::tracer::interceptor::{Interceptor, Steps};
use crate::tracer::journal::Entry;
use crate::tracer::status;
use crate::tracer::tree::{Open, Tree, is_restart};
use interrupts::{Cause, Interrupts};
use std::collections::BTreeMap;
use std::process::ExitStatus;
use steadfast_sys::trace::{Filter, Invocation, Syscall, Tracee, When};
use streams::{Cut, Streams};

/// How many calls of one actor on one target are cut short or interrupted. A loop that copes with
/// so many copes with all, and megabytes in small pieces would pass for a hang.
const MOST_REPEATS: usize = 16;

/// Bounds the trace. Later calls are altered all the same.
const MOST_REPORTED: usize = 1024;

struct Faults<'a> {
    faults: &'a [Fault],
    streams: Streams,
    interrupts: Interrupts,
    /// What has been done to each task's call in progress.
    begun: BTreeMap<Tracee, Vec<(FaultKind, Change)>>,
    altered: Vec<Altered>,
    /// Where the first altered call was made.
    snapshot: Option<Snapshot>,
}

enum Change {
    Cut(Cut),
    Interrupt(Cause),
    Reorder(ListingOrder),
    /// With this errno.
    Refuse(i32),
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    (!plan.faults.is_empty()).then(|| {
        Box::new(Faults {
            faults: &plan.faults,
            streams: Streams::default(),
            interrupts: Interrupts::default(),
            begun: BTreeMap::new(),
            altered: Vec::new(),
            snapshot: None,
        }) as _
    })
}

/// The calls that can have a fault, or that tell which can.
fn filter() -> Filter {
    let mut filter = Filter::default()
        .with(When::Always, &[Syscall::getdents64, Syscall::bind, Syscall::connect]);
    filter.extend(&streams::filter());
    filter.extend(&interrupts::filter());
    filter
}

impl Interceptor for Faults<'_> {
    fn calls(&self) -> Filter {
        filter()
    }

    /// The same whatever the faults, so that a control is slowed down as much.
    fn steps(&self) -> Steps<'_> {
        Steps::Of(&[Act::Read, Act::Write])
    }

    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        self.streams.note(tracee, call);
        self.interrupts.note(tree, tracee, call);
        false
    }

    fn arrived(&mut self, tree: &mut Tree, tracee: Tracee, side: Side, entry: &Entry) -> bool {
        if side == Side::Before {
            let faults = self.faults.iter().filter(|fault| fault.covers(&entry.call));
            let begin = |it: &Fault| Some((it.kind, self.begin(tree, tracee, entry, it.kind)?));
            let changes = faults.filter_map(begin).collect();
            self.begun.insert(tracee, changes);
        }
        false
    }

    fn returning(&mut self, tree: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {
        let Some(entry) = open.entry.clone() else { return };
        for (kind, change) in self.begun.remove(&tracee).unwrap_or_default() {
            let (mut bytes, mut signal) = (None, None);
            let has_worked = match change {
                // The kernel makes the call again, as it is now.
                Change::Cut(_) if is_restart(*result) => {
                    self.begun.entry(tracee).or_default().push((kind, change));
                    false
                }
                Change::Cut(cut) => {
                    cut.undo(tracee);
                    bytes = Some((cut.piece, cut.asked));
                    *result == cut.piece as i64
                }
                Change::Interrupt(cause) => {
                    signal = cause.signal_name();
                    self.interrupts.end(tracee, cause, *result)
                }
                Change::Reorder(order) => listings::reorder(tracee, &open.call, *result, order),
                Change::Refuse(errno) => {
                    *result = -i64::from(errno);
                    tracee.return_from(&open.call, *result, false);
                    true
                }
            };
            if has_worked {
                let task = tree.journal.task(tree.live[&tracee].task);
                let program = (task.process != 0).then(|| task.program.clone());
                let (call, syscall) = (entry.call.clone(), format!("{:?}", open.call.syscall));
                let stack = Stack::default();
                let altered = Altered { kind, call, syscall, program, bytes, signal, stack };
                self.report(tree, tracee, altered);
            }
        }
    }

    fn signalled(&mut self, _: &mut Tree, tracee: Tracee, signal: i32) -> bool {
        let is_in_a_call = self.begun.get(&tracee).is_some_and(|changes| !changes.is_empty());
        if is_in_a_call && status::has_a_handler(tracee, signal) {
            self.abandon(tracee);
        }
        false
    }

    fn suspended(&mut self, _: &mut Tree, tracee: Tracee) {
        self.abandon(tracee);
    }

    fn ended(&mut self, _: &mut Tree, tracee: Tracee, _: Option<ExitStatus>) {
        self.begun.remove(&tracee);
    }

    fn finish(&mut self, trace: &mut Trace) {
        if let Some(first) = self.altered.first_mut() {
            first.stack = Snapshot::stack(&self.snapshot);
        }
        trace.altered = std::mem::take(&mut self.altered);
    }
}

impl Faults<'_> {
    /// Does what has to be done before the call, if it can have this fault.
    fn begin(
        &mut self,
        tree: &mut Tree,
        tracee: Tracee,
        entry: &Entry,
        kind: FaultKind,
    ) -> Option<Change> {
        let call = tree.live[&tracee].open.as_ref()?.call;
        let earlier = self.altered.iter().filter(|it| it.kind == kind);
        let is_spent = self.altered.len() >= MOST_REPORTED
            || earlier.filter(|it| it.call.repeats(&entry.call)).count() >= MOST_REPEATS;
        match (kind, entry.call.act) {
            (FaultKind::ShortReads, Act::Read) | (FaultKind::ShortWrites, Act::Write)
                if !is_spent =>
            {
                let stream = self.streams.stream(tracee, &call, &entry.call)?;
                let open = tree.live.get_mut(&tracee)?.open.as_mut()?;
                Cut::make(tracee, open, stream).map(Change::Cut)
            }
            (FaultKind::Eintr, _) if !is_spent => {
                self.interrupts.begin(tree, tracee, &call).map(Change::Interrupt)
            }
            (FaultKind::DirectoryOrder { order }, _) => {
                listings::has_any_order(tracee, &call).then_some(Change::Reorder(order))
            }
            _ => ports::refuse(tracee, &call, entry.address?, kind).map(Change::Refuse),
        }
    }

    /// The task may leave its call with no further stop, so it gets its arguments back now.
    fn abandon(&mut self, tracee: Tracee) {
        for (_, change) in self.begun.remove(&tracee).unwrap_or_default() {
            if let Change::Cut(cut) = change {
                cut.undo(tracee);
            }
        }
    }

    fn report(&mut self, tree: &Tree, tracee: Tracee, altered: Altered) {
        if self.altered.is_empty() && tree.journal.keeps_steps() {
            self.snapshot = Snapshot::of(tracee);
        }
        if self.altered.len() < MOST_REPORTED {
            self.altered.push(altered);
        }
    }
}
