//! Applying one finding again.

use super::companions;
use crate::exec::Stop;
use crate::hunt::{self, Hunt, TestId, Tier};
use crate::model::{
    Counts, Finding, Kind, Outcome, Provocation, StageId, Status, Test, Trial, count,
};
use crate::output::terminal::{self, inert};
use crate::stages;
use anyhow::{Result, anyhow, bail};
use std::time::Duration;

fn say(text: &str) {
    terminal::print(&format!("  {text}\n"));
}

/// Whether the test failed again.
pub(super) fn replay(
    hunt: &mut Hunt,
    id: TestId,
    test: &Test,
    finding: &Finding,
    runs: u64,
) -> Result<bool, Stop> {
    terminal::print(&format!("{}: {}\n", terminal::name(test), inert(&finding.trigger)));
    check_conditions(hunt, finding)?;
    let recipe = &finding.recipe;
    let is_gone = |other: &&String| hunt.known.named(id, other).is_none();
    if let Some(gone) = recipe.with.iter().filter_map(Provocation::companion).find(is_gone) {
        say(&format!("the other test, `{}`, is gone; hunting this one again", inert(gone)));
        return hunt_again(hunt, id, finding);
    }

    let control = run_control(hunt, id, test, finding)?;
    let state = &hunt.known.tests[id];
    let mut trial =
        Trial::new(state.index, recipe.with.clone(), Duration::from_millis(recipe.limit_ms));
    trial.protection = state.protection;
    if hunt.known.is_unprotected(id)
        && hunt.known.chosen.among(&recipe.with).any(|it| it.can_do_harm())
    {
        let reason = "it passes only with its writes unprotected, and the condition can do harm";
        return Err(anyhow!("nothing was tested: {reason}").into());
    }
    // A fix may have made the test slower than the limit that it had then.
    if control.passed() && control.took * 4 > trial.limit {
        trial.limit += control.took * 10;
    }
    let (mut counts, mut sample) = (Counts::default(), None);
    while counts.runs < runs {
        let outcome = hunt.run_alone(&trial)?;
        let reached = outcome.trace.as_ref().is_none_or(|trace| trace.reached.iter().all(|&r| r));
        if outcome.passed() && !reached && counts.failed == 0 {
            say("the place of the pause is not reached any more; hunting this test again");
            return hunt_again(hunt, id, finding);
        }
        let is_narrow = recipe.with.iter().filter_map(Provocation::fault).any(|it| it.at.is_some());
        if outcome.passed() && is_narrow && outcome.altered().is_empty() && counts.failed == 0 {
            say("the call is not made in that place any more; hunting this test again");
            return hunt_again(hunt, id, finding);
        }
        if let Some(reason) = why_untested(&outcome, finding) {
            return Err(anyhow!("nothing was tested: {reason}").into());
        }
        counts.add(outcome.failed());
        sample = sample.or(outcome.failure().cloned());
    }
    if sample.is_none() && finding.has_seed() {
        say("it passes with this seed, but an edit can change what a seed does; trying others");
        return hunt_again(hunt, id, finding);
    }
    match &sample {
        Some(failure) => {
            say(&format!("failed again, in {counts} runs"));
            terminal::failure(failure);
        }
        None => say(&format!("passed, in all of {}", count(runs as usize, "run"))),
    }
    Ok(sample.is_some())
}

/// Runs the test without the trigger, as things are now. That settles its protection, which this
/// machine may not have as the hunt's had, and tells which files it rewrites anyway.
fn run_control(
    hunt: &mut Hunt,
    id: TestId,
    test: &Test,
    finding: &Finding,
) -> Result<Outcome, Stop> {
    let index = hunt.known.tests[id].index;
    let without = finding.recipe.without.clone();
    let mut trial =
        Trial { keeps_builds: true, ..Trial::new(index, without, hunt.known.timeout()) };
    // A report may come from anywhere, so it alone never takes protection away.
    let mut ladder = hunt.known.protections.clone().into_iter().peekable();
    hunt.known.tests[id].needs = test.needs.clone();
    loop {
        trial.protection = ladder.next();
        let control = hunt.run_alone(&trial)?;
        let needs_less = control.refused || control.failed() && test.protection > trial.protection;
        if !needs_less || ladder.peek().is_none() {
            hunt.known.tests[id].protection = trial.protection;
            return Ok(control);
        }
    }
}

fn why_untested<'a>(outcome: &'a Outcome, finding: &Finding) -> Option<&'a str> {
    match &outcome.status {
        _ if outcome.trace_error().is_some() => outcome.trace_error(),
        Status::Skipped => Some("the test skips itself"),
        Status::Unknown if outcome.refused => Some("a write of the test's was refused"),
        Status::Unknown if finding.kind == Kind::Leak => Some("the test fails, leak or no leak"),
        Status::Unknown => Some("its binary did not run it as asked"),
        Status::Passed | Status::Failed(_) => None,
    }
}

fn check_conditions(hunt: &Hunt, finding: &Finding) -> Result<()> {
    let uses = &hunt.known.head.conditions;
    for provocation in &finding.recipe.with {
        let Provocation::Condition(name) = provocation else { continue };
        match uses.iter().find(|known| known.name == *name).map(|known| &known.not_tried) {
            Some(None) => {}
            Some(Some(reason)) => bail!("this machine cannot provide `{name}`: {reason}"),
            None => bail!(
                "the condition `{}` is neither built in nor in .config/steadfast.toml; add it there",
                inert(name)
            ),
        }
    }
    Ok(())
}

/// The finding cannot be applied, so the stage that found it looks afresh.
fn hunt_again(hunt: &mut Hunt, id: TestId, finding: &Finding) -> Result<bool, Stop> {
    let stage = match finding.pause() {
        Some(pause) if pause.is_in_memory() => StageId::Memory,
        Some(_) => StageId::Timing,
        None if finding.has_seed() => StageId::Random,
        None if finding.kind == Kind::Environment => StageId::Conditions,
        None => StageId::Company,
    };
    let mut stages = stages::all(&hunt.known.chosen);
    stages.retain(|it| [StageId::Baseline, stage].contains(&it.traits().id));
    hunt.known.head.plan = stages::plan(&stages);
    let others: Vec<_> = companions(finding).filter_map(|it| hunt.known.named(id, it)).collect();
    for (test, state) in hunt.known.tests.iter_mut().enumerate() {
        state.tier = (test == id || others.contains(&test)).then_some(Tier::Required);
    }
    hunt.known.tests[id].needs.clear();
    hunt.known.tests[id].protection = None;
    let (report, stored_id) = (hunt::run(hunt, &mut stages)?, hunt.known.stored_id(id, ""));
    let Some(test) = report.tests.iter().find(|test| test.id == stored_id) else {
        return Ok(false);
    };
    test.findings.iter().for_each(|found| terminal::finding(test, found));
    if !test.needs_fixing() && !report.has_tried(test, stage) {
        let reasons = test.not_tried.iter().chain(&report.not_tried);
        let reason = reasons.map(|entry| entry.reason.as_str()).next().unwrap_or("interrupted");
        return Err(anyhow!("the new hunt did not finish: {reason}").into());
    }
    if !test.needs_fixing() {
        say(&format!(
            "passed: the new hunt found no error, in {}",
            count(test.runs as usize, "run")
        ));
    }
    Ok(test.needs_fixing())
}
