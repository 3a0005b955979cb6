//! Decides when a task is held and when it goes on.

use super::starvation::Starvation;
use crate::model::{Act, Call, Pause, Place, Side, Site, Until};
use crate::tracer::time::{SECOND, Scale};
use crate::tracer::tree::Tree;
use std::time::Duration;
use steadfast_sys::trace::Tracee;

/// The most that pausing every site of a task adds up to: no more than the longest single pause.
pub(crate) const EVERY_SITE_MILLIS: u64 = 2000;
/// The most that a busy machine adds to a pause.
const MOST_STRETCH: Duration = Duration::from_secs(1);
/// Less is the scheduler's usual noise.
const LEAST_STRETCH: Duration = Duration::from_millis(10);

pub(super) struct Held {
    pub tracee: Tracee,
    pub pause: usize,
    /// Its place among the recording's holds.
    pub record: Option<usize>,
    /// For a pause that stretches: how much it has grown, and the counts at its start.
    stretch: Option<(Duration, Starvation)>,
}

impl Held {
    fn is_over(&mut self, tree: &mut Tree, ends_when_idle: bool) -> bool {
        if let Some((grown, starvation)) = &mut self.stretch
            && tree.hold_left(self.tracee).is_zero()
        {
            let lost = starvation.lost(tree.live.keys().copied()).min(MOST_STRETCH);
            if lost > *grown + LEAST_STRETCH {
                tree.hold(self.tracee, lost - *grown, ends_when_idle);
                *grown = lost;
            }
        }
        tree.hold_left(self.tracee).is_zero()
    }
}

pub(super) struct Holds<'a> {
    pauses: &'a [Pause],
    times_reached: Vec<u64>,
    /// For each pause, whether the site that it waits for has been reached.
    awaited: Vec<bool>,
    pub held: Vec<Held>,
}

impl<'a> Holds<'a> {
    pub(super) fn new(pauses: &'a [Pause]) -> Holds<'a> {
        let (times_reached, awaited) = (vec![0; pauses.len()], vec![false; pauses.len()]);
        Holds { pauses, times_reached, awaited, held: Vec::new() }
    }

    pub(super) fn reached(&self) -> Vec<bool> {
        self.times_reached.iter().map(|&times| times > 0).collect()
    }

    /// Whether no task is held, and every pause's site has been passed.
    pub(super) fn are_over(&self) -> bool {
        let is_passed = |(pause, &times): (&Pause, &u64)| times > 0 && pause.site().is_some();
        self.held.is_empty() && self.pauses.iter().zip(&self.times_reached).all(is_passed)
    }

    /// Tells of a task that has come to a site. Returns the pause that is to hold it, if one is.
    pub(super) fn arrive(&mut self, side: Side, call: &Call) -> Option<usize> {
        let is_here = |site: &Site| site.side == side && site.call == *call;
        let mut holding = None;
        for (index, pause) in self.pauses.iter().enumerate() {
            self.awaited[index] |= matches!(&pause.until, Until::Reached(site) if is_here(site));
            let applies = match &pause.place {
                Place::Site(site) => is_here(site),
                Place::EverySite(actor) => {
                    side == Side::After
                        && (call.act.changes_something() || call.act == Act::Start)
                        && actor.covers(&call.actor)
                        && self.times_reached[index] * pause.millis < EVERY_SITE_MILLIS
                }
            };
            self.times_reached[index] += u64::from(applies);
            if applies && pause.millis > 0 && !self.awaited[index] {
                holding.get_or_insert(index);
            }
        }
        holding
    }

    /// Holds `tracee` for the pause at `index`.
    pub(super) fn begin(
        &mut self,
        tree: &mut Tree,
        (tracee, index): (Tracee, usize),
        record: Option<usize>,
    ) {
        let pause = &self.pauses[index];
        let mut millis = pause.millis;
        if let Until::WallMillis(wanted) = pause.until {
            let now = (tree.time.now(Scale::Wall).rem_euclid(SECOND) / 1_000_000) as u32;
            millis = millis.min(u64::from((wanted % 1000 + 1000 - now) % 1000));
        }
        tree.hold(tracee, Duration::from_millis(millis), ends_when_idle(pause));
        let stretch = (pause.stretches && pause.site().is_some())
            .then(|| (Duration::ZERO, Starvation::begin(tree.live.keys().copied())));
        self.held.push(Held { tracee, pause: index, record, stretch });
    }

    pub(super) fn ends_when_idle(&self, held: &Held) -> bool {
        ends_when_idle(&self.pauses[held.pause])
    }

    pub(super) fn may_end_when_idle(&self) -> bool {
        self.pauses.iter().any(ends_when_idle)
    }

    /// A hold whose time is up, or whose awaited site has been reached.
    pub(super) fn due(&mut self, tree: &mut Tree) -> Option<Tracee> {
        self.held.iter_mut().find_map(|held| {
            let when_idle = ends_when_idle(&self.pauses[held.pause]);
            (self.awaited[held.pause] || held.is_over(tree, when_idle)).then_some(held.tracee)
        })
    }

    pub(super) fn remove(&mut self, tracee: Tracee) -> Option<Held> {
        let index = self.held.iter().position(|held| held.tracee == tracee)?;
        Some(self.held.remove(index))
    }
}

fn ends_when_idle(pause: &Pause) -> bool {
    matches!(pause.until, Until::Idle | Until::Reached(_))
}
