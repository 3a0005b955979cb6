//! Takes up the failures under pauses, each root once.

use super::candidates::Candidate;
use super::investigate::{Inquiry, Verdict};
use super::record::SharedGroup;
use super::runner::{self, Runner};
use super::schedule::Schedule;
use super::score::WHOLE_SHAPE;
use super::sites::Sites;
use super::suspect::{Suspect, by_root, known_finding};
use super::{Experiment, Lead, Timing, finding};
use crate::exec::Stop;
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, TestId, Urgency};
use crate::model::{Failure, Kind, Outcome, Severity};
use crate::stages::source::SourceLines;
use crate::stats::minimise;
use std::collections::HashMap;
use std::time::Duration;

/// How many sites with one failure are taken up before that failure is left alone.
const SITES_PER_ROOT: usize = 3;

/// About how many runs it takes to confirm a race and to measure its smallest pause.
const RUNS: u32 = 16;

/// From here up, those runs take the whole machine for ten seconds or more. In the plan, such a
/// test gets them only if it also fails with a pause within the tolerance, which is surely an error.
const SLOW_TEST: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct Suspects {
    postponed: HashMap<TestId, Vec<(Suspect, SharedGroup)>>,
    fresh: HashMap<TestId, Vec<Suspect>>,
    /// Failures under a long pause with no known shape: most likely notes, and slow to confirm.
    later: HashMap<TestId, Vec<Suspect>>,
    /// Failures that mostly need no pause, which are for the other stages to explain.
    unprovoked: Vec<(TestId, Failure)>,
    sources: SourceLines,
}

impl<S: Sites> Timing<S> {
    /// Offers a lead for each hunted test of the run that failed after its pause.
    pub(super) fn take_failures(
        &mut self,
        known: &mut Knowledge,
        candidate: &Candidate,
        group: &SharedGroup,
        ran: &Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let schedule = &candidate.schedule;
        let others = ran.others.iter();
        let others = others
            .filter_map(|(name, it)| Some((known.named(schedule.test, name)?, it.failure()?)));
        let failures: Vec<_> = others.chain(ran.failure().map(|it| (schedule.test, it))).collect();
        for (test, failure) in failures.into_iter().filter(|_| !runner::missed_its_pause(ran)) {
            let mut unprovoked = self.suspects.unprovoked.iter();
            let is_unprovoked =
                unprovoked.any(|(other, it)| *other == test && it.has_root_of(failure));
            if is_unprovoked || !known.tests[test].is_live() {
                continue;
            }
            let suspect = Suspect {
                schedule: schedule.judging(test),
                overlap: candidate.overlap.clone(),
                score: candidate.score,
                failure: failure.clone(),
                hung: ran.hung,
                fails_when_short: false,
                number: self.paused_runs[&test],
            };
            if let Some(race) =
                suspect.known_race(known).filter(|it| it.severity == Severity::Error)
            {
                race.race.iter_mut().for_each(|evidence| evidence.other_sites += 1);
                continue;
            }
            let tolerance = known.options.tolerance.as_millis() as u64;
            let is_slow = agenda.pass == Pass::Plan && known.tests[test].took() >= SLOW_TEST;
            let is_one_site = schedule.company.is_empty() && !schedule.pauses_everywhere();
            if !is_slow || is_one_site && schedule.millis() <= tolerance {
                self.offer_lead(suspect, group, agenda);
            } else if is_one_site {
                let shorter = schedule.with_millis(tolerance);
                let cost = self.memory.job_time(&shorter);
                let run = Experiment::Shorter(shorter, suspect.into(), group.clone());
                agenda.run(test, run, cost).score(u32::MAX);
            } else {
                self.postpone(known, suspect, group);
            }
        }
    }

    pub(super) fn offer_lead(
        &mut self,
        suspect: Suspect,
        group: &SharedGroup,
        agenda: &mut Agenda<Self>,
    ) {
        let test = suspect.schedule.test;
        let fresh = self.suspects.fresh.entry(test).or_default();
        if fresh.is_empty() {
            // Most long pauses are put off after a try or two at a short one.
            let runs = if suspect.score >= WHOLE_SHAPE { RUNS } else { 2 };
            let cost = self.memory.usual_time(&suspect.schedule) * runs;
            let lead = agenda.lead(test, Lead::Paused(test, group.clone(), false), cost);
            lead.score(suspect.score).about(&suspect.failure);
        }
        fresh.push(suspect);
    }

    /// Leaves a slow test's failure for after the plan. Until then it is reported as unconfirmed.
    pub(super) fn postpone(
        &mut self,
        known: &mut Knowledge,
        suspect: Suspect,
        group: &SharedGroup,
    ) {
        let test = suspect.schedule.test;
        if !suspect.hung {
            known.tests[test].keep_failure(&suspect.failure);
        }
        self.suspects.postponed.entry(test).or_default().push((suspect, group.clone()));
    }

    pub(super) fn offer_postponed(&mut self, test: TestId, agenda: &mut Agenda<Self>) {
        for (suspect, group) in self.suspects.postponed.remove(&test).unwrap_or_default() {
            self.offer_lead(suspect, &group, agenda);
        }
    }

    pub(super) fn take_up_all(
        &mut self,
        hunt: &mut Hunt,
        test: TestId,
        group: &SharedGroup,
        is_last: bool,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        let runner = &mut Runner { hunt, memory: &mut self.memory };
        let suspects = &mut self.suspects;
        if is_last {
            let mut roots = by_root(suspects.later.remove(&test).unwrap_or_default()).into_iter();
            return roots.try_for_each(|root| suspects.take_up(runner, group, root));
        }
        let mut narrowed = Vec::new();
        for suspect in suspects.fresh.remove(&test).unwrap_or_default() {
            // One pair for each root will do, and it is dear to find.
            let has_pair = narrowed.iter().any(|other: &Suspect| other.shares_root(&suspect));
            if suspect.schedule.company.len() <= 2 || !has_pair {
                narrowed.extend(narrow(runner, suspect)?);
            }
        }
        for mut root in by_root(narrowed) {
            if suspects.put_short_pauses_first(runner, &mut root)? || root[0].score >= WHOLE_SHAPE {
                suspects.take_up(runner, group, root)?;
                continue;
            }
            let later = suspects.later.entry(test).or_default();
            if later.is_empty() {
                let cost: Duration = runner.memory.usual_time(&root[0].schedule) * RUNS;
                let lead = agenda.lead(test, Lead::Paused(test, group.clone(), true), cost);
                lead.urgency(Urgency::Last).about(&root[0].failure);
            }
            later.extend(root);
        }
        Ok(())
    }
}

/// Cuts a run of several tests down to two. `None` if no two suffice, or if their order is known
/// to be the cause.
fn narrow(runner: &mut Runner, mut suspect: Suspect) -> Result<Option<Suspect>, Stop> {
    let Some((overlap, tests)) = suspect.overlap.take() else { return Ok(Some(suspect)) };
    let test = suspect.schedule.test;
    if known_finding(&mut runner.hunt.known, Kind::Order, test, &suspect.failure).is_some() {
        return Ok(None);
    }
    if suspect.known_race(&mut runner.hunt.known).is_some() {
        return Ok((suspect.schedule.company.len() == 2).then_some(suspect));
    }
    let matters = |&guest: &usize| test == tests[overlap.host] || test == tests[guest];
    let guests: Vec<usize> = overlap.guests.iter().copied().filter(matters).collect();
    let with = |guests: &[usize]| Schedule::of_overlap(&overlap.with_only(guests), &tests, test);
    let guests = minimise(&guests, |guests| runner.fails(&with(guests)))?;
    Ok((guests.len() == 1).then(|| Suspect { schedule: with(&guests), ..suspect }))
}

impl Suspects {
    /// Says whether some site fails with a pause within the tolerance, and moves it to the front.
    ///
    /// These pauses stretch, or one stall of the machine would put a lesser site before the best.
    fn put_short_pauses_first(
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

    /// Makes one finding of failures with one root.
    fn take_up(
        &mut self,
        runner: &mut Runner,
        group: &SharedGroup,
        root: Vec<Suspect>,
    ) -> Result<(), Stop> {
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
                return Ok(());
            }
        }
        let group = group.borrow();
        let Some(passed) = group.recordings.get(&test) else { return Ok(()) };
        let mut inquiry = Inquiry { runner, sources: &mut self.sources, passed };
        let (mut race, mut unsteady) = (None, None);
        for suspect in root.iter().take(SITES_PER_ROOT) {
            match inquiry.examine(suspect)? {
                Verdict::Race(found) => {
                    race = Some(found);
                    break;
                }
                Verdict::Known => return Ok(()),
                Verdict::Unsteady => unsteady = unsteady.or(Some(suspect)),
                Verdict::Vanished if suspect.hung => {}
                Verdict::Vanished => inquiry.runner.hunt.known.note_vanished(test),
                Verdict::Innocent => {
                    let is_alone = suspect.schedule.company.is_empty();
                    self.unprovoked.extend(is_alone.then(|| (test, suspect.failure.clone())));
                    break;
                }
            }
        }
        if let (None, Some(suspect)) = (&race, unsteady) {
            race = inquiry.examine_by_counting(suspect.schedule.clone())?;
        }
        match race {
            Some(mut race) => {
                race.evidence.other_sites = other_sites;
                finding::enter(runner, *race, first_failed_run);
            }
            // A run that outlasted only the short limit did not fail.
            None if root[0].hung => {}
            None => runner.hunt.known.tests[test].keep_failure(&root[0].failure),
        }
        Ok(())
    }
}
