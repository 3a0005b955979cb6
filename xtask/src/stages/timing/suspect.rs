//! Paused runs that failed, and which of them have one root.

use super::company::Overlap;
use super::schedule::Schedule;
use crate::hunt::{Knowledge, TestId};
use crate::model::{Act, Failure, Finding, Kind, Outcome, Pause, Severity, Site};
use crate::tracer::target;
use std::time::Duration;

pub(crate) struct Suspect {
    pub schedule: Schedule,
    /// Where it came from a run of several tests, with the tests that its numbers stand for.
    pub overlap: Option<(Overlap, std::rc::Rc<[TestId]>)>,
    pub score: u32,
    pub failure: Failure,
    pub hung: bool,
    /// How long its run took, unless virtual time has been tried for it already.
    pub took: Option<Duration>,
    /// It has also failed with a pause of the tolerance, which a busy machine may have stretched.
    pub fails_when_short: bool,
    /// Which of the test's paused runs it was.
    pub number: u64,
}

/// How much a pause says about its race. One failure can be had by many, and gets the best.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precision {
    /// At a thread's start, sleep or wake-up, which only happens to lie in the window.
    Thread,
    /// At an access to memory.
    Code,
    /// At a call on a file, a socket, a process or the clock.
    Call,
}

impl Precision {
    fn of(pause: &Pause) -> Precision {
        let Some(Site { call, .. }) = pause.site() else { return Precision::Thread };
        let is_forked = call.actor.branch.contains("fork");
        match call.act {
            Act::Memory(_) => Precision::Code,
            _ if !call.actor.program.is_empty() || is_forked => Precision::Call,
            Act::Start | Act::Sleep | Act::Poll | Act::Wait | Act::Wake | Act::Woken => {
                Precision::Thread
            }
            _ if [target::THREAD, target::EVENT, target::OUTPUT].contains(&&*call.target) => {
                Precision::Thread
            }
            _ => Precision::Call,
        }
    }
}

/// Whether `finding` is the race that `schedule` shows by `failure`. One test that disturbs another
/// can fail any of its assertions, so two tests have one race.
pub(super) fn is_same_race(
    known: &Knowledge,
    schedule: &Schedule,
    failure: &Failure,
    finding: &Finding,
) -> bool {
    let other = finding.race.as_ref().and_then(|race| race.other_test.as_ref());
    let is_same_pair = schedule.company.len() == 2
        && schedule.others().next().map(|test| &known.tests[test].name) == other;
    finding.kind == Kind::Timing && (is_same_pair || finding.failure.has_root_of(failure))
}

/// Whether `schedule` with `failure` would say more than `finding`, which is of the same race.
pub(super) fn improves(schedule: &Schedule, failure: &Failure, finding: &Finding) -> bool {
    let logged = |failure: &Failure| failure.matches_log == Some(true);
    let known = finding.pause().map_or(Precision::Call, Precision::of);
    let is_more_precise =
        finding.severity == Severity::Error && known < Precision::of(&schedule.pauses[0]);
    (logged(failure), is_more_precise) > (logged(&finding.failure), false)
}

/// The race of which `schedule` is only one more site, if it gives `failure`.
pub(super) fn known_race<'h>(
    known: &'h mut Knowledge,
    schedule: &Schedule,
    failure: &Failure,
) -> Option<&'h mut Finding> {
    let mut findings = known.tests[schedule.test].findings.iter();
    let at = findings.position(|finding| is_same_race(known, schedule, failure, finding))?;
    Some(&mut known.tests[schedule.test].findings[at]).filter(|it| !improves(schedule, failure, it))
}

impl Suspect {
    /// `ran` is a run of `schedule` that failed. It is followed up in real time only.
    pub(super) fn in_real_time(schedule: Schedule, ran: &Outcome, number: u64) -> Suspect {
        let (failure, hung) = (ran.failure().cloned().unwrap_or_default(), ran.hung);
        Suspect {
            schedule,
            overlap: None,
            score: 0,
            failure,
            hung,
            took: None,
            fails_when_short: false,
            number,
        }
    }

    pub(super) fn known_race<'h>(&self, known: &'h mut Knowledge) -> Option<&'h mut Finding> {
        known_race(known, &self.schedule, &self.failure)
    }

    /// Its failure, unless that is only a hint.
    pub(super) fn real_failure(&self) -> Option<&Failure> {
        (!self.schedule.is_virtual).then_some(&self.failure)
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
    use crate::model::{Actor, Call, Place, Side, Until};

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
            took: None,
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
