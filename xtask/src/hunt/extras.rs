//! Tests of other shards or tiers, as partners in races between tests.
//!
//! An extra has a case, so that it can be recorded and paused. It gets no finding, and the report
//! does not list it.

use super::{Case, CaseId, Hunt, ledger};
use crate::model::TestIndex;
use std::collections::HashSet;

impl Hunt {
    /// An extra for each test that shares a binary with `cases`, and is not among them.
    pub(super) fn extras_for(&mut self, cases: &[CaseId]) -> Vec<CaseId> {
        let own: HashSet<TestIndex> = cases.iter().map(|&case| self.place(case)).collect();
        let mut places = Vec::new();
        for lead in self.by_target(cases).iter().filter_map(|group| self.lead(group)) {
            let target = self.place(lead).0;
            let tests = self.target(lead).tests.iter().enumerate();
            let fit = tests.filter(|(_, name)| !self.is_disruptive(target, name));
            places.extend(fit.map(|(index, _)| (target, index)));
        }
        places.retain(|place| !own.contains(place));
        places.into_iter().map(|place| self.extra(place)).collect()
    }

    fn extra(&mut self, place: TestIndex) -> CaseId {
        *self.extras.entry(place).or_insert_with(|| {
            self.report.tests.push(ledger::blank_test(&self.targets[place.0], place.1));
            self.cases.push(Case { place, ..Case::default() });
            self.cases.len() - 1
        })
    }

    pub(crate) fn is_extra(&self, case: CaseId) -> bool {
        case >= self.by_place.len()
    }

    pub(super) fn dismiss_extras(&mut self) {
        self.extras.clear();
        self.cases.truncate(self.by_place.len());
        self.report.tests.truncate(self.by_place.len());
    }
}
