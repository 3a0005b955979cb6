//! Brings tests together: the guests wait at their start until the host is inside its window, and
//! the host stays there while they run.

use super::{Others, Participant};
use crate::model::{Pause, Place, Side, Site, Step, Until};
use crate::stages::timing::rank::{LONGEST_MILLIS, SHORTEST_MILLIS};
use crate::stages::timing::test_run::TestRun;
use std::collections::BTreeSet;

/// A pause in one test, named as it is when that test runs alone.
#[derive(Clone, Debug)]
pub(super) struct TestPause {
    pub test: usize,
    pub pause: Pause,
    /// The test whose site the pause waits for.
    pub awaits: usize,
}

/// Some tests in one process. They are numbered in the order in which libtest starts them.
#[derive(Clone, Debug)]
pub(crate) struct Overlap {
    pub score: u32,
    pub host: usize,
    pub guests: Vec<usize>,
    /// The first is the one that matters.
    pub(super) pauses: Vec<TestPause>,
}

impl Overlap {
    pub(crate) fn tests(&self) -> Vec<usize> {
        self.guests
            .iter()
            .copied()
            .chain([self.host])
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    pub(crate) fn with_only(&self, guests: &[usize]) -> Overlap {
        let pauses = self
            .pauses
            .iter()
            .filter(|planned| planned.test == self.host || guests.contains(&planned.test));
        Overlap { guests: guests.to_vec(), pauses: pauses.cloned().collect(), ..*self }
    }

    pub(crate) fn pauses(&self) -> Vec<Pause> {
        let tests = self.tests();
        let renumber = |site: &mut Site, test| {
            site.call.actor.origin = tests.partition_point(|&other| other <= test) as u32;
        };
        let pause = |planned: &TestPause| {
            let mut pause = planned.pause.clone();
            if let Place::Site(site) = &mut pause.place {
                renumber(site, planned.test);
            }
            if let Until::Reached(site) = &mut pause.until {
                renumber(site, planned.awaits);
            }
            pause
        };
        self.pauses.iter().map(pause).collect()
    }
}

/// A stretch of a test in which it matters what others do.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub score: u32,
    pub step: &'a Step,
    pub side: Side,
}

impl Window<'_> {
    fn site(&self) -> Site {
        self.step.site(self.side)
    }
}

/// Holds a task until another has come to `window`, however long that took it alone.
pub(super) fn wait_for(
    run: &TestRun,
    (step, side): (&Step, Side),
    other: &TestRun,
    window: Window,
) -> Pause {
    run.pause(step, side, LONGEST_MILLIS + other.millis(), Until::Reached(window.site()))
}

pub(super) fn time_for(run: &TestRun) -> u64 {
    (SHORTEST_MILLIS + run.millis().next_multiple_of(100)).min(LONGEST_MILLIS)
}

/// The guests run from start to end inside the host's window.
pub(super) fn nested(
    (host, part): (usize, &Participant),
    window: Window,
    guests: &Others,
) -> Overlap {
    let millis = guests.iter().map(|(_, guest)| time_for(guest.run)).max().unwrap_or(0);
    let pause = part.run.pause(window.step, window.side, millis, Until::Idle);
    let mut pauses = vec![TestPause { test: host, pause, awaits: host }];
    pauses.extend(guests.iter().filter_map(|(test, guest)| {
        let pause = wait_for(guest.run, (guest.run.steps.first()?, Side::After), part.run, window);
        Some(TestPause { test: *test, pause, awaits: host })
    }));
    Overlap {
        score: window.score,
        host,
        guests: guests.iter().map(|(test, _)| *test).collect(),
        pauses,
    }
}

/// The host goes on while the guest is inside a window of its own. Two tests that each put back
/// what they found do no harm when nested, but do when they cross.
pub(super) fn crossed(
    host: (usize, &Participant),
    first: Window,
    guest: &(usize, Participant),
    second: Window,
) -> Overlap {
    let mut overlap = nested(host, first, &[guest]);
    overlap.score = first.score.min(second.score) * 7 / 8;
    overlap.pauses[0].pause = wait_for(host.1.run, (first.step, first.side), guest.1.run, second);
    overlap.pauses[0].awaits = guest.0;
    let pause = guest.1.run.pause(second.step, second.side, time_for(host.1.run), Until::Idle);
    overlap.pauses.insert(0, TestPause { test: guest.0, pause, awaits: guest.0 });
    overlap
}
