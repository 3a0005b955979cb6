//! Paused runs that failed, and which of them have one root.

use super::setup::Setup;
use crate::hunt::{CaseId, Hunt};
use crate::model::{Failure, Finding, Kind};

pub(super) struct Suspect {
    pub setup: Setup,
    pub promise: u32,
    pub failure: Failure,
    pub hung: bool,
    /// It has also failed with a pause of the tolerance, which a busy machine may have stretched.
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

    pub(super) fn shares_root(&self, other: &Suspect) -> bool {
        self.setup.case == other.setup.case && same_root(&self.failure, &other.failure)
    }
}

pub(super) fn by_root(mut suspects: Vec<Suspect>) -> Vec<Vec<Suspect>> {
    // A race that needs no other test is the simpler explanation, and so is one site against all.
    suspects.sort_by_key(|it| (!it.setup.company.is_empty(), it.setup.pauses_everywhere()));
    let mut groups: Vec<Vec<Suspect>> = Vec::new();
    for suspect in suspects {
        match groups.iter_mut().find(|group| group[0].shares_root(&suspect)) {
            Some(group) => group.push(suspect),
            None => groups.push(vec![suspect]),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Act, Actor, Call, Pause, Place, Side, Site, Until};

    fn suspect(number: u64, place: Place, message: &str) -> Suspect {
        let (who, moment, until) = (String::new(), String::new(), Until::Idle);
        let pause =
            Pause { place, millis: 60, until, stretches: true, take_port: false, who, moment };
        let failure = Failure { message: message.into(), ..Failure::default() };
        let setup = Setup::alone(0, vec![pause]);
        Suspect { setup, promise: 0, failure, hung: false, fails_when_short: false, number }
    }

    #[test]
    fn single_sites_lead_their_group_in_the_order_in_which_they_ran() {
        let call =
            Call { actor: Actor::default(), act: Act::Write, target: "a".into(), occurrence: 1 };
        let site = || Place::Site(Site { side: Side::After, call: call.clone() });
        let groups = by_root(vec![
            suspect(1, Place::EverySite(Actor::default()), "a row is missing"),
            suspect(2, site(), "a row is missing"),
            suspect(3, site(), "connection refused"),
            suspect(4, site(), "a row is missing"),
        ]);
        let numbers = |group: &Vec<Suspect>| group.iter().map(|it| it.number).collect::<Vec<_>>();
        assert_eq!(groups.iter().map(numbers).collect::<Vec<_>>(), [vec![2, 4, 1], vec![3]]);
    }
}
