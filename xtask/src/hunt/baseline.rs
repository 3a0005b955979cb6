//! Each test alone, as things are; and, for one that fails so, whether anything makes it pass.

use super::{CaseId, Confirmed, Draft, Hunt, order};
use crate::exec::Stop;
use crate::model::{
    Counts, Family, Kind, NotTried, Outcome, Provocation, Recipe, Stage, Status, Verdict,
};
use crate::stats::{Comparison, Doubt, explain};
use std::time::{Duration, Instant};

/// A test that fails this many times in a row is broken: one that passes one time in five does
/// that only one time in a hundred.
const BROKEN_AFTER: u32 = 20;

/// A slow test is broken after fewer: this many runs, once this time has gone by.
const BROKEN_SOONER: (u32, Duration) = (4, Duration::from_secs(3));

/// A test that hangs for want of something mostly passes at once with it, so each try gets only
/// this share of the first limit.
const TRY_SHARE: u32 = 4;

const OVERDUE: &str = "a passing run";

/// Something that the hunt itself does to every run, and how to do without it.
struct Own {
    family: Family,
    relief: fn() -> Provocation,
    cause: &'static str,
    trigger: &'static str,
    fix: &'static str,
}

const EMPTY_STDIN: Own = Own {
    family: Family::Inherited,
    relief: || Provocation::Condition("stdin-terminal".to_owned()),
    cause: "stdin-null",
    trigger: "stdin is empty (/dev/null), and not a terminal or an open pipe",
    fix: "Give the child a stdin of its own, such as a pipe that the test holds open.",
};

const OWN: [Own; 4] = [
    Own {
        family: Family::Inherited,
        relief: || Provocation::NoSubreaper,
        cause: "subreaper",
        trigger: "a subreaper above it adopts orphans, in place of pid 1",
        fix: "Wait for the orphan's parent to change, and not for it to be pid 1.",
    },
    Own {
        family: Family::Paths,
        relief: || Provocation::SharedTmpdir,
        cause: "private-tmpdir",
        trigger: "TMPDIR is a new, empty directory",
        fix: "Ask for the temporary directory, and make in it whatever the test needs.",
    },
    EMPTY_STDIN,
    Own { relief: || Provocation::Condition("stdin-open-pipe".to_owned()), ..EMPTY_STDIN },
];

impl Hunt {
    pub(super) fn baselines(&mut self, cases: &[CaseId]) -> Result<(), Stop> {
        let mut failed = Vec::new();
        self.sweep(
            cases.iter().copied(),
            |hunt, &case| Some(hunt.trial(case, [])),
            |hunt, case, _, outcome| {
                match &outcome.status {
                    Status::Passed => hunt.set_baseline(case, outcome.took),
                    Status::Skipped => {
                        let (what, reason) = (OVERDUE.into(), "it skips itself at run time".into());
                        hunt.skip(case, NotTried { what, stage: Some(Stage::Baseline), reason });
                    }
                    Status::Failed(_) | Status::Unknown => failed.push((case, outcome)),
                }
                Ok(())
            },
        )?;
        failed.sort_by_key(|(case, outcome)| (outcome.hung, *case));
        for (case, _) in failed.iter().filter(|(_, outcome)| outcome.cut_short) {
            let (target, name) = (self.place(*case).0, self.test(*case).name.clone());
            self.binaries[target].disruptive.insert(name);
        }
        failed.into_iter().try_for_each(|(case, first)| self.triage(case, first))
    }

    fn set_baseline(&mut self, case: CaseId, took: Duration) {
        self.mark(case, Stage::Baseline);
        let test = &mut self.report.tests[case];
        test.baseline_ms = Some(took.as_micros() as f64 / 1000.0);
        test.not_tried.retain(|entry| entry.what != OVERDUE);
        self.binaries[self.cases[case].place.0].disruptive.remove(&test.name);
    }

    fn without_baseline(&mut self, case: CaseId, reason: &str) {
        self.report.tests[case].not_tried.retain(|entry| entry.what != OVERDUE);
        self.skip(case, NotTried { what: OVERDUE.into(), stage: None, reason: reason.into() });
    }

    /// Whether the test has neither passed nor been found broken.
    pub(super) fn is_overdue(&self, case: CaseId) -> bool {
        !self.test(case).tried.contains(&Stage::Baseline)
    }

    /// Tells a test that always fails from one that fails often, or only in the hunt.
    fn triage(&mut self, case: CaseId, first: Outcome) -> Result<(), Stop> {
        let Some(failure) = first.failure().cloned() else { return Ok(()) };
        let limit = if first.hung { self.first_limit() / TRY_SHARE } else { self.first_limit() };
        // A run that a short limit cuts off is no failure by chance.
        let forget = |hunt: &mut Hunt| {
            hunt.cases[case].by_chance = None;
            hunt.cases[case].plain = Counts::default();
        };
        let mut reliefs = vec![Vec::new()];
        reliefs.extend(OWN.iter().map(|own| vec![(own.relief)()]));
        let mut passing = Vec::new();
        let width = if first.hung { reliefs.len() } else { 1 };
        self.drive(
            width,
            &mut reliefs.into_iter().enumerate(),
            |hunt, reliefs| {
                let (index, relief) = reliefs.next()?;
                let mut trial = hunt.trial(case, relief);
                trial.limit = limit;
                Some((index, trial))
            },
            |hunt, _, index, _, outcome| {
                passing.extend(outcome.passed().then_some((index, outcome.took)));
                if let Some(reason) = outcome.trace_error() {
                    let what = "a run with no subreaper above it".to_owned();
                    hunt.skip(case, NotTried { what, stage: None, reason: reason.to_owned() });
                }
                Ok(())
            },
        )?;
        passing.sort();
        for (index, took) in passing {
            self.set_baseline(case, took);
            let Some(own) = index.checked_sub(1).map(|index| &OWN[index]) else { break };
            if self.fails_for_our_sake(case, own)? {
                forget(self);
                return Ok(());
            }
        }
        if !self.is_live(case) && self.needs_company(case)? {
            forget(self);
            return Ok(());
        }
        if !self.is_live(case) && first.hung {
            forget(self);
            return self.settle_hang(case, &first);
        }
        let start = Instant::now();
        for run in 1..=BROKEN_AFTER {
            if self.is_live(case) {
                break;
            }
            let outcome = self.run_alone(self.trial(case, []))?;
            if outcome.passed() {
                self.set_baseline(case, outcome.took);
            } else if run >= BROKEN_SOONER.0 && start.elapsed() > BROKEN_SOONER.1 {
                break;
            }
        }
        if self.is_live(case) { self.unexplained(case, &failure) } else { self.set_broken(case) }
    }

    fn set_broken(&mut self, case: CaseId) -> Result<(), Stop> {
        self.mark(case, Stage::Baseline);
        self.report.tests[case].not_tried.retain(|entry| entry.what != OVERDUE);
        self.report.tests[case].verdict = Verdict::Broken;
        self.save()?;
        self.progress.broken(self.test(case));
        Ok(())
    }

    /// With no baseline, only the timeout tells a hang from a slow test.
    fn settle_hang(&mut self, case: CaseId, first: &Outcome) -> Result<(), Stop> {
        let seconds = first.took.as_secs();
        if self.first_limit() < self.timeout() {
            let reason = format!("it had not ended after {seconds} s, its share of the budget");
            self.without_baseline(case, &reason);
            return Ok(());
        }
        if self.options.timeout.is_none() && first.cpu > first.took / 10 {
            let reason = format!("it was still computing after {seconds} s; set --timeout");
            self.without_baseline(case, &reason);
            return Ok(());
        }
        let outcome = self.run_alone(self.trial(case, []))?;
        if outcome.passed() {
            self.set_baseline(case, outcome.took);
            self.cases[case].unexplained += 1;
            return Ok(());
        }
        self.set_broken(case)
    }

    /// Whether the test fails because of `own`, which is then a finding, as real machines have it.
    fn fails_for_our_sake(&mut self, case: CaseId, own: &Own) -> Result<bool, Stop> {
        let relief = (own.relief)();
        // A run with no subreaper is a traced one, and being traced must not be what helps.
        let base =
            Vec::from_iter((relief == Provocation::NoSubreaper).then_some(Provocation::Traced));
        let Some(mut found) = self.find_need(case, &base, &[relief])? else { return Ok(false) };
        found.recipe.without.retain(|provocation| !base.contains(provocation));
        self.report.tests[case].needs = found.recipe.without.clone();
        if self.lab.menu().has(own.family) {
            let draft = Draft::error(Kind::Environment, own.cause, own.trigger, own.fix, 1);
            self.record(case, draft, found)?;
        }
        Ok(true)
    }

    /// Whether the test passes with others of its binary, which is then a finding.
    fn needs_company(&mut self, case: CaseId) -> Result<bool, Stop> {
        for (base, others, took) in self.passing_company(case)? {
            self.report.tests[case].baseline_ms = Some(took.as_secs_f64() * 1000.0);
            let Some(found) = self.find_need(case, &base, &others)? else { continue };
            let needs = found.recipe.without.clone();
            let draft = order::draft_for_need(&needs);
            self.report.tests[case].needs = needs;
            let passing = self.run_alone(self.trial(case, []))?;
            self.set_baseline(case, passing.took);
            if self.lab.menu().has(Family::Company) {
                self.record(case, draft, found)?;
            }
            return Ok(true);
        }
        self.report.tests[case].baseline_ms = None;
        Ok(false)
    }

    /// The fewest of `candidates` without which the test fails, on top of `base`.
    fn find_need(
        &mut self,
        case: CaseId,
        base: &[Provocation],
        candidates: &[Provocation],
    ) -> Result<Option<Confirmed>, Stop> {
        let mut sample = None;
        let explained = explain(candidates, &[], Doubt::USUAL, |set| {
            let mut trial = self.trial(case, [base, set].concat());
            // These runs are expected to fail, and the one at the start had all the time it needed.
            (trial.limit, trial.overtime) = (self.quick_limit(&trial), Duration::ZERO);
            let outcome = self.run_alone(trial)?;
            let passed = outcome.passed();
            if set.is_empty() && outcome.failed() {
                sample = Some(outcome);
            }
            Ok::<_, Stop>(passed)
        })?;
        let Some((explained, sample)) = explained.zip(sample) else { return Ok(None) };
        let failures = |passes: Counts| Counts { failed: passes.runs - passes.failed, ..passes };
        let Comparison { with, without, confirmed } = explained.comparison;
        let limit_ms = self.patient_limit(&self.trial(case, [])).as_millis() as u64;
        Ok(Some(Confirmed {
            comparison: Comparison { with: failures(without), without: failures(with), confirmed },
            recipe: Recipe {
                with: Vec::new(),
                without: [base, &explained.culprits].concat(),
                limit_ms,
            },
            sample,
        }))
    }
}
