//! Decides what runs next.
//!
//! Breadth comes first: every test has one [`Pass`] before any has the next. Within a pass there
//! is one rule, fair queueing. Each stage has a queue of runs and a queue of leads, and the next
//! work comes from the queue that has had least time for its share.

mod estimate;
mod joint;
mod lane;
mod pass;
mod running;
mod runs;

pub(super) use joint::Repeat;

use super::{AnyStage, Event, Health, Hunt, Pass, TestId, Tier};
use crate::exec::Stop;
use crate::model::{Ending, Report, StageId};
use anyhow::Result;

/// Hunts until the work or the budget runs out, or the user interrupts, and saves the report.
pub(crate) fn run(hunt: &mut Hunt, stages: &mut [Box<dyn AnyStage>]) -> Result<Report> {
    hunt.standing.tests = hunt.known.hunted().count();
    hunt.save(Ending::Running)?;
    let ended = passes(hunt, stages);
    for test in 0..hunt.known.tests.len() {
        hunt.known.record_chance(test);
    }
    let ended = match ended {
        Ok(()) | Err(Stop::BudgetSpent) => hunt.find_test_lines().and(ended),
        stopped => stopped,
    };
    let report = hunt.save(match ended {
        Ok(()) if hunt.known.has_matched_log(|_| true) => Ending::LogMatched,
        Ok(()) => Ending::PlanDone,
        Err(Stop::BudgetSpent) => Ending::BudgetSpent,
        Err(Stop::Interrupted | Stop::Error(_)) => Ending::Interrupted,
    });
    if let Err(Stop::Error(error)) = ended { Err(error) } else { report }
}

fn passes(hunt: &mut Hunt, stages: &mut [Box<dyn AnyStage>]) -> Result<(), Stop> {
    let all: Vec<TestId> = hunt.known.hunted().collect();
    let with = |hunt: &Hunt, keep: &dyn Fn(&super::test::TestState) -> bool| -> Vec<TestId> {
        let ready = all.iter().copied().filter(|&test| !hunt.awaits_build(test));
        ready.filter(|&test| keep(&hunt.known.tests[test])).collect()
    };
    let ids: Vec<StageId> = stages.iter().map(|stage| stage.traits().id).collect();
    // A log's doctests are few, and as urgent as its other tests.
    while hunt.known.head.log.is_some() && !hunt.build_some(&all, &ids)?.is_empty() {}
    for tier in Tier::ALL {
        let in_tier = |hunt: &Hunt| with(hunt, &|test| test.tier == Some(tier));
        pass::run(hunt, stages, &in_tier(hunt), Pass::Plan)?;
        let mut tests = all.clone();
        tests.retain(|&test| hunt.known.tests[test].tier == Some(tier));
        while let doctests @ [_, ..] = &hunt.build_some(&tests, &ids)?[..] {
            pass::run(hunt, stages, doctests, Pass::Plan)?;
        }
        // What was added or edited is worth more than the first look at all that was not.
        if tier == Tier::Required && tests.len() < all.len() {
            pass::run(hunt, stages, &in_tier(hunt), Pass::Thorough)?;
        }
    }
    // Tests that were too slow for their share of the budget get what the others have left.
    if hunt.time_left().is_some() {
        hunt.known.is_patient = true;
        let overdue = with(hunt, &|test| test.health == Health::Overdue);
        pass::run(hunt, stages, &overdue, Pass::Plan)?;
    }
    if hunt.known.has_explained_log() {
        return Ok(());
    }
    hunt.reporter.event(Event::PlanDone);
    let all = with(hunt, &|_| true);
    pass::run(hunt, stages, &all, Pass::Thorough)?;
    if hunt.time_left().is_none() {
        return Ok(());
    }
    for round in 1.. {
        if hunt.known.has_matched_log(|_| true) {
            break;
        }
        let before = hunt.standing.runs;
        pass::run(hunt, stages, &all, Pass::Again(round))?;
        if hunt.standing.runs == before {
            break;
        }
    }
    Ok(())
}
