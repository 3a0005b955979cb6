//! From a paused run that failed to a confirmed and explained race.

use super::classify::{Bisection, Observations, classify};
use super::explain::Failed;
use super::rank::{LONGEST_MILLIS, OVER_A_SECOND_MILLIS};
use super::rig::{Patience, Rig};
use super::setup::Setup;
use super::source::Sources;
use super::{Evidence, words};
use crate::judge::{Comparison, Doubt, compare};
use crate::lab::{Outcome, Stop};
use crate::report::Source;
use crate::trace::{Act, Pause, Place, Recording, Side, Until, target};
use std::time::Duration;

/// Added to the smallest failing pause, so that the replay fails on a slower machine too.
const MARGIN_MILLIS: u64 = 150;
/// The pause that is set across a second's boundary.
const BOUNDARY_MILLIS: u64 = 100;
/// Rounds and controls in each. Either way, chance explains the result less than once in 1,000.
const USUAL_ROUNDS: (u64, u64) = (7, 1);
const FEW_ROUNDS: (u64, u64) = (3, 6);

pub(super) struct Race {
    pub setup: Setup,
    /// A run that failed.
    pub sample: Outcome,
    pub comparison: Comparison,
    pub evidence: Evidence,
}

pub(super) enum Verdict {
    Race(Box<Race>),
    /// It does not fail when it runs alone.
    Vanished,
    /// It does, but not every time.
    Unsteady,
    /// It fails without the pause too.
    Innocent,
}

pub(super) struct Inquiry<'a, 'h> {
    pub rig: &'a mut Rig<'h>,
    pub sources: &'a mut Sources,
    /// The test alone, with no pause.
    pub passed: &'a Recording,
}

fn recording(outcome: &Outcome) -> Option<&Recording> {
    outcome.trace.as_ref().map(|trace| &trace.recording)
}

impl Inquiry<'_, '_> {
    fn fails(&mut self, setup: &Setup) -> Result<bool, Stop> {
        Ok(self.rig.alone(setup, Patience::Short, false)?.failed())
    }

    /// `hung` says that the run which raised the suspicion did not end.
    pub(super) fn examine(&mut self, mut setup: Setup, hung: bool) -> Result<Verdict, Stop> {
        // A test may only be sitting out a long back-off, so a hang must outlast the full limit.
        let mut first = self.rig.alone(&setup, Patience::Full, true)?;
        if !first.failed()
            && !hung
            && setup.millis() < OVER_A_SECOND_MILLIS
            && setup.pauses[0].site().is_some()
        {
            // A pause that crosses a second by luck, or is on the edge of a budget.
            setup = setup.with_millis(OVER_A_SECOND_MILLIS);
            setup.pauses[0].until = Until::Elapsed;
            first = self.rig.alone(&setup, Patience::Full, true)?;
        }
        if !first.failed() {
            return Ok(Verdict::Vanished);
        }
        if self.fails(&setup.control())? && self.fails(&setup.control())? {
            return Ok(Verdict::Innocent);
        }
        let cost =
            if first.hung { self.rig.trial(&setup, Patience::Short).limit } else { first.took };
        let seen = self.measure(&setup, &first, cost)?;

        let shorter =
            (seen.smallest_ms + MARGIN_MILLIS.max(seen.smallest_ms / 4)).next_multiple_of(10);
        let is_shorter = shorter < setup.millis() && seen.across_a_second_ms.is_none();
        let shortened = is_shorter.then(|| setup.with_millis(shorter));
        for setup in shortened.into_iter().chain([setup]) {
            if let Some((comparison, last)) = self.confirm(&setup, cost)? {
                let sample = if first.hung { first } else { last };
                return Ok(Verdict::Race(self.explain(setup, sample, seen, comparison)));
            }
        }
        Ok(Verdict::Unsteady)
    }

    /// The last resort for a failure that no pause brings about every time.
    pub(super) fn examine_by_counting(&mut self, setup: Setup) -> Result<Option<Box<Race>>, Stop> {
        let (control, mut failed) = (setup.control(), None);
        let counts = compare(Doubt::STRICT, |paused| {
            let outcome =
                self.rig.alone(if paused { &setup } else { &control }, Patience::Full, paused)?;
            let has_failed = outcome.failed();
            if paused && has_failed {
                failed = Some(outcome);
            }
            Ok::<_, Stop>(has_failed)
        })?;
        let Some(failed) = failed.filter(|_| counts.confirmed) else { return Ok(None) };
        let seen = self.measure(&setup, &failed, failed.took)?;
        Ok(Some(self.explain(setup, failed, seen, counts)))
    }

    /// Runs the pause and its control in turns. The pause must fail every time.
    fn confirm(
        &mut self,
        setup: &Setup,
        cost: Duration,
    ) -> Result<Option<(Comparison, Outcome)>, Stop> {
        // Beyond this, a few paused runs and more controls are the quicker way to be as sure.
        const COSTLY: Duration = Duration::from_millis(900);
        let control = setup.control();
        let is_few = cost > COSTLY && cost > 6 * self.rig.usual_time(&control);
        let (rounds, controls) = if is_few { FEW_ROUNDS } else { USUAL_ROUNDS };
        let Comparison { mut with, mut without, .. } = Comparison::default();
        let mut last = Outcome::default();
        // A bug that also fails by chance needs more rounds to stand out, up to a point.
        while with.runs < rounds + 3 * without.failed {
            last = self.rig.alone(setup, Patience::Short, true)?;
            with.add(last.failed());
            for _ in 0..controls {
                without.add(self.fails(&control)?);
            }
            if !last.failed() || without.failed > 1 + without.runs / 4 {
                return Ok(None);
            }
        }
        Ok(Some((Comparison { with, without, confirmed: true }, last)))
    }

    /// The further runs that tell the smallest pause and the nature. They stop while there is still
    /// time to confirm.
    fn measure(
        &mut self,
        setup: &Setup,
        failing: &Outcome,
        cost: Duration,
    ) -> Result<Observations, Stop> {
        let main = &setup.pauses[0];
        let tolerance = self.rig.tolerance_millis();
        let mut seen = Observations {
            smallest_ms: main.millis,
            takes_port: main.take_port,
            ..Observations::default()
        };
        let has_time = |rig: &Rig| rig.hunt.lab.time_left().is_none_or(|left| left > cost * 9);
        if main.take_port {
            return Ok(seen);
        }
        if setup.company.is_empty()
            && has_time(self.rig)
            && self.hangs_on_a_second(setup, failing)?
        {
            return Ok(Observations {
                smallest_ms: BOUNDARY_MILLIS,
                across_a_second_ms: Some(BOUNDARY_MILLIS),
                ..seen
            });
        }
        let mut bisection = Bisection::new(main.millis, tolerance);
        while let Some(millis) = bisection.next()
            && (millis == tolerance || (has_time(self.rig) && !failing.hung))
        {
            let shorter = setup.with_millis(millis);
            // One stall of the machine must not turn a note into an error.
            let failed = self.fails(&shorter)?
                && (millis != tolerance || failing.hung || self.fails(&shorter)?);
            bisection.note(millis, failed);
        }
        seen.smallest_ms = bisection.fails;
        if let ([_], Some(site)) = (&setup.pauses[..], main.site()) {
            seen.fails_at_start = match self.at_start(setup, failing, bisection.fails) {
                _ if site.call.act == Act::Start => Some(true),
                Some(moved) => Some(self.fails(&moved)?),
                None => None,
            };
        }
        Ok(seen)
    }

    /// The same pause at the start of the thread, or just after the process's last exec.
    fn at_start(&self, setup: &Setup, failing: &Outcome, smallest: u64) -> Option<Setup> {
        let recording = recording(failing)?;
        let task = recording.steps.get(recording.holds.first()?.step)?.task;
        let start =
            recording.steps.iter().find(|step| step.task == task && step.act() == Act::Start)?;
        let millis = setup.millis().min(smallest + MARGIN_MILLIS);
        let pause = Pause {
            place: Place::Site(start.site(Side::After)),
            millis,
            ..setup.pauses[0].clone()
        };
        Some(Setup { pauses: vec![pause], ..setup.clone() })
    }

    /// Whether a short pause fails just when a new second begins in it. An earlier pause sets the
    /// run's phase.
    fn hangs_on_a_second(&mut self, setup: &Setup, failing: &Outcome) -> Result<bool, Stop> {
        let Some(recording) = recording(failing) else { return Ok(false) };
        let ([main], Some(hold)) = (&setup.pauses[..], recording.holds.first()) else {
            return Ok(false);
        };
        if main.until != Until::Elapsed {
            return Ok(false);
        }
        let earlier = || recording.steps[..hold.step].iter().rev();
        let read = earlier().find(|step| step.call.target == target::WALL_CLOCK);
        // With no read, the earlier time may be a file's.
        let file = || {
            earlier()
                .find(|step| step.act() == Act::Create)
                .filter(|_| recording.steps[hold.step].act() != Act::Clock)
        };
        let Some(anchor) = read.or_else(file) else { return Ok(false) };
        let at_phase = |phase| {
            let mut setup = setup.with_millis(BOUNDARY_MILLIS);
            let place = Place::Site(anchor.site(Side::Before));
            setup.pauses.push(Pause {
                place,
                millis: LONGEST_MILLIS,
                until: Until::WallMillis(phase),
                ..main.clone()
            });
            setup
        };
        let (late, early) = (at_phase(1000 - BOUNDARY_MILLIS as u32 * 3 / 4), at_phase(200));
        // A stall can carry either run over the boundary, so each gets a second chance.
        Ok((self.fails(&late)? || self.fails(&late)?)
            && !(self.fails(&early)? && self.fails(&early)?))
    }

    fn explain(
        &mut self,
        setup: Setup,
        sample: Outcome,
        mut seen: Observations,
        comparison: Comparison,
    ) -> Box<Race> {
        let tests = if setup.company.is_empty() {
            std::slice::from_ref(&setup.case)
        } else {
            &setup.company
        };
        let tests: Vec<String> = tests.iter().map(|&test| self.rig.name(test).into()).collect();
        let failed =
            recording(&sample).and_then(|recording| Failed::new(recording, &tests, self.passed));
        seen.other_test = setup.others().next().map(|other| self.rig.name(other).into());
        if let Some(failed) = &failed {
            let deed = |step| format!("{} {}", failed.who_did(step), words::outcome(step));
            seen.expired = failed.expired().map(deed);
            seen.slept = failed.slept().map(deed);
            seen.early_look = failed.early_look().map(deed);
            seen.alone = failed.is_alone();
        }
        let root = match &self.rig.hunt.report.source {
            Source::Cargo { workspace, .. } => workspace,
            Source::Command { directory, .. } => directory,
        };
        let (nature, reasons) = classify(&seen, self.rig.tolerance_millis());
        let evidence = Evidence {
            nature,
            reasons,
            meanwhile: failed.as_ref().and_then(Failed::summary),
            smallest_pause_ms: seen.smallest_ms,
            other_test: seen.other_test,
            other_sites: 0,
            source: failed.as_ref().and_then(|failed| self.sources.of(failed.hold, root)),
            lanes: failed.as_ref().map(Failed::lanes).unwrap_or_default(),
        };
        Box::new(Race { setup, sample, comparison, evidence })
    }
}
