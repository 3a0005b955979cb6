//! Taking up a suspicion with no other run active.

use super::{CaseId, Hunt};
use crate::exec::Stop;
use crate::model::{Outcome, Provocation, Recipe};
use crate::stats::{Comparison, Doubt, explain};

/// A cause that has held against a control.
pub(crate) struct Confirmed {
    pub comparison: Comparison,
    pub recipe: Recipe,
    /// A run that failed with it.
    pub sample: Outcome,
}

impl Confirmed {
    /// What the failing runs have and the control has not.
    pub(super) fn culprits(&self) -> &[Provocation] {
        &self.recipe.with[self.recipe.without.len()..]
    }
}

impl Hunt {
    /// The fewest of `suspects` that make the test fail on top of `base`, if any do.
    pub(super) fn investigate(
        &mut self,
        case: CaseId,
        base: &[Provocation],
        suspects: &[Provocation],
    ) -> Result<Option<Confirmed>, Stop> {
        let trial = |hunt: &Hunt, set: &[Provocation]| hunt.trial(case, [base, set].concat());
        // Such a test is under suspicion in every twentieth run or so, and most are soon cleared.
        if self.fails_by_chance(case) {
            for _ in 0..2 {
                if !self.run_alone(trial(self, suspects))?.failed() {
                    return Ok(None);
                }
            }
        }
        let (doubt, hints) = (self.doubt(case), self.hints.clone());
        let (mut sample, mut has_hung) = (None, false);
        let explained = explain(suspects, &hints, doubt, |set| {
            let trial = trial(self, set);
            let hurries = has_hung && !set.is_empty() && !self.cases[case].slow;
            let outcome = self.run_alone(if hurries { self.hurried(trial) } else { trial })?;
            has_hung |= outcome.hung;
            let failed = outcome.failed();
            if failed && !set.is_empty() {
                sample = Some(outcome);
            }
            Ok::<_, Stop>(failed)
        })?;
        let Some((explained, mut sample)) = explained.zip(sample) else { return Ok(None) };
        // Only the full limit tells a hang from a test that the culprits merely slow down.
        if has_hung && !self.cases[case].slow {
            let mut patient = trial(self, &explained.culprits);
            patient.limit = self.patient_limit(&patient);
            sample = self.run_alone(patient)?;
            if !sample.failed() {
                self.cases[case].slow = true;
                let still_fails = self.run_alone(trial(self, suspects))?.failed();
                return if still_fails { self.investigate(case, base, suspects) } else { Ok(None) };
            }
        }
        let with = trial(self, &explained.culprits);
        let recipe = Recipe {
            limit_ms: self.patient_limit(&with).as_millis() as u64,
            with: with.provocations,
            without: trial(self, &[]).provocations,
        };
        Ok(Some(Confirmed { comparison: explained.comparison, recipe, sample }))
    }

    /// How sure a comparison must be for this test.
    pub(crate) fn doubt(&self, case: CaseId) -> Doubt {
        if self.fails_by_chance(case) { Doubt::STRICT } else { Doubt::USUAL }
    }
}
