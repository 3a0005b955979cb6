//! The stages that apply conditions, many at a time.

use super::{CaseId, Draft, Hunt};
use crate::conditions::mix;
use crate::exec::Stop;
use crate::model::{Kind, Outcome, Provocation, Stage, Status, Trial};
use std::time::Duration;

/// This many tests go through all mixes before the next ones start. That keeps a test from
/// overlapping itself, and a budget that ends early has still covered some tests in full.
pub(super) const CHUNK: usize = 64;

/// For a test this quick, most of a run is the start of its process.
const QUICK_TEST: Duration = Duration::from_millis(20);

/// Runs of its own under every condition cost a test about 0.1 s of CPU time, mostly for the files
/// that the conditions need: too much for more tests than this.
const BIG_SUITE: usize = 256;

/// Wide enough that a busy machine does not make every test look slow.
const QUICK_IN_BIG_SUITE: Duration = Duration::from_millis(200);

/// How many earlier causes are tried before a search. A few conditions cause most findings.
const MOST_HINTS: usize = 3;

type Mix = Vec<&'static str>;

impl Hunt {
    /// Each test gets runs of its own, since another test can undo a condition. A big suite would
    /// spend its budget so, and leaves that to the rounds after the plan.
    pub(super) fn each_condition(
        &mut self,
        cases: &[CaseId],
        seed: u64,
        round: u64,
    ) -> Result<(), Stop> {
        let shares = round == 0 && cases.len() > BIG_SUITE;
        let quick = if shares { QUICK_IN_BIG_SUITE } else { Duration::ZERO };
        self.apply(cases, &mix(self.lab.menu().in_use(), seed).each, quick, Stage::Conditions)
    }

    /// There are five times as many of these mixes, so quick tests always share a process.
    pub(super) fn pairs_of_conditions(&mut self, cases: &[CaseId], seed: u64) -> Result<(), Stop> {
        let quick = if cases.len() > BIG_SUITE { QUICK_IN_BIG_SUITE } else { QUICK_TEST };
        self.apply(cases, &mix(self.lab.menu().in_use(), seed).pairs, quick, Stage::Pairs)
    }

    /// Tests that take less than `quick` share a process, and only one that does not pass there
    /// gets a run of its own.
    fn apply(
        &mut self,
        cases: &[CaseId],
        mixes: &[Mix],
        quick: Duration,
        stage: Stage,
    ) -> Result<(), Stop> {
        for chunk in cases.chunks(CHUNK) {
            let (sharing, mut alone): (Vec<_>, Vec<_>) =
                chunk.iter().partition(|&&c| self.can_share(c, quick));
            let mut batches = self.by_target(&sharing);
            alone.extend(batches.extract_if(.., |batch| batch.len() == 1).flatten());
            let mut doubtful: Vec<(CaseId, &Mix)> =
                mixes.iter().flat_map(|mix| alone.iter().map(move |&case| (case, mix))).collect();
            self.sweep(
                mixes.iter().flat_map(|mix| batches.iter().map(move |batch| (batch, mix))),
                |hunt, (batch, mix)| Some(hunt.batch(batch, mix)),
                |hunt, (batch, mix), _, outcome| {
                    doubtful.extend(hunt.not_cleared(batch, &outcome).map(|case| (case, mix)));
                    Ok(())
                },
            )?;
            self.one_by_one(doubtful)?;
            chunk.iter().for_each(|&case| self.mark(case, stage));
        }
        Ok(())
    }

    fn can_share(&self, case: CaseId, quick: Duration) -> bool {
        self.target(case).runs_several_tests()
            && self.baseline(case).is_some_and(|baseline| baseline < quick)
            && self.test(case).needs.is_empty()
            && self.test(case).findings.is_empty()
    }

    fn batch(&self, batch: &[CaseId], mix: &Mix) -> Trial {
        let others =
            batch[1..].iter().map(|&case| Provocation::Beside(self.test(case).name.clone()));
        let conditions = mix.iter().map(|&name| Provocation::Condition(name.to_owned()));
        self.trial(batch[0], conditions.chain(others).chain([Provocation::Threads(1)]))
    }

    /// Damage to the decoy shows as a failure of the first test, whoever did it.
    fn not_cleared(&self, batch: &[CaseId], outcome: &Outcome) -> impl Iterator<Item = CaseId> {
        let passed = |case: CaseId| {
            let passed = |(test, status): &(String, Status)| {
                *test == self.test(case).name && *status == Status::Passed
            };
            outcome.passed() && (case == batch[0] || outcome.others.iter().any(passed))
        };
        batch.iter().copied().filter(move |&case| !passed(case))
    }

    fn one_by_one<'a>(
        &mut self,
        jobs: impl IntoIterator<Item = (CaseId, &'a Mix)>,
    ) -> Result<(), Stop> {
        self.sweep(
            jobs,
            |hunt, &(case, mix)| {
                let suspects = hunt.suspects(case, mix);
                (!suspects.is_empty()).then(|| hunt.trial(case, suspects))
            },
            |hunt, (case, mix), trial, outcome| hunt.take_up(case, mix, trial, outcome),
        )
    }

    /// Finds every cause in a mix, one after another.
    fn take_up(
        &mut self,
        case: CaseId,
        mix: &Mix,
        mut trial: Trial,
        mut outcome: Outcome,
    ) -> Result<(), Stop> {
        let first_failed_run = self.runs_in_stage(case);
        while let Some(failure) = outcome.failure() {
            let suspects = self.suspects(case, mix);
            if suspects.is_empty() {
                break;
            }
            let rest = self.trial(case, suspects.clone());
            if rest.provocations != trial.provocations {
                trial = rest;
                outcome = self.run_alone(trial.clone())?;
                continue;
            }
            let Some(found) = self.investigate(case, &[], &suspects)? else {
                return self.unexplained(case, failure);
            };
            let culprits = found.culprits().to_vec();
            let draft = self.draft(&culprits, first_failed_run);
            self.hints.retain(|hint| *hint != culprits);
            self.hints.insert(0, culprits);
            self.hints.truncate(MOST_HINTS);
            self.record(case, draft, found)?;
        }
        Ok(())
    }

    /// The conditions of `mix`, less those that would fail the test in a way that is known.
    fn suspects(&self, case: CaseId, mix: &Mix) -> Vec<Provocation> {
        let (menu, test) = (self.lab.menu(), self.test(case));
        let mut conditions: Vec<_> = mix.iter().filter_map(|name| menu.get(name)).collect();
        for need in menu.among(&test.needs) {
            conditions.retain(|condition| condition.dial != need.dial);
        }
        for recipe in test.findings.iter().map(|finding| &finding.recipe) {
            let added: Vec<_> =
                recipe.with.iter().filter(|one| !test.needs.contains(one)).cloned().collect();
            let causes: Vec<&str> = menu.among(&added).map(|condition| condition.cause).collect();
            if causes.iter().all(|&cause| conditions.iter().any(|one| one.cause == cause)) {
                conditions.retain(|condition| Some(&condition.cause) != causes.first());
            }
        }
        conditions.iter().map(|condition| Provocation::Condition(condition.name.into())).collect()
    }

    fn draft(&self, culprits: &[Provocation], first_failed_run: u64) -> Draft {
        let culprits: Vec<_> = self.lab.menu().among(culprits).collect();
        let mut causes: Vec<&str> = culprits.iter().map(|condition| condition.cause).collect();
        causes.sort_unstable();
        let triggers: Vec<&str> = culprits.iter().map(|condition| condition.trigger).collect();
        let mut fixes: Vec<&str> = culprits.iter().map(|condition| condition.fix).collect();
        fixes.dedup();
        let (trigger, fix) = (triggers.join(", and also "), fixes.join(" "));
        Draft::error(Kind::Environment, &causes.join("+"), &trigger, &fix, first_failed_run)
    }
}
