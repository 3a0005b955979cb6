//! Everything about clocks: seeing who reads them, giving a run another time, and skipping waits.
//!
//! All three need clock reads to be system calls. Otherwise the vDSO answers them.

mod files;
mod peers;
pub(super) mod shift;
pub(super) mod skip;
pub(super) mod usage;
mod wall;

use super::Chosen;
use crate::model::{Act, Pause};
use crate::tracer::interceptor::{Interceptor, Origin};
use crate::tracer::tree::Tree;
use crate::tracer::{Plan, image, names};
use std::process::ExitStatus;
use steadfast_sys::trace::Tracee;

/// Hides the vDSO from every program but the build tools.
struct Vdso;

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    let mut sites = plan.pauses.iter().filter_map(Pause::site);
    let are_steps = plan.clocks || sites.any(|site| site.call.act == Act::Clock);
    (are_steps || plan.changes_time()).then(|| Box::new(Vdso) as _)
}

/// At another time, cargo would rebuild what is fresh, and delete from its cache what seems unused.
fn is_exempt(tracee: Tracee) -> bool {
    let arguments = image::arguments(tracee);
    let is_cargo = arguments.first().is_some_and(|program| names::base_name(program) == "cargo");
    is_cargo || names::is_build_tool(&arguments)
}

impl Interceptor for Vdso {
    fn spawned(&mut self, tree: &mut Tree, parent: Tracee, child: Tracee, _: Origin) {
        if tree.time.exempt.contains(&parent) {
            tree.time.exempt.insert(child);
        }
    }

    fn began(&mut self, tree: &mut Tree, tracee: Tracee, origin: Origin) {
        match origin {
            Origin::Exec if is_exempt(tracee) => _ = tree.time.exempt.insert(tracee),
            Origin::Exec => tracee.hide_vdso(),
            Origin::Thread | Origin::Fork => {}
        }
    }

    fn ended(&mut self, tree: &mut Tree, tracee: Tracee, _: Option<ExitStatus>) {
        tree.time.exempt.remove(&tracee);
    }
}
