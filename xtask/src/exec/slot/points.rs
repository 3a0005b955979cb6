//! Giving a traced run its breakpoints.

use super::Slot;
use crate::exec::shared::lock;
use crate::frameworks::Target;
use crate::model::Trial;
use crate::tracer::Plan;
use crate::tracer::points::{Points, named_in};
use std::path::PathBuf;
use std::sync::Arc;

impl Slot<'_> {
    /// Gives the points of the test program, if the run stops at any. `pinned` is its copy, where a
    /// build has replaced it.
    pub(super) fn add_breakpoints(
        &self,
        plan: &mut Plan,
        trial: &Trial,
        target: &Target,
        pinned: Option<PathBuf>,
    ) -> Option<Arc<Points>> {
        if !trial.accesses && named_in(&plan.pauses).next().is_none() {
            return None;
        }
        // Runs of other programs must not wait for this one's search.
        let cell = lock(&self.shared.points).entry(target.program.clone()).or_default().clone();
        let program = pinned.as_ref().unwrap_or(&target.program);
        let points = cell.get_or_init(|| Arc::new(Points::of(program, &self.shared.root)));
        plan.breakpoints = points.breakpoints(&plan.pauses, plan.record);
        Some(points.clone())
    }
}
