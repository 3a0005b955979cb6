//! The scheduler and the stages together, on simulated suites.

mod blame;
mod scheduling;
mod simulated;
mod verdicts;

use crate::model::{Finding, Provocation, Test, Trial, Verdict};
use simulated::Hunted;

impl Hunted {
    fn test(&self, name: &str) -> &Test {
        self.report.tests.iter().find(|test| test.name == name).unwrap()
    }

    #[track_caller]
    fn finding(&self, name: &str) -> &Finding {
        let findings = &self.test(name).findings;
        assert_eq!(findings.len(), 1, "{findings:#?}");
        &findings[0]
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.report.tests.iter().filter(|test| test.verdict == verdict).count()
    }

    /// The runs that were made before every test had been through the plan.
    fn in_plan(&self) -> impl Iterator<Item = (&str, &Trial)> {
        let runs = self.runs.iter().filter(|(began, ..)| Some(*began) < self.plan_done);
        runs.map(|(_, test, trial)| (test.as_str(), trial))
    }
}

fn condition(name: &str) -> Provocation {
    Provocation::Condition(name.to_owned())
}
