//! Paused runs that failed, and which of them have one root.

use super::setup::Setup;
use crate::hunt::{CaseId, Hunt};
use crate::report::{Failure, Finding, Kind};

pub(super) struct Suspect {
    pub setup: Setup,
    pub promise: u32,
    pub failure: Failure,
    pub hung: bool,
    /// It has also failed with a pause no longer than the tolerance.
    pub fails_when_short: bool,
    /// Which of the test's paused runs it was.
    pub number: u64,
}

/// Failures with one root come from one line, whatever values they print.
pub(super) fn same_root(one: &Failure, other: &Failure) -> bool {
    (one.location.is_some() && one.location == other.location) || one.is_like(other)
}

/// The test's finding of that kind for the same root.
pub(super) fn known<'h>(
    hunt: &'h mut Hunt,
    kind: Kind,
    case: CaseId,
    failure: &Failure,
) -> Option<&'h mut Finding> {
    let mut findings = hunt.report.tests[case].findings.iter_mut();
    findings.find(|finding| finding.kind == kind && same_root(&finding.failure, failure))
}

impl Suspect {
    pub(super) fn known_race<'h>(&self, hunt: &'h mut Hunt) -> Option<&'h mut Finding> {
        known(hunt, Kind::Timing, self.setup.case, &self.failure)
    }
}

pub(super) fn by_root(mut suspects: Vec<Suspect>) -> Vec<Vec<Suspect>> {
    // A race that needs no other test is the simpler explanation.
    suspects.sort_by_key(|suspect| !suspect.setup.company.is_empty());
    let mut groups: Vec<Vec<Suspect>> = Vec::new();
    for suspect in suspects {
        let shares = |first: &Suspect| {
            first.setup.case == suspect.setup.case && same_root(&first.failure, &suspect.failure)
        };
        match groups.iter_mut().find(|group| shares(&group[0])) {
            Some(group) => group.push(suspect),
            None => groups.push(vec![suspect]),
        }
    }
    groups
}
