//! Everything that watches, holds or alters a run. To add one, write its file and add its row.

mod backtraces;
mod breakpoints;
mod clocks;
mod competitor;
mod environment;
mod faults;
mod pauses;
mod random;
mod restart;
mod transfers;
mod uses;
mod witness;

pub(crate) use pauses::EVERY_SITE_MILLIS;

use super::Plan;
use super::interceptor::Interceptor;

/// An interceptor, unless the plan has no use for it.
type Chosen<'a> = Option<Box<dyn Interceptor + 'a>>;

/// They hear of each event in this order.
const ALL: &[fn(&Plan) -> Chosen<'_>] = &[
    witness::for_plan,
    clocks::for_plan,
    // After `clocks`, whose work it checks, and before any other hears of its breakpoints.
    uses::for_plan,
    environment::for_plan,
    clocks::usage::for_plan,
    // Before any other steps a task back, or ends its call.
    clocks::shift::for_plan,
    clocks::skip::for_plan,
    random::for_plan,
    // Before `restart`, which must not see the interruption of half a transfer.
    transfers::for_plan,
    restart::for_plan,
    // After those two, whose repeated calls are one call to it.
    faults::for_plan,
    // After `uses`, to whose result it adds.
    faults::survey::for_plan,
    competitor::for_plan,
    pauses::for_plan,
    // After `pauses`, whose holds it explains.
    backtraces::for_plan,
    // After `environment`, which looks before each access, and `pauses`, whose holds it watches.
    breakpoints::for_plan,
];

pub(super) fn for_plan(plan: &Plan) -> Vec<Box<dyn Interceptor + '_>> {
    ALL.iter().filter_map(|choose| choose(plan)).collect()
}
