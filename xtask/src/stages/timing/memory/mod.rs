//! Races between threads with no system call in their window. The sites are the test program's own
//! calls into atomics, locks, channels and the like.

mod rank;
mod shape;
#[cfg(test)]
mod tests;
mod windows;

pub(super) use shape::Shape;
pub(super) use windows::counts;

use super::company::{self, Overlap};
use super::rank::ScoredRun;
use super::sites::{Recorded, Sites};
use super::test_run::TestRun;
use crate::hunt::{Knowledge, Pass, TestId};
use crate::model::{NotTried, Outcome, Pause, Recording, StageId, Survey, TargetKind};
use std::collections::HashMap;
use std::time::Duration;

/// A test with no threads can only race with its siblings. In the plan it is recorded for that if it
/// takes less processor time than this, as one that starts no program does.
const CHEAP: Duration = Duration::from_millis(12);

const COMMAND: &str = "a command's own threads are not held; hunt its tests through cargo";

#[derive(Default)]
pub(crate) struct Accesses {
    /// By binary.
    surveys: HashMap<usize, Survey>,
}

impl Sites for Accesses {
    const ID: StageId = StageId::Memory;
    const WHAT: &'static str = "pauses in memory";
    const SHARE: u32 = 5;
    const RUNS: u32 = 3;
    const RECORDED: Recorded = Recorded::Accesses;

    /// Whatever keeps a test from being traced holds here too. One that fails by chance may only
    /// have been unlucky.
    fn excuse(known: &mut Knowledge, test: TestId) {
        let reason = |entries: &[NotTried]| {
            let entry = entries.iter().find(|entry| entry.stage == Some(StageId::Timing));
            entry.map(|entry| entry.reason.clone())
        };
        if let Some(reason) = reason(&known.head.not_tried) {
            return known.skip_for_all(Self::WHAT, Some(Self::ID), &reason);
        }
        let state = &mut known.tests[test];
        if let Some(reason) = reason(&state.not_tried).filter(|_| state.by_chance.is_none()) {
            state.skip(Self::WHAT, Some(Self::ID), &reason);
        }
    }

    fn is_worth_recording(&self, known: &Knowledge, test: TestId, pass: Pass) -> bool {
        let (state, target) = (&known.tests[test], &known.binary(test).target);
        let survey = self.surveys.get(&state.index.0);
        let is_cheap = state.usual.is_some_and(|usual| usual.cpu < CHEAP);
        let may_share = match pass {
            Pass::Plan => is_cheap && survey.is_none_or(|it| it.has_shared_state),
            // Its dependencies have statics too, such as the global logger.
            Pass::Thorough => true,
            Pass::Again(_) => false,
        };
        let has_siblings = target.runs_several_tests() && target.tests.len() > 1;
        let has_points = survey.is_none_or(|it| it.points > 0 || it.hidden.is_some());
        has_points
            && !known.is_excused(test, Self::ID)
            && (state.has_threads != Some(false) || has_siblings && may_share)
    }

    fn take_note(&mut self, known: &mut Knowledge, test: TestId, ran: &Outcome) {
        let Some(trace) = &ran.trace else { return };
        let Some(survey) = &trace.survey else { return };
        self.surveys.insert(known.tests[test].index.0, survey.clone());
        let Some(reason) = survey.hidden.as_ref().filter(|_| trace.recording.has_threads()) else {
            return;
        };
        let is_command = known.binary(test).target.kind == TargetKind::Command;
        match survey.points {
            0 => {
                let reason = if is_command { COMMAND } else { reason };
                known.tests[test].skip(Self::WHAT, Some(Self::ID), reason);
            }
            _ => known.tests[test].skip("most pauses in memory", None, reason),
        }
    }

    fn within(run: &TestRun, has_failed: bool) -> Vec<ScoredRun> {
        rank::scored_runs(run, has_failed)
    }

    fn between(runs: &[Option<TestRun>]) -> Vec<Overlap> {
        company::overlaps_in_memory(runs)
    }

    fn opened_by(pause: &Pause, run: &TestRun, usual: &Recording) -> Vec<ScoredRun> {
        rank::opened_by(pause, run, usual)
    }
}
