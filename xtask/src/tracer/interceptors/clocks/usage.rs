//! Records what a run does that bears on giving it another time.

use super::peers::{self, Peers};
use super::wall;
use crate::model::{ClockUse, Trace};
use crate::tracer::Plan;
use crate::tracer::interceptor::Interceptor;
use crate::tracer::interceptors::Chosen;
use crate::tracer::tree::{Open, Tree};
use steadfast_sys::trace::Syscall::{clock_nanosleep, nanosleep};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

struct Usage {
    seen: ClockUse,
    peers: Peers,
    socket_calls: Filter,
}

pub(in crate::tracer::interceptors) fn for_plan(plan: &Plan) -> Chosen<'_> {
    let usage = || Usage {
        seen: ClockUse::default(),
        peers: Peers::default(),
        socket_calls: peers::calls(),
    };
    (plan.record && plan.clocks).then(|| Box::new(usage()) as _)
}

impl Interceptor for Usage {
    fn calls(&self) -> Filter {
        peers::calls()
            .with(When::Always, wall::READS)
            .with(When::Always, &[nanosleep, clock_nanosleep])
    }

    fn entering(&mut self, _: &mut Tree, _: Tracee, call: &Invocation) -> bool {
        self.seen.reads = self.seen.reads.saturating_add(wall::is_read(call).into());
        self.seen.sleeps |= matches!(call.syscall, nanosleep | clock_nanosleep);
        self.socket_calls.has(call)
    }

    fn returning(&mut self, tree: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {
        if !tree.time.exempt.contains(&tracee) {
            self.peers.returning(tree, tracee, &open.call, *result);
        }
    }

    fn finish(&mut self, trace: &mut Trace) {
        trace.recording.clock =
            Some(ClockUse { has_outside_peer: self.peers.any_outside, ..self.seen });
    }
}
