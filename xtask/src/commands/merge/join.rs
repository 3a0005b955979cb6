//! Putting reports together, with nothing claimed that only some of them tried.

use crate::model::{ConditionUse, Ending, NotTried, Report, StageId};
use std::collections::BTreeSet;

/// `parts` is not empty. The result does not depend on the order of shards.
pub(super) fn join(mut parts: Vec<Report>, gaps: Vec<NotTried>) -> Report {
    parts.sort_by_key(|part| part.shard.map(|shard| shard.index));
    let conditions = conditions(&parts);
    let plan: BTreeSet<StageId> = parts.iter().flat_map(|part| part.plan.clone()).collect();
    let everywhere = |entry: &&NotTried| parts.iter().all(|part| part.not_tried.contains(entry));
    let common: Vec<_> = parts[0].not_tried.iter().filter(everywhere).cloned().collect();
    for part in &mut parts {
        hand_omissions_to_tests(part, &conditions);
        hand_stages_to_tests(part, &plan, &common);
    }

    let mut parts = parts.into_iter();
    let mut whole = parts.next().expect("the command line takes at least one report");
    for part in parts {
        // Shards run side by side, so the hunt took as long as the slowest.
        whole.seconds = whole.seconds.max(part.seconds);
        whole.seconds_needed =
            whole.seconds_needed.into_iter().chain(part.seconds_needed).reduce(f64::max);
        // The weakest, and none at all if one report does not say.
        whole.protection = whole.protection.zip(part.protection).map(|(a, b)| a.max(b));
        whole.selection = whole.selection.filter(|own| Some(own) == part.selection.as_ref());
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
        Ending::PlanDone | Ending::LogMatched => 2,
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

/// Likewise a stage that this shard left out: it must not excuse the tests of the others.
fn hand_stages_to_tests(part: &mut Report, plan: &BTreeSet<StageId>, common: &[NotTried]) {
    let is_own = |entry: &mut NotTried| entry.stage.is_some() && !common.contains(entry);
    let mut omissions: Vec<_> = part.not_tried.extract_if(.., is_own).collect();
    for &stage in plan.iter().filter(|stage| !part.plan.contains(stage)) {
        let reason = "it was not in its shard's plan".to_owned();
        omissions.push(NotTried { what: stage.to_string(), stage: Some(stage), reason });
    }
    part.tests.iter_mut().for_each(|test| test.not_tried.extend(omissions.clone()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{excuse, report, test};
    use crate::model::{Protection, Verdict};

    #[test]
    fn the_whole_needs_the_most_time_and_claims_the_least_protection() {
        let part = |seconds_needed, protection| Report { seconds_needed, protection, ..report([]) };
        let mut parts = vec![
            part(None, Some(Protection::Overlay)),
            part(Some(90.0), Some(Protection::Landlock)),
            part(Some(70.0), Some(Protection::Overlay)),
        ];
        let whole = join(parts.clone(), Vec::new());
        assert_eq!(whole.seconds_needed, Some(90.0));
        assert_eq!(whole.protection, Some(Protection::Landlock));
        parts.push(part(None, None));
        assert_eq!(join(parts, Vec::new()).protection, None);
    }

    #[test]
    fn a_stage_that_one_shard_left_out_is_untried_for_its_tests_alone() {
        let mut lacking = report([test("a", Verdict::Steady)]);
        lacking.not_tried.push(excuse(StageId::Timing));
        lacking.plan.retain(|&stage| stage != StageId::Leaks);
        let whole = join(vec![lacking, report([test("b", Verdict::Steady)])], Vec::new());
        for stage in [StageId::Timing, StageId::Leaks] {
            assert_eq!([0, 1].map(|at| whole.excuses(&whole.tests[at], stage)), [true, false]);
        }
    }
}
