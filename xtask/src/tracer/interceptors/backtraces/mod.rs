//! Finds where in its code the task of the plan's first pause is held.

mod snapshot;

pub(super) use snapshot::Snapshot;

use super::Chosen;
use crate::model::{Side, Stack, Trace};
use crate::tracer::Plan;
use crate::tracer::interceptor::{Interceptor, Origin};
use crate::tracer::journal::Entry;
use crate::tracer::tree::Tree;
use std::collections::BTreeMap;
use steadfast_sys::trace::Tracee;

/// Bounds the time and memory spent on where tasks were started: 128 KiB of stack each.
const BIRTHPLACES: usize = 200;

#[derive(Default)]
struct Backtraces {
    /// Where each task's parent was as it started it. A new task has no frames of its own.
    birthplaces: BTreeMap<Tracee, Snapshot>,
    /// The hold's index, and where its task was and was started.
    found: Option<(usize, Vec<Snapshot>)>,
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    let holds = plan.pauses.first().is_some_and(|pause| pause.millis > 0);
    (plan.record && holds).then(|| Box::new(Backtraces::default()) as _)
}

impl Interceptor for Backtraces {
    fn spawned(&mut self, tree: &mut Tree, parent: Tracee, child: Tracee, _: Origin) {
        let is_wanted = self.found.is_none() && !tree.live[&parent].quiet;
        if is_wanted && self.birthplaces.len() < BIRTHPLACES {
            self.birthplaces.extend(Snapshot::of(parent).map(|snapshot| (child, snapshot)));
        }
    }

    fn arrived(&mut self, tree: &mut Tree, tracee: Tracee, _: Side, _: &Entry) -> bool {
        let holds = &tree.journal.recording.holds;
        // Of a pause at every site, only the first hold is shown.
        if self.found.is_none() && holds.last().is_some_and(|hold| hold.pause == 0) {
            let places = Snapshot::of(tracee).into_iter().chain(self.birthplaces.remove(&tracee));
            self.found = Some((holds.len() - 1, places.collect()));
        }
        false
    }

    fn finish(&mut self, trace: &mut Trace) {
        let Some((hold, places)) = &self.found else { return };
        let hold = &mut trace.recording.holds[*hold];
        Stack { frames: hold.frames, script: hold.script } = Snapshot::stack(places);
    }
}
