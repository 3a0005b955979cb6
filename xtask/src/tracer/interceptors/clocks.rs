//! Makes clock reads system calls, so that they are steps. Otherwise the vDSO answers them.

use super::Chosen;
use crate::model::{Act, Pause};
use crate::tracer::Plan;
use crate::tracer::interceptor::{Interceptor, Origin};
use crate::tracer::tree::Tree;
use steadfast_sys::trace::Tracee;

struct Clocks;

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    let mut sites = plan.pauses.iter().filter_map(Pause::site);
    (plan.clocks || sites.any(|site| site.call.act == Act::Clock)).then(|| Box::new(Clocks) as _)
}

impl Interceptor for Clocks {
    fn began(&mut self, tree: &mut Tree, tracee: Tracee, origin: Origin) {
        if origin == Origin::Exec && !tree.live[&tracee].quiet {
            tracee.hide_vdso();
        }
    }
}
