//! The two kinds of place at which a task is paused. All else is the same for both.

use super::company::{self, Overlap};
use super::rank::{self, ScoredRun};
use super::test_run::TestRun;
use crate::conditions::ruled_out;
use crate::hunt::{Knowledge, Pass, TestId};
use crate::model::{Outcome, Pause, Recording, StageId};

/// What a recorded run stops at, beyond system calls.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recorded {
    Nothing,
    ClockReads,
    Accesses,
}

pub(crate) trait Sites: Default + 'static {
    const ID: StageId;
    /// What `not tried` calls it.
    const WHAT: &'static str;
    /// As in [`Stage`](crate::hunt::Stage).
    const SHARE: u32;
    const RUNS: u32;
    const RECORDED: Recorded;

    /// Says why the test cannot be paused, where that is known before any run.
    fn excuse(_known: &mut Knowledge, _test: TestId) {}

    fn is_worth_recording(&self, known: &Knowledge, test: TestId, pass: Pass) -> bool;

    /// Takes from a hunted test's recorded run what is not a site.
    fn take_note(&mut self, known: &mut Knowledge, test: TestId, ran: &Outcome);

    /// The pauses within one test, the best first.
    fn within(run: &TestRun, has_failed: bool) -> Vec<ScoredRun>;

    /// The pauses that bring tests together. `runs` are those of one binary in libtest's order, with
    /// `None` for one that cannot take part.
    fn between(runs: &[Option<TestRun>]) -> Vec<Overlap>;

    /// More pauses, from a recorded `run` with `pause`. `usual` is one without it.
    fn opened_by(_pause: &Pause, _run: &TestRun, _usual: &Recording) -> Vec<ScoredRun> {
        Vec::new()
    }
}

/// System calls and clock reads.
#[derive(Default)]
pub(crate) struct Calls;

impl Sites for Calls {
    const ID: StageId = StageId::Timing;
    const WHAT: &'static str = "pauses";
    const SHARE: u32 = 6;
    const RUNS: u32 = 10;
    const RECORDED: Recorded = Recorded::ClockReads;

    fn is_worth_recording(&self, _: &Knowledge, _: TestId, _: Pass) -> bool {
        true
    }

    /// The other stages wait for this.
    fn take_note(&mut self, known: &mut Knowledge, test: TestId, ran: &Outcome) {
        let state = &mut known.tests[test];
        if let Some(trace) = ran.trace.as_ref().filter(|_| ran.passed()) {
            state.ruled_out.get_or_insert_with(|| ruled_out(&known.chosen, &trace.recording.uses));
            state.uses.get_or_insert_with(|| trace.recording.uses.clone());
            state.has_threads = Some(trace.recording.has_threads());
        }
        state.ruled_out.get_or_insert_default();
    }

    fn within(run: &TestRun, _: bool) -> Vec<ScoredRun> {
        rank::scored_runs(run)
    }

    fn between(runs: &[Option<TestRun>]) -> Vec<Overlap> {
        company::overlaps(runs)
    }
}
