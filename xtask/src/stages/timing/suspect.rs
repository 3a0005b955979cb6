//! Paused runs that failed, and which of them have one root.

use super::company::Overlap;
use super::schedule::Schedule;
use crate::hunt::{Knowledge, TestId};
use crate::model::{Failure, Finding, Kind};

pub(crate) struct Suspect {
    pub schedule: Schedule,
    /// Where it came from a run of several tests, with the tests that its numbers stand for.
    pub overlap: Option<(Overlap, std::rc::Rc<[TestId]>)>,
    pub score: u32,
    pub failure: Failure,
    pub hung: bool,
    /// It has also failed with a pause of the tolerance, which a busy machine may have stretched.
    pub fails_when_short: bool,
    /// Which of the test's paused runs it was.
    pub number: u64,
}

/// The test's finding of that kind for the same root.
pub(super) fn known_finding<'h>(
    known: &'h mut Knowledge,
    kind: Kind,
    test: TestId,
    failure: &Failure,
) -> Option<&'h mut Finding> {
    let mut findings = known.tests[test].findings.iter_mut();
    findings.find(|finding| finding.kind == kind && finding.failure.has_root_of(failure))
}

impl Suspect {
    pub(super) fn known_race<'h>(&self, known: &'h mut Knowledge) -> Option<&'h mut Finding> {
        known_finding(known, Kind::Timing, self.schedule.test, &self.failure)
    }

    pub(super) fn shares_root(&self, other: &Suspect) -> bool {
        self.schedule.test == other.schedule.test && self.failure.has_root_of(&other.failure)
    }
}

pub(super) fn by_root(mut suspects: Vec<Suspect>) -> Vec<Vec<Suspect>> {
    // A race that needs no other test is the simpler explanation, and so is one site against all.
    // Among equals, the best site leads, whichever run happened to end first.
    suspects.sort_by_key(|it| {
        let is_together = !it.schedule.company.is_empty();
        (is_together, it.schedule.pauses_everywhere(), std::cmp::Reverse(it.score))
    });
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
        let schedule = Schedule::alone(0, vec![pause]);
        Suspect {
            schedule,
            overlap: None,
            score: 0,
            failure,
            hung: false,
            fails_when_short: false,
            number,
        }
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
