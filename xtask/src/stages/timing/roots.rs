//! From the paused runs that failed to one race for each root.

use super::investigate::{Inquiry, Race, Verdict};
use super::record::SharedGroup;
use super::runner::{Patience, Runner};
use super::schedule::Schedule;
use super::suspect::Suspect;
use crate::exec::Stop;
use crate::hunt::TestId;
use crate::model::{Failure, Kind, Severity, Until};
use crate::stages::source::SourceLines;
use crate::stats::minimise;
use std::collections::HashMap;
use std::time::Duration;

/// How many sites with one failure are taken up before that failure is left alone.
pub(super) const SITES_PER_ROOT: usize = 3;

#[derive(Default)]
pub(super) struct Suspects {
    pub postponed: HashMap<TestId, Vec<(Suspect, SharedGroup)>>,
    pub fresh: HashMap<TestId, Vec<Suspect>>,
    /// Failures under a long pause with no known shape: most likely notes, and slow to confirm.
    pub later: HashMap<TestId, Vec<Suspect>>,
    /// Failures that mostly need no pause, or that only virtual time has.
    dismissed: Vec<(TestId, Failure)>,
    /// The tests with a race that is being checked in real time. Their further failures wait for
    /// that, since they may be more of the same.
    pub checked: HashMap<TestId, Vec<Suspect>>,
    sources: SourceLines,
}

/// Cuts a run of several tests down to two. `None` if no two suffice, or if their order is known
/// to be the cause.
pub(super) fn narrow(runner: &mut Runner, mut suspect: Suspect) -> Result<Option<Suspect>, Stop> {
    let Some((overlap, tests)) = suspect.overlap.take() else { return Ok(Some(suspect)) };
    let test = suspect.schedule.test;
    let mut findings = runner.hunt.known.tests[test].findings.iter();
    if findings.any(|it| it.kind == Kind::Order && it.failure.has_root_of(&suspect.failure)) {
        return Ok(None);
    }
    if suspect.known_race(&mut runner.hunt.known).is_some() {
        return Ok((suspect.schedule.company.len() == 2).then_some(suspect));
    }
    let matters = |&guest: &usize| test == tests[overlap.host] || test == tests[guest];
    let guests: Vec<usize> = overlap.guests.iter().copied().filter(matters).collect();
    let with = |guests: &[usize]| {
        let schedule = Schedule::of_overlap(&overlap.with_only(guests), &tests, test);
        schedule.in_virtual_time(suspect.schedule.is_virtual)
    };
    let guests = minimise(&guests, |guests| runner.fails(&with(guests)))?;
    Ok((guests.len() == 1).then(|| Suspect { schedule: with(&guests), ..suspect }))
}

/// A run that seems to hang, or is slow to fail, may be sitting out a timeout, which virtual time can skip.
pub(super) fn skip_its_timeout(runner: &mut Runner, suspect: Suspect) -> Result<Suspect, Stop> {
    /// From here up, a follow-up in real time takes the machine for ten seconds or more.
    const SLOW: Duration = Duration::from_millis(1500);
    // A pause that is there to let time pass is measured against the real clock.
    let yields = suspect.schedule.pauses[0].until == Until::Idle;
    let Some(took) = suspect.took.filter(|&took| suspect.hung || yields && took > SLOW) else {
        return Ok(suspect);
    };
    let schedule = suspect.schedule.in_virtual_time(true);
    let ran = runner.alone(&schedule, Patience::Short, false)?;
    match ran.failure().filter(|_| !ran.hung && ran.took < took * 3 / 4).cloned() {
        Some(failure) if !runner.control_fails(&schedule.control())? => {
            Ok(Suspect { schedule, failure, hung: false, took: None, ..suspect })
        }
        _ => Ok(suspect),
    }
}

impl Suspects {
    pub(super) fn dismiss(&mut self, test: TestId, failure: &Failure) {
        self.dismissed.push((test, failure.clone()));
    }

    pub(super) fn is_dismissed(&self, test: TestId, failure: &Failure) -> bool {
        self.dismissed.iter().any(|(other, it)| *other == test && it.has_root_of(failure))
    }

    /// Says whether some site fails with a pause within the tolerance, and moves it to the front.
    ///
    /// These pauses stretch, or one stall of the machine would put a lesser site before the best.
    pub(super) fn put_short_pauses_first(
        &self,
        runner: &mut Runner,
        root: &mut [Suspect],
    ) -> Result<bool, Stop> {
        let first = &root[0];
        if first.schedule.pauses_everywhere() {
            // It goes behind any single site that is waiting its turn.
            let mut waiting = self.later.get(&first.schedule.test).into_iter().flatten();
            return Ok(!waiting.any(|waiting| waiting.shares_root(first)));
        }
        let tolerance = runner.tolerance_millis();
        let race = first.known_race(&mut runner.hunt.known);
        let is_error = race.is_some_and(|race| race.severity == Severity::Error);
        if is_error || first.schedule.millis() <= tolerance || !first.schedule.company.is_empty() {
            return Ok(true);
        }
        let sites =
            root.iter().take(2 * SITES_PER_ROOT).take_while(|it| !it.schedule.pauses_everywhere());
        for index in 0..sites.count() {
            let schedule = &root[index].schedule;
            let shorter = schedule.with_millis(tolerance.min(schedule.millis()));
            if runner.fails(&shorter)? {
                root[..=index].rotate_right(1);
                root[0].fails_when_short = true;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The race behind failures with one root, unless it is known.
    pub(super) fn take_up(
        &mut self,
        runner: &mut Runner,
        group: &SharedGroup,
        root: Vec<Suspect>,
    ) -> Result<Option<Box<Race>>, Stop> {
        let test = root[0].schedule.test;
        let mut first_failed_run = root.iter().map(|suspect| suspect.number).min().unwrap_or(1);
        let mut other_sites = root.len() - 1;
        if let Some(known) = root[0].known_race(&mut runner.hunt.known) {
            if let Some(evidence) = &mut known.race {
                evidence.other_sites += root.len();
                other_sites = evidence.other_sites;
            }
            first_failed_run = known.first_failed_run;
            if known.severity == Severity::Error || !root[0].fails_when_short {
                return Ok(None);
            }
        }
        let group = group.borrow();
        let Some(passed) = group.recordings.get(&test) else { return Ok(None) };
        let mut inquiry = Inquiry { runner, sources: &mut self.sources, passed };
        let (mut race, mut unsteady) = (None, None);
        for suspect in root.iter().take(SITES_PER_ROOT) {
            match inquiry.examine(suspect)? {
                Verdict::Race(found) => {
                    race = Some(found);
                    break;
                }
                Verdict::Known => return Ok(None),
                Verdict::Unsteady => unsteady = unsteady.or(Some(suspect)),
                Verdict::Vanished if suspect.hung || suspect.schedule.is_virtual => {}
                Verdict::Vanished => inquiry.runner.hunt.known.note_vanished(test),
                Verdict::Innocent => {
                    // One that often fails by itself may only have had a row of bad luck.
                    let by_chance = inquiry.runner.hunt.known.tests[test].by_chance.is_some();
                    if suspect.schedule.company.is_empty() && !by_chance {
                        self.dismissed.push((test, suspect.failure.clone()));
                    }
                    break;
                }
            }
        }
        if let (None, Some(suspect)) = (&race, unsteady) {
            race = inquiry.examine_by_counting(suspect.schedule.clone())?;
        }
        match (&mut race, root[0].real_failure()) {
            (Some(race), _) => {
                (race.evidence.other_sites, race.first_failed_run) =
                    (other_sites, first_failed_run);
            }
            // A run that outlasted only the short limit did not fail.
            (None, Some(failure)) if !root[0].hung => {
                runner.hunt.known.tests[test].keep_failure(failure)
            }
            (None, _) => {}
        }
        Ok(race)
    }
}
