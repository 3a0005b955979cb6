//! Putting reports together, with nothing claimed that only some of them tried.

use crate::model::{ConditionUse, Ending, NotTried, Report, Stage};
use std::collections::BTreeSet;

/// `parts` is not empty. The result does not depend on the order of shards.
pub(super) fn join(mut parts: Vec<Report>, gaps: Vec<NotTried>) -> Report {
    parts.sort_by_key(|part| part.shard.map(|shard| shard.index));
    let conditions = conditions(&parts);
    let plan: BTreeSet<Stage> = parts.iter().flat_map(|part| part.plan.clone()).collect();
    for part in &mut parts {
        hand_omissions_to_tests(part, &conditions);
    }

    let mut parts = parts.into_iter();
    let mut whole = parts.next().expect("the command line takes at least one report");
    for part in parts {
        // Shards run side by side, so the hunt took as long as the slowest.
        whole.seconds = whole.seconds.max(part.seconds);
        whole.ending = std::cmp::min_by_key(whole.ending, part.ending, progress);
        whole.whole_suite &= part.whole_suite;
        whole.tests.extend(part.tests);
        for omission in part.not_tried {
            if !whole.not_tried.contains(&omission) {
                whole.not_tried.push(omission);
            }
        }
    }
    if !gaps.is_empty() {
        (whole.ending, whole.whole_suite) = (Ending::Interrupted, false);
    }
    whole.not_tried.extend(gaps);
    whole.tests.sort_by_cached_key(|test| {
        (test.package.clone(), test.target_kind, test.target.clone(), test.name.clone())
    });
    Report { shard: None, conditions, plan: plan.into_iter().collect(), ..whole }
}

fn progress(ending: &Ending) -> u8 {
    match ending {
        Ending::Running | Ending::Interrupted => 0,
        Ending::BudgetSpent => 1,
        Ending::PlanDone => 2,
    }
}

/// Every condition, as tried if any machine tried it.
fn conditions(parts: &[Report]) -> Vec<ConditionUse> {
    let mut all = Vec::<ConditionUse>::new();
    for condition in parts.iter().flat_map(|part| &part.conditions) {
        match all.iter_mut().find(|known| known.name == condition.name) {
            Some(known) if condition.not_tried.is_none() => known.not_tried = None,
            Some(_) => {}
            None => all.push(condition.clone()),
        }
    }
    all
}

/// A condition that this shard's machine lacked and another had is now a fact about its tests.
fn hand_omissions_to_tests(part: &mut Report, all: &[ConditionUse]) {
    for condition in all.iter().filter(|condition| condition.not_tried.is_none()) {
        let reason = match part.conditions.iter().find(|own| own.name == condition.name) {
            Some(own) => own.not_tried.clone(),
            None => Some("its shard did not have this condition".to_owned()),
        };
        let Some(reason) = reason else { continue };
        let omission = NotTried { what: condition.name.clone(), stage: None, reason };
        part.tests.iter_mut().for_each(|test| test.not_tried.push(omission.clone()));
    }
}
