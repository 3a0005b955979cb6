//! A paused run, as the search passes it around.

use super::company::Overlap;
use crate::hunt::TestId;
use crate::model::{Act, Hold, Pause, Place, Provocation, Recording, Site, Until};

#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    /// The test whose result counts.
    pub test: TestId,
    /// The first is the one that matters; any others hold tasks in place for it.
    pub pauses: Vec<Pause>,
    /// The tests that run in one process, `test` among them. Empty if it runs alone.
    pub company: Vec<TestId>,
    /// Waits are skipped, so a failure is only a hint until real time has had it too.
    pub is_virtual: bool,
    /// The longest that `test` has been held in mid-test, to meet its company.
    waited_millis: u64,
}

impl Schedule {
    pub(super) fn alone(test: TestId, pauses: Vec<Pause>) -> Schedule {
        Schedule { test, pauses, company: Vec::new(), is_virtual: false, waited_millis: 0 }
    }

    /// `tests` are the tests that the overlap's numbers stand for.
    pub(super) fn of_overlap(overlap: &Overlap, tests: &[TestId], test: TestId) -> Schedule {
        let company = overlap.tests().into_iter().map(|test| tests[test]).collect();
        Schedule { company, ..Schedule::alone(test, overlap.pauses()) }
    }

    /// The same run, for the result of another of its tests.
    pub(super) fn judging(&self, test: TestId) -> Schedule {
        Schedule { test, ..self.clone() }
    }

    pub(super) fn in_virtual_time(&self, is_virtual: bool) -> Schedule {
        Schedule { is_virtual, ..self.clone() }
    }

    /// The [`Actor::origin`](crate::model::Actor::origin) of the test's tasks, if it has company.
    pub(super) fn origin(&self) -> Option<u32> {
        self.company.iter().position(|&test| test == self.test).map(|place| place as u32 + 1)
    }

    /// Notes how long the test had to wait in a run, since its control must wait as long.
    pub(super) fn note_waits(&mut self, run: &Recording) {
        let is_own = |hold: &&Hold| {
            let call = &run.steps[hold.step].call;
            hold.pause > 0 && Some(call.actor.origin) == self.origin() && call.act != Act::Start
        };
        let waits = run.holds.iter().filter(is_own).map(|hold| hold.ended - hold.began);
        self.waited_millis = waits.max().unwrap_or(0).div_ceil(1000);
    }

    pub(super) fn others(&self) -> impl Iterator<Item = TestId> {
        self.company.iter().copied().filter(|&other| other != self.test)
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = TestId> {
        self.others().chain([self.test])
    }

    pub(super) fn millis(&self) -> u64 {
        self.pauses[0].millis
    }

    pub(super) fn with_millis(&self, millis: u64) -> Schedule {
        let mut schedule = self.clone();
        schedule.pauses[0].millis = millis;
        schedule
    }

    /// Whether it holds a task after each of its calls. Such pauses add up, and name no window.
    pub(super) fn pauses_everywhere(&self) -> bool {
        self.pauses[0].site().is_none()
    }

    /// Whether it holds a child before its exec, while that has another thread's descriptors.
    pub(super) fn catches_a_fork(&self) -> bool {
        let is_child = |site: &Site| {
            let last = site.call.actor.branch.rsplit('/').next().unwrap_or_default();
            site.call.act == Act::Start && last.starts_with("fork")
        };
        self.pauses.len() > 2 && self.pauses[0].site().is_some_and(is_child)
    }

    /// For measuring: a pause that is no longer on a busy machine.
    pub(super) fn with_exactly(&self, millis: u64) -> Schedule {
        let mut schedule = self.with_millis(millis);
        schedule.pauses[0].stretches = false;
        schedule
    }

    /// About how long its pauses hold the run up. The later ones run during the first.
    pub(super) fn delay_millis(&self) -> u64 {
        let length = |pause: &Pause| match pause.place {
            Place::EverySite(_) if pause.millis > 0 => {
                crate::tracer::EVERY_SITE_MILLIS + pause.millis
            }
            _ => pause.millis,
        };
        self.pauses.iter().map(length).sum()
    }

    /// The run that must pass. For a test alone that is the same tracing with no delay. For a test
    /// in company it is the same delay with no company, or the other test would be blamed for it.
    pub(super) fn control(&self) -> Schedule {
        let Some(origin) = self.origin() else {
            return Schedule {
                pauses: self.pauses.iter().map(Pause::control).collect(),
                ..self.clone()
            };
        };
        let own = |pause: &Pause| {
            let mut pause = pause.clone();
            let Place::Site(site) = &mut pause.place else { return None };
            (site.call.actor.origin == origin).then_some(())?;
            site.call.actor.origin = 1;
            let has_begun = site.call.act != Act::Start;
            pause.millis = if has_begun { self.millis().max(self.waited_millis) } else { 0 };
            pause.until = Until::Elapsed;
            Some(pause)
        };
        let pauses = self.pauses.iter().filter_map(own).collect();
        Schedule::alone(self.test, pauses).in_virtual_time(self.is_virtual)
    }

    pub(super) fn provocations<'a>(&self, name: impl Fn(TestId) -> &'a str) -> Vec<Provocation> {
        let beside = self.others().map(|other| Provocation::Beside(name(other).into()));
        let threads =
            (!self.company.is_empty()).then_some(Provocation::Threads(self.company.len() as u32));
        let pauses = self.pauses.iter().map(|pause| Provocation::Pause(pause.clone().into()));
        let traced = self.pauses.is_empty().then_some(Provocation::Traced);
        let skips = self.is_virtual.then_some(Provocation::VirtualTime);
        pauses.chain(beside).chain(threads).chain(traced).chain(skips).collect()
    }
}
