//! The stage of the hunt that pauses: makes the runs, and takes up each failure once.

use super::investigate::{Inquiry, Verdict};
use super::queue::{self, Job, Key, WHOLE_SHAPE};
use super::rig::{self, Patience, Rig};
use super::setup::Setup;
use super::source::Sources;
use super::suspect::{Suspect, by_root, known, same_root};
use super::{finding, record};
use crate::exec::Stop;
use crate::hunt::{CaseId, Hunt};
use crate::model::{Failure, Kind, Outcome, Recording, Severity, Stage};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::Instant;

/// How many sites with one failure are taken up before that failure is left alone.
const SITES_PER_ROOT: usize = 3;
/// After this many failures that could not be had again, a test's runs no longer overlap others.
const VANISHED_UNTIL_ALONE: u32 = 2;
/// The most runs between two looks at what they have shown, and so between two marks of progress.
const BATCH: usize = 96;

/// What lasts from one round to the next.
#[derive(Default)]
pub(crate) struct Search {
    tried: HashSet<Key>,
    paused_runs: HashMap<CaseId, u64>,
    vanished: HashMap<CaseId, u32>,
    /// Failures under a long pause with no known shape: most likely notes, and slow to confirm.
    later: Vec<Suspect>,
    /// Failures that mostly need no pause, which are for the other stages to explain.
    unprovoked: Vec<(CaseId, Failure)>,
    sources: Sources,
}

/// The tests of the run that failed after its pause.
fn failures<'o>(hunt: &Hunt, setup: &Setup, outcome: &'o Outcome) -> Vec<(CaseId, &'o Failure)> {
    if rig::missed_its_pause(outcome) {
        return Vec::new();
    }
    let target = hunt.place(setup.case).0;
    let others = (outcome.others.iter())
        .filter_map(|(test, status)| Some((hunt.case_of(target, test)?, status.failure()?)))
        .filter(|(case, _)| setup.company.contains(case));
    let own = outcome.failure().filter(|_| !hunt.is_extra(setup.case));
    others.chain(own.map(|failure| (setup.case, failure))).collect()
}

impl Search {
    /// Records each test afresh, since a recording is one schedule of many, and makes the best of
    /// the paused runs that no earlier round has made.
    pub(crate) fn round(&mut self, hunt: &mut Hunt, cases: &[CaseId]) -> Result<(), Stop> {
        let mut cases = VecDeque::from(cases.to_vec());
        let order = |&case: &CaseId| (hunt.is_through(case, Stage::Timing), hunt.place(case));
        cases.make_contiguous().sort_by_key(order);
        let rig = &mut Rig::for_round(hunt);
        while !cases.is_empty() && rig.has_time() {
            let recordings = record::record(rig, &mut cases)?;
            self.pause_all(rig, &recordings)?;
        }
        Ok(())
    }

    fn pause_all(
        &mut self,
        rig: &mut Rig,
        recordings: &BTreeMap<CaseId, Recording>,
    ) -> Result<(), Stop> {
        let mut jobs = queue::jobs(rig.hunt, recordings, &self.tried);
        self.mark_through(rig, recordings, &jobs);
        while !jobs.is_empty() && rig.has_time() {
            let ran = self.run_until_news(rig, &mut jobs)?;
            for mut group in by_root(self.suspects(rig, ran)?) {
                if self.put_short_pauses_first(rig, &mut group)? || group[0].promise >= WHOLE_SHAPE
                {
                    self.take_up(rig, recordings, group)?;
                } else {
                    self.later.extend(group);
                }
            }
            self.mark_through(rig, recordings, &jobs);
        }
        for group in by_root(std::mem::take(&mut self.later)) {
            if rig.has_time() && recordings.contains_key(&group[0].setup.case) {
                self.take_up(rig, recordings, group)?;
            } else {
                self.later.extend(group);
            }
        }
        self.mark_through(rig, recordings, &jobs);
        Ok(())
    }

    /// A test is through once every run that it is in has been made and looked into.
    fn mark_through(
        &self,
        rig: &mut Rig,
        recordings: &BTreeMap<CaseId, Recording>,
        jobs: &VecDeque<Job>,
    ) {
        let waiting: HashSet<CaseId> = (jobs.iter().flat_map(|job| job.setup.cases()))
            .chain(self.later.iter().map(|suspect| suspect.setup.case))
            .collect();
        for &case in recordings.keys().filter(|case| !waiting.contains(case)) {
            rig.hunt.mark(case, Stage::Timing);
        }
    }

    fn is_unprovoked(&self, case: CaseId, failure: &Failure) -> bool {
        self.unprovoked.iter().any(|(other, known)| *other == case && same_root(known, failure))
    }

    fn is_solitary(&self, setup: &Setup) -> bool {
        let vanishes = |case| self.vanished.get(&case).is_some_and(|&n| n >= VANISHED_UNTIL_ALONE);
        setup.cases().any(vanishes)
    }

    /// Makes runs from the front of `jobs`, several at once, until one fails in a way that is not
    /// yet a finding. Gives them in the order in which they began.
    fn run_until_news(
        &self,
        rig: &mut Rig,
        jobs: &mut VecDeque<Job>,
    ) -> Result<Vec<(Job, Outcome)>, Stop> {
        if self.is_solitary(&jobs[0].setup) {
            let outcome = rig.alone(&jobs[0].setup, Patience::Short, false)?;
            return Ok(jobs.drain(..1).zip([outcome]).collect());
        }
        let batch = jobs.iter().take(BATCH).map(|job| &job.setup);
        let batch = batch.take_while(|setup| !self.is_solitary(setup));
        let (width, ends) = (rig.width(batch.clone()), rig.ends);
        let batch: Vec<_> = batch.map(|setup| (setup, rig.usual_time(setup))).collect();
        let mut state = (Vec::<Outcome>::new(), false);
        rig.hunt.drive(
            width,
            &mut state,
            |hunt, (outcomes, has_news)| {
                let goes_on = !*has_news && ends.is_none_or(|ends| Instant::now() < ends);
                let index = outcomes.len();
                let &(setup, usual_time) = batch.get(index).filter(|_| goes_on)?;
                outcomes.push(Outcome::default());
                Some((index, rig::trial(hunt, setup, usual_time, Patience::Short)))
            },
            |hunt, (outcomes, has_news), index, _, outcome| {
                for (case, failure) in failures(hunt, batch[index].0, &outcome) {
                    *has_news |= known(hunt, Kind::Timing, case, failure).is_none()
                        && !self.is_unprovoked(case, failure);
                }
                outcomes[index] = outcome;
                Ok(())
            },
        )?;
        Ok(jobs.drain(..state.0.len()).zip(state.0).collect())
    }

    fn suspects(&mut self, rig: &mut Rig, ran: Vec<(Job, Outcome)>) -> Result<Vec<Suspect>, Stop> {
        let mut suspects = Vec::new();
        for (job, outcome) in ran {
            self.tried.insert(job.key());
            job.setup.cases().for_each(|case| *self.paused_runs.entry(case).or_default() += 1);
            for (case, failure) in failures(rig.hunt, &job.setup, &outcome) {
                if self.is_unprovoked(case, failure) {
                    continue;
                }
                let suspect = Suspect {
                    setup: job.setup.judging(case),
                    promise: job.promise,
                    failure: failure.clone(),
                    hung: outcome.hung,
                    fails_when_short: false,
                    number: self.paused_runs[&case],
                };
                suspects.extend(self.narrow(rig, &job, suspect)?);
            }
        }
        Ok(suspects)
    }

    fn first_to_fail(&self, rig: &mut Rig, setups: &[Setup]) -> Result<Option<usize>, Stop> {
        if !setups.iter().any(|setup| self.is_solitary(setup)) {
            return Ok(rig.together(setups)?.iter().position(rig::failed_after_its_pause));
        }
        for (index, setup) in setups.iter().enumerate() {
            if rig::failed_after_its_pause(&rig.settled(setup)?) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Cuts a scene down to two tests. `None` if no two suffice, or if their order is known to be
    /// the cause.
    fn narrow(
        &self,
        rig: &mut Rig,
        job: &Job,
        mut suspect: Suspect,
    ) -> Result<Option<Suspect>, Stop> {
        let Some((scene, cases)) = &job.scene else { return Ok(Some(suspect)) };
        let case = suspect.setup.case;
        if known(rig.hunt, Kind::Order, case, &suspect.failure).is_some() {
            return Ok(None);
        }
        if suspect.known_race(rig.hunt).is_some() {
            return Ok((suspect.setup.company.len() == 2).then_some(suspect));
        }
        let guests =
            scene.guests.iter().filter(|&&guest| case == cases[scene.host] || case == cases[guest]);
        let mut pairs: Vec<Setup> =
            guests.map(|&guest| Setup::of_scene(&scene.with_only(guest), cases, case)).collect();
        let failing = match pairs.len() {
            1 => Some(0),
            _ => self.first_to_fail(rig, &pairs)?,
        };
        Ok(failing.map(|index| {
            suspect.setup = pairs.swap_remove(index);
            suspect
        }))
    }

    /// Says whether some site fails with a pause within the tolerance, and moves it to the front.
    ///
    /// These pauses stretch, or one stall of the machine would put a lesser site before the best.
    fn put_short_pauses_first(&self, rig: &mut Rig, group: &mut [Suspect]) -> Result<bool, Stop> {
        if group[0].setup.pauses_everywhere() {
            // It goes behind any single site that is waiting its turn.
            return Ok(!self.later.iter().any(|waiting| waiting.shares_root(&group[0])));
        }
        let tolerance = rig.tolerance_millis();
        let is_error =
            group[0].known_race(rig.hunt).is_some_and(|race| race.severity == Severity::Error);
        if is_error || group[0].setup.millis() <= tolerance || !group[0].setup.company.is_empty() {
            return Ok(true);
        }
        let sites = group.iter().map(|suspect| &suspect.setup).take(2 * SITES_PER_ROOT);
        let shorter: Vec<Setup> = (sites.take_while(|setup| !setup.pauses_everywhere()))
            .map(|setup| setup.with_millis(tolerance.min(setup.millis())))
            .collect();
        let Some(index) = self.first_to_fail(rig, &shorter)? else { return Ok(false) };
        group[..=index].rotate_right(1);
        group[0].fails_when_short = true;
        Ok(true)
    }

    /// Makes one finding of failures with one root.
    fn take_up(
        &mut self,
        rig: &mut Rig,
        recordings: &BTreeMap<CaseId, Recording>,
        group: Vec<Suspect>,
    ) -> Result<(), Stop> {
        let case = group[0].setup.case;
        let mut first_failed_run = group.iter().map(|suspect| suspect.number).min().unwrap_or(1);
        let mut other_sites = group.len() - 1;
        if let Some(known) = group[0].known_race(rig.hunt) {
            if let Some(evidence) = &mut known.race {
                evidence.other_sites += group.len();
                other_sites = evidence.other_sites;
            }
            first_failed_run = known.first_failed_run;
            if known.severity == Severity::Error || !group[0].fails_when_short {
                return Ok(());
            }
        }
        let mut inquiry = Inquiry { rig, sources: &mut self.sources, passed: &recordings[&case] };
        let (mut race, mut unsteady) = (None, None);
        for suspect in group.iter().take(SITES_PER_ROOT) {
            match inquiry.examine(suspect)? {
                Verdict::Race(found) => {
                    race = Some(found);
                    break;
                }
                Verdict::Unsteady => unsteady = unsteady.or(Some(suspect)),
                Verdict::Vanished => {
                    *self.vanished.entry(case).or_default() += u32::from(!suspect.hung)
                }
                Verdict::Innocent => {
                    let is_alone = suspect.setup.company.is_empty();
                    self.unprovoked.extend(is_alone.then(|| (case, suspect.failure.clone())));
                    break;
                }
            }
        }
        if let (None, Some(suspect)) = (&race, unsteady) {
            race = inquiry.examine_by_counting(suspect.setup.clone())?;
        }
        let Some(mut race) = race else { return Ok(()) };
        race.evidence.other_sites = other_sites;
        finding::enter(rig, *race, first_failed_run)
    }
}
