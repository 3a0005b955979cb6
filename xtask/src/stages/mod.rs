//! The ways of provoking a test. Each is a [`Stage`](crate::hunt::Stage), and one row in [`all`].

mod baseline;
mod chance;
mod company;
mod conditions;
mod investigate;
mod leaks;
mod reruns;
#[cfg(test)]
mod tests;
mod timing;

use crate::conditions::Menu;
use crate::hunt::AnyStage;
use crate::model::{Family, StageId};

/// The stages that `menu` calls for.
pub(crate) fn all(menu: &Menu) -> Vec<Box<dyn AnyStage>> {
    let conditions = menu.in_use().count();
    let stages: [(Box<dyn AnyStage>, bool); 9] = [
        (Box::new(baseline::Baseline), true),
        (Box::new(conditions::EachCondition::default()), conditions > 0),
        (Box::new(conditions::Contention), menu.in_use().any(conditions::is_contention)),
        (Box::new(conditions::Pairs::default()), conditions > 1),
        (Box::new(company::Company), menu.has(Family::Company) || menu.has(Family::Machine)),
        (Box::new(company::Twins), menu.has(Family::Company)),
        (Box::new(leaks::Leaks), menu.has(Family::Leaks)),
        (Box::new(reruns::Reruns::default()), menu.has(Family::Reruns)),
        (Box::new(timing::Timing::default()), menu.has(Family::Timing)),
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
