//! Which tests are searched in virtual time, in which waits are skipped.
//!
//! A failure there is only a hint. Whoever gets one repeats the run in real time, and forgets the
//! failure unless it comes again.

use super::{Cost, Knowledge, TestId};
use crate::model::{Outcome, Provocation, Trial};
use std::time::Duration;

/// A shorter sleep costs less than the stops at every wait and clock read would.
const LEAST_SLEEP: Duration = Duration::from_millis(100);

/// A run that is less than this many times its processor time may only be waiting for a busy machine.
const TIMES_ITS_WORK: u32 = 8;

/// What virtual time does for a test.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Skipping {
    #[default]
    Untried,
    /// A run costs this much.
    Helps(Cost),
    /// The test fails in it, or its waits cannot be skipped.
    Useless,
}

impl Knowledge {
    /// What to add to a search run of `tests` in one process, if they mostly sleep.
    pub(crate) fn virtual_time(&self, tests: &[TestId]) -> Option<Provocation> {
        let states = || tests.iter().map(|&test| &self.tests[test]);
        let usual: Cost = states().filter_map(|state| state.usual).sum();
        let mostly_sleep = usual.took > LEAST_SLEEP + usual.cpu * TIMES_ITS_WORK;
        let is_of_use = !states().any(|state| matches!(state.skipping, Skipping::Useless));
        (mostly_sleep && is_of_use).then_some(Provocation::VirtualTime)
    }

    /// For how long such a search run is likely to take up one job.
    pub(crate) fn search_cost(&self, tests: &[TestId]) -> Duration {
        let is_virtual = self.virtual_time(tests).is_some();
        tests.iter().filter_map(|&test| self.usual(test, is_virtual)).sum::<Cost>().job_time()
    }

    /// What a passing run of the test alone takes, as far as is known.
    pub(super) fn usual(&self, test: TestId, is_virtual: bool) -> Option<Cost> {
        match self.tests[test].skipping {
            Skipping::Helps(cost) if is_virtual => Some(cost),
            _ => self.tests[test].usual,
        }
    }

    /// Learns from a recorded run to which nothing was done that should make it fail.
    pub(super) fn observe_clocks(&mut self, trial: &Trial, ran: &mut Outcome) {
        ran.in_virtual_time = trial.has(&Provocation::VirtualTime);
        let subject = self.id(trial.subject);
        let state = &mut self.tests[subject];
        let only_watches = |it: &Provocation| {
            matches!(it, Provocation::Traced | Provocation::VirtualTime) || state.needs.contains(it)
        };
        if !trial.record || !trial.provocations.iter().all(only_watches) {
            return;
        }
        if let Some(trace) = ran.trace.as_ref().filter(|_| ran.passed()) {
            state.clock_use = trace.recording.clock.or(state.clock_use);
        }
        if ran.in_virtual_time && matches!(state.skipping, Skipping::Untried) {
            let helps = ran.passed() && ran.took < Cost::in_real_time(ran).took * 3 / 4;
            state.skipping = if helps { Skipping::Helps(Cost::of(ran)) } else { Skipping::Useless };
        }
    }
}

impl Cost {
    /// What the run would have cost with none of its waits skipped.
    pub(crate) fn in_real_time(ran: &Outcome) -> Cost {
        let skipped = ran.trace.as_ref().map_or(Duration::ZERO, |trace| trace.skipped);
        Cost { took: ran.took + skipped, cpu: ran.cpu }
    }
}
