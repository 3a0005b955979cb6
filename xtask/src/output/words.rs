//! What a hunt covered and what it left out, in sentences that every form shares.

use crate::conditions::LEFT_OUT;
use crate::model::{
    Coverage, Ending, Protection, Report, Shortfall, StageId, Test, Verdict, count,
};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A sentence names this many things, and counts the rest.
const MOST_NAMED: usize = 6;

/// What the verdicts rest on: a label and a sentence each.
pub(super) fn grounds(report: &Report) -> Vec<(&'static str, String)> {
    let all = [
        ("steady means", steady_means(report)),
        ("ruled out", ruled_out(report)),
        ("protection", report.protection.map(|it| protection(it).to_owned())),
    ];
    all.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

/// Only what the steady tests really went through.
fn steady_means(report: &Report) -> Option<String> {
    let steady: Vec<_> = report.tests.iter().filter(|it| it.verdict == Verdict::Steady).collect();
    let in_use = report.conditions.iter().filter(|condition| condition.not_tried.is_none());
    let in_use: BTreeSet<_> = in_use.map(|condition| &condition.name).collect();
    let met_fewer = |test: &&Test| {
        !test.ruled_out.is_empty()
            || !test.findings.is_empty()
            || test.not_tried.iter().any(|entry| in_use.contains(&entry.what))
    };
    let up_to = if steady.iter().any(met_fewer) { "up to " } else { "" };
    let claim = |&stage: &StageId| {
        let words = match stage {
            StageId::Baseline if steady.iter().all(|it| it.needs.is_empty()) => {
                "passed alone".into()
            }
            StageId::Baseline => "passed".into(),
            StageId::Conditions => format!("under {up_to}{}", count(in_use.len(), "condition")),
            StageId::Company => "in company".into(),
            StageId::Leaks => "with no leak".into(),
            StageId::Reruns => "when rerun".into(),
            StageId::Clock => "at other dates and times".into(),
            StageId::Random => "with other random values".into(),
            StageId::Timing => "when paused at system calls".into(),
            StageId::Memory => "when paused at atomics, locks and channels".into(),
            StageId::Pairs => "under pairs of conditions".into(),
        };
        match steady.iter().filter(|test| report.has_tried(test, stage)).count() {
            0 => None,
            tests if tests == steady.len() => Some(words),
            tests => Some(format!("{words} ({tests} of {})", steady.len())),
        }
    };
    let claims: Vec<String> = claimed_stages(report).iter().filter_map(claim).collect();
    (!claims.is_empty()).then(|| claims.join(", "))
}

/// The plan, less a stage whose family was left out. Under `--without company` that stage still
/// runs for the `machine` family's sake, and tries no order.
pub(super) fn claimed_stages(report: &Report) -> Vec<StageId> {
    let is_left_out = |stage: &StageId| {
        report.not_tried.iter().any(|it| it.what == stage.to_string() && it.reason == LEFT_OUT)
    };
    report.plan.iter().copied().filter(|stage| !is_left_out(stage)).collect()
}

fn ruled_out(report: &Report) -> Option<String> {
    let mut tests_by_name = BTreeMap::<&str, usize>::new();
    for name in report.tests.iter().flat_map(|test| &test.ruled_out) {
        *tests_by_name.entry(name).or_default() += 1;
    }
    let mut names: Vec<_> = tests_by_name.into_iter().collect();
    names.sort_by_key(|&(_, tests)| Reverse(tests));
    let names = names.iter().map(|(name, tests)| format!("{name} for {}", count(*tests, "test")));
    let names = some_of(names.collect());
    (!names.is_empty()).then(|| format!("{names}: a recorded run shows that they cannot matter"))
}

fn protection(protection: Protection) -> &'static str {
    match protection {
        Protection::Overlay => "an overlay over the checkout and the home directory",
        Protection::Landlock | Protection::LandlockWithBuilds => {
            "Landlock, against writes to the checkout and the home directory"
        }
        Protection::None => "none, since this machine has neither user namespaces nor Landlock",
    }
}

/// What was not tried, and why: one entry for each reason, the widest first.
pub(super) fn omissions(report: &Report) -> Vec<(String, &str)> {
    let mut by_reason = BTreeMap::<&str, Vec<String>>::new();
    for condition in &report.conditions {
        let Some(reason) = &condition.not_tried else { continue };
        let mut family = report.conditions.iter().filter(|it| it.family == condition.family);
        let is_whole = family.all(|other| other.not_tried.as_deref() == Some(LEFT_OUT));
        let what = if is_whole { condition.family.to_string() } else { condition.name.clone() };
        by_reason.entry(reason).or_default().push(what);
    }
    for entry in &report.not_tried {
        by_reason.entry(&entry.reason).or_default().push(entry.what.clone());
    }
    let for_all = by_reason.into_iter().map(|(reason, mut whats)| {
        whats.dedup();
        (whats.join(", "), reason)
    });

    let mut of_tests = BTreeMap::<&str, (BTreeSet<&str>, BTreeSet<usize>)>::new();
    for (index, test) in report.tests.iter().enumerate() {
        for entry in &test.not_tried {
            let (whats, tests) = of_tests.entry(&entry.reason).or_default();
            whats.insert(&entry.what);
            tests.insert(index);
        }
    }
    let mut of_tests: Vec<_> = of_tests.into_iter().collect();
    of_tests.sort_by_key(|(_, (_, tests))| Reverse(tests.len()));
    let for_some = of_tests.into_iter().filter_map(|(reason, (whats, tests))| {
        let whats = some_of(whats.into_iter().map(str::to_owned).collect());
        Some((
            format!("{whats} for {}", such_as(&report.tests[*tests.first()?], tests.len())),
            reason,
        ))
    });
    for_all.chain(for_some).collect()
}

/// The test's name, or the number of tests with it as an example.
pub(super) fn such_as(first: &Test, tests: usize) -> String {
    if tests == 1 { first.to_string() } else { format!("{tests} tests, such as {first}") }
}

fn some_of(mut names: Vec<String>) -> String {
    let more = names.split_off(names.len().min(MOST_NAMED)).len();
    names.extend((more > 0).then(|| format!("and {more} more")));
    names.join(", ")
}

/// How far the hunt got and what to do about it, unless it took every test through the plan.
/// `status` is the exit status.
pub(super) fn coverage(report: &Report, status: u8) -> Vec<String> {
    // Such a hunt is judged by the log's failures, and ends once it has their causes.
    if report.log.is_some() {
        return Vec::new();
    }
    let Coverage { required, required_done, optional, optional_done } = report.coverage();
    let covered = match (required, optional) {
        (0, 0) if !report.tests.is_empty() => "every test skips itself".to_owned(),
        (0, 0) => "no test was hunted: the change affects none, or this shard has none".to_owned(),
        (_, 0) => format!("{required_done} of {} went through the plan", count(required, "test")),
        _ => format!(
            "{required_done} of {} went through the plan, and {optional_done} of {}",
            count(required, "added or edited test"),
            count(optional, "other affected test"),
        ),
    };
    let Some(shortfall) = report.shortfall() else {
        return Vec::from_iter((required == 0 || optional_done < optional).then_some(covered));
    };
    let was_stopped = matches!(report.ending, Ending::Running | Ending::Interrupted);
    let is_out_of_budget = report.ending == Ending::BudgetSpent;
    let mut remedies = Vec::new();
    let finding = match shortfall {
        Shortfall::NothingProvoked => {
            remedies.push("choose families that can be tried here".to_owned());
            "the tests passed as things are, but nothing could be tried on them".to_owned()
        }
        Shortfall::NothingPassed => format!("no test was seen to pass; {covered}"),
        Shortfall::Unfinished | Shortfall::Stopped if was_stopped => {
            format!("the hunt was stopped before its end; {covered}")
        }
        Shortfall::Unfinished | Shortfall::Stopped => covered,
    };
    if required_done < required && (is_out_of_budget || was_stopped) {
        let each = if report.shard.is_some() { "this shard" } else { "the whole plan" };
        remedies.extend(match report.seconds_needed {
            Some(seconds) => Some(format!("{each} needs about `--budget {}`", budget(seconds))),
            None => is_out_of_budget.then(|| format!("{each} needs a larger `--budget`")),
        });
    }
    if was_stopped || (is_out_of_budget && required_done < required) {
        remedies.push("`--resume` goes on from here".to_owned());
    }
    if status == 2 && shortfall != Shortfall::NothingPassed {
        remedies.push("`--partial` accepts a partial hunt that ends by itself".to_owned());
    }
    // Something to fix is the reason that no test passed, and has been said.
    if status == 1 && required_done == required && !was_stopped {
        return Vec::new();
    }
    [finding].into_iter().chain((!remedies.is_empty()).then(|| remedies.join("; "))).collect()
}

/// Rounded up to a figure that one would type.
fn budget(seconds: f64) -> String {
    const MINUTE: f64 = 60.0;
    let step = match seconds / MINUTE {
        ..1.5 => 5.0,
        ..30.0 => MINUTE,
        ..180.0 => 10.0 * MINUTE,
        _ => 60.0 * MINUTE,
    };
    let rounded = Duration::try_from_secs_f64((seconds / step).ceil().max(1.0) * step);
    humantime::format_duration(rounded.unwrap_or_default()).to_string().replace(' ', "")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::NotTried;
    use crate::model::sample::{excuse, report, test};

    fn two_steady() -> Report {
        report([test("a", Verdict::Steady), test("b", Verdict::Steady)])
    }

    #[test]
    fn steady_claims_only_what_was_done() {
        let mut report = two_steady();
        let means = |report: &Report| steady_means(report).unwrap();
        assert!(means(&report).starts_with("passed alone, under 3 conditions, in company, "));
        assert!(means(&report).contains("when paused at system calls, "));

        report.tests[0].not_tried.push(excuse(StageId::Timing));
        assert!(means(&report).contains("when paused at system calls (1 of 2)"));
        report.tests[1].tried.remove(&StageId::Timing);
        assert!(!means(&report).contains("paused"));

        let (what, reason) = ("company".to_owned(), LEFT_OUT.to_owned());
        report.not_tried.push(NotTried { what, stage: None, reason });
        report.tests[0].ruled_out.push("locale".into());
        assert!(means(&report).starts_with("passed alone, under up to 3 conditions, with no leak"));
        assert!(ruled_out(&report).unwrap().starts_with("locale for 1 test: "));
    }

    #[test]
    fn an_unfinished_hunt_says_what_it_needs() {
        assert_eq!(coverage(&two_steady(), 0), [""; 0]);
        let mut report = report([test("a", Verdict::Steady), test("b", Verdict::Incomplete)]);
        (report.ending, report.seconds_needed) = (Ending::BudgetSpent, Some(400.0));
        let said = coverage(&report, 2).join("\n");
        for part in ["1 of 2 tests went through", "`--budget 7m`", "`--resume`", "`--partial`"] {
            assert!(said.contains(part), "{said}");
        }
        report.tests[1].optional = true;
        let said = coverage(&report, 0).join("\n");
        assert!(said.starts_with("1 of 1 added or edited test") && !said.contains('`'), "{said}");
    }

    #[test]
    fn a_suggested_budget_can_be_typed_and_is_enough() {
        for seconds in [0.2, 61.0, 89.0, 400.0, 5000.0, 100_000.0] {
            let typed = crate::config::duration(&budget(seconds)).unwrap().as_secs_f64();
            assert!((seconds..=seconds * 1.5 + 5.0).contains(&typed), "{seconds}: {typed}");
        }
    }
}
