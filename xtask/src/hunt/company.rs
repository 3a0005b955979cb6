//! The stage that runs a test with the others of its binary, and with a copy of itself.

use super::shuffles::Shuffles;
use super::{CaseId, Draft, Hunt};
use crate::exec::Stop;
use crate::model::Provocation::{self, After, Beside, Shuffle, Threads, Twin, WholeBinary};
use crate::model::{Family, Kind, NotTried, Outcome, Severity, Stage, Status, Trial};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

/// What a large CI machine gives libtest.
pub(super) const MANY_THREADS: u32 = 64;

/// How often each kind of overlap is tried in a round.
const OVERLAPS: usize = 3;

/// What is known about running a binary whole.
#[derive(Debug, Default)]
pub(super) struct Binary {
    /// Tests that hang or end the process, and so are left out.
    pub disruptive: BTreeSet<String>,
    /// How long it takes on one thread.
    pub took: Option<Duration>,
    /// Its runs have failed for overlapping other runs.
    pub exclusive: bool,
    /// What passed in it on one thread, and on many.
    passed: Option<[BTreeSet<String>; 2]>,
}

/// What a run needs on top, the other tests that were in it, and how long it took.
type Company = (Vec<Provocation>, Vec<Provocation>, Duration);

impl Hunt {
    pub(super) fn company(&mut self, cases: &[CaseId], seed: u64) -> Result<(), Stop> {
        for group in self.by_target(cases) {
            if let Some(lead) = self.lead(&group) {
                self.whole_binary(lead, seed)?;
            }
            if self.lab.menu().has(Family::Company) {
                self.twins(&group)?;
            }
            group.iter().for_each(|&case| self.mark(case, Stage::Company));
        }
        Ok(())
    }

    /// A test in whose name the binary of `group` can be run whole, if it has several tests.
    pub(crate) fn lead(&self, group: &[CaseId]) -> Option<CaseId> {
        let lead = group.iter().copied().find(|&case| self.test(case).needs.is_empty())?;
        let (target, binary) = (self.target(lead), &self.binaries[self.place(lead).0]);
        let several = target.tests.len() > binary.disruptive.len() + 1;
        (target.runs_several_tests() && several).then_some(lead)
    }

    /// Whether the project runs this test's binary on one thread, so that its tests never overlap.
    pub(crate) fn is_single_threaded(&self, case: CaseId) -> bool {
        self.target(case).is_single_threaded()
    }

    /// Whether a test of the target at `target` hangs or ends its process, and so is bad company.
    pub(crate) fn is_disruptive(&self, target: usize, test: &str) -> bool {
        self.binaries[target].disruptive.contains(test)
    }

    fn whole_binary(&mut self, lead: CaseId, seed: u64) -> Result<(), Stop> {
        let (trial, outcome) = self.in_order(lead)?;
        let mut ways: Vec<Vec<Provocation>> = Vec::new();
        if self.lab.menu().has(Family::Company) {
            self.take_up_company(&trial, &outcome)?;
            self.shuffled(lead, &outcome.order, seed)?;
            ways.extend(std::iter::repeat_n(Vec::new(), OVERLAPS));
        }
        if self.is_single_threaded(lead) {
            let reason = "RUST_TEST_THREADS is 1, so `cargo test` never overlaps them".to_owned();
            self.skip_for_all(NotTried {
                what: "tests on many threads".into(),
                stage: None,
                reason,
            });
        } else {
            ways.extend(std::iter::repeat_n(vec![Threads(MANY_THREADS)], OVERLAPS));
        }
        self.sweep(
            ways,
            |hunt, way| Some(hunt.trial(lead, [WholeBinary].into_iter().chain(way.clone()))),
            |hunt, _, trial, outcome| hunt.take_up_whole(lead, &trial, &outcome),
        )
    }

    /// Runs the binary on one thread, until each test has come before each other.
    fn shuffled(&mut self, lead: CaseId, own_order: &[String], seed: u64) -> Result<(), Stop> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let shuffles = RefCell::new(Shuffles::after(own_order));
        loop {
            let batch = shuffles.borrow_mut().next_batch();
            if batch == 0 {
                return Ok(());
            }
            self.sweep(
                Vec::from_iter((0..batch).map(|_| u64::from(rng.u32(..)))),
                |hunt, &seed| {
                    let needed = !shuffles.borrow().has_every_order();
                    needed.then(|| hunt.trial(lead, [WholeBinary, Threads(1), Shuffle(seed)]))
                },
                |hunt, _, trial, outcome| {
                    shuffles.borrow_mut().saw((!outcome.cut_short).then_some(&outcome.order));
                    hunt.take_up_whole(lead, &trial, &outcome)
                },
            )?;
        }
    }

    fn take_up_whole(
        &mut self,
        lead: CaseId,
        trial: &Trial,
        outcome: &Outcome,
    ) -> Result<(), Stop> {
        if outcome.status == Status::Unknown && outcome.order.is_empty() {
            let what = format!("other orders of the tests in {}", self.target(lead).name);
            let reason = "its harness does not take libtest's flags for that".to_owned();
            self.skip_for_all(NotTried { what, stage: None, reason });
        }
        self.take_up_company(trial, outcome)
    }

    /// Runs the binary on one thread, in libtest's order. Tests that are mere company have had no
    /// baseline, so this is where those that end the process are found and left out.
    fn in_order(&mut self, case: CaseId) -> Result<(Trial, Outcome), Stop> {
        let target = self.place(case).0;
        loop {
            let trial = self.trial(case, [WholeBinary, Threads(1)]);
            let outcome = self.run_alone(trial.clone())?;
            if !outcome.cut_short {
                self.binaries[target].took = Some(outcome.took);
                return Ok((trial, outcome));
            }
            let stranger = outcome.order.last().filter(|test| self.case_of(target, test).is_none());
            let index =
                stranger.and_then(|test| self.targets[target].tests.binary_search(test).ok());
            let Some(index) = index else { return Ok((trial, outcome)) };
            let alone = Trial::new((target, index), Vec::new(), self.first_limit());
            if !self.run_alone(alone)?.cut_short {
                return Ok((trial, outcome));
            }
            self.binaries[target].disruptive.insert(self.targets[target].tests[index].clone());
        }
    }

    /// The ways in which a test that fails alone has passed in its whole binary.
    pub(super) fn passing_company(&mut self, case: CaseId) -> Result<Vec<Company>, Stop> {
        let (target, name) = (self.place(case).0, self.test(case).name.clone());
        if self.lead(&[case]).is_none() || self.is_disruptive(target, &name) {
            return Ok(Vec::new());
        }
        if self.binaries[target].passed.is_none() {
            let passed = |outcome: Outcome| -> BTreeSet<String> {
                let all = outcome.others.into_iter().chain([(name.clone(), outcome.status)]);
                all.filter(|(_, status)| *status == Status::Passed).map(|(test, _)| test).collect()
            };
            let in_order = passed(self.in_order(case)?.1);
            let threaded = passed(self.run_alone(self.trial(case, [WholeBinary]))?);
            self.binaries[target].passed = Some([in_order, threaded]);
        }
        let binary = &self.binaries[target];
        let (Some([in_order, threaded]), Some(took)) = (&binary.passed, binary.took) else {
            return Ok(Vec::new());
        };
        let others = || self.companions(case);
        let before: Vec<_> = others().filter(|other| *other < name).map(After).collect();
        let beside: Company = (vec![Threads(MANY_THREADS)], others().map(Beside).collect(), took);
        let ways = [(in_order, (Vec::new(), before, took)), (threaded, beside)];
        let passed =
            ways.into_iter().filter(|(passed, way)| passed.contains(&name) && !way.1.is_empty());
        Ok(passed.map(|(_, way)| way).collect())
    }

    /// The other tests of its binary that can be run.
    pub(super) fn companions(&self, case: CaseId) -> impl Iterator<Item = String> {
        let (target, name) = (self.place(case).0, &self.test(case).name);
        let fit = move |other: &&String| *other != name && !self.is_disruptive(target, other);
        self.targets[target].tests.iter().filter(fit).cloned()
    }

    /// Two copies at once, in one `TMPDIR`.
    fn twins(&mut self, cases: &[CaseId]) -> Result<(), Stop> {
        const CAUSE: &str = "twin";
        const TRIGGER: &str = "two copies of it run at once, in one TMPDIR";
        const FIX: &str = "Use a new directory and port 0, in place of a fixed name or port.";
        let times = if cases.len() > super::conditions::CHUNK { 1 } else { OVERLAPS };
        self.sweep(
            cases.repeat(times),
            |hunt, &case| (!hunt.has_finding(case, CAUSE)).then(|| hunt.trial(case, [Twin])),
            |hunt, case, _, outcome| {
                let first = hunt.runs_in_stage(case);
                let Some(failure) = outcome.failure().filter(|_| !hunt.has_finding(case, CAUSE))
                else {
                    return Ok(());
                };
                let Some(found) = hunt.investigate(case, &[], &[Twin])? else {
                    return hunt.unexplained(case, failure);
                };
                let draft = Draft::error(Kind::Concurrency, CAUSE, TRIGGER, FIX, first);
                // One `cargo test` never does this.
                hunt.record(case, Draft { severity: Severity::Note, ..draft }, found)
            },
        )
    }
}
