//! The ways of provoking a test. Each is a [`Stage`](crate::hunt::Stage), and one row in [`all`].

mod baseline;
mod chance;
mod clock;
mod company;
mod conditions;
mod investigate;
mod leaks;
mod random;
mod reruns;
mod source;
#[cfg(test)]
mod tests;
mod timing;

use crate::conditions::Choice;
use crate::hunt::AnyStage;
use crate::model::{Family, StageId};

/// The stages that `chosen` calls for.
pub(crate) fn all(chosen: &Choice) -> Vec<Box<dyn AnyStage>> {
    let conditions = chosen.in_use().filter(|it| !it.is_fault()).count();
    let stages: [(Box<dyn AnyStage>, bool); _] = [
        (Box::new(baseline::Baseline), true),
        (Box::new(conditions::EachCondition::default()), conditions > 0),
        (Box::new(conditions::Contention), chosen.in_use().any(conditions::is_contention)),
        (Box::new(conditions::Faults::default()), chosen.in_use().any(|it| it.is_fault())),
        (Box::new(conditions::Pairs::default()), conditions > 1),
        (Box::new(company::Company), chosen.has(Family::Company) || chosen.has(Family::Machine)),
        (Box::new(company::Twins), chosen.has(Family::Company)),
        (Box::new(leaks::Leaks), chosen.has(Family::Leaks)),
        (Box::new(reruns::Reruns::default()), chosen.has(Family::Reruns)),
        (Box::new(clock::Clocks), chosen.has(Family::Clock)),
        (Box::new(random::Random::default()), chosen.has(Family::Random)),
        (Box::new(timing::Timing::<timing::Calls>::default()), chosen.has(Family::Timing)),
        (Box::new(timing::Timing::<timing::Accesses>::default()), chosen.has(Family::Memory)),
    ];
    stages.into_iter().filter_map(|(stage, is_wanted)| is_wanted.then_some(stage)).collect()
}

/// What a test must have been through to be called steady.
pub(crate) fn plan(stages: &[Box<dyn AnyStage>]) -> Vec<StageId> {
    let in_plan = stages.iter().filter(|stage| stage.group_size(crate::hunt::Pass::Plan).is_some());
    let mut plan: Vec<StageId> = in_plan.map(|stage| stage.traits().id).collect();
    plan.dedup();
    plan
}
