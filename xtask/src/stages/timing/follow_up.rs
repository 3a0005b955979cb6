//! Decides when each failure under a pause is taken up.

use super::candidates::Candidate;
use super::record::SharedGroup;
use super::roots::{SITES_PER_ROOT, narrow, skip_its_timeout};
use super::runner::{self, Runner};
use super::score::WHOLE_SHAPE;
use super::sites::Sites;
use super::suspect::{Suspect, by_root};
use super::{Experiment, Lead, Timing, finding};
use crate::exec::Stop;
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, TestId, Urgency};
use crate::model::{Outcome, Severity};
use std::time::Duration;

/// About how many runs it takes to confirm a race and to measure its smallest pause.
const RUNS: u32 = 16;

/// From here up, those runs take the whole machine for ten seconds or more. In the plan, such a
/// test gets them only if it also fails with a pause within the tolerance, which is surely an error.
const SLOW_TEST: Duration = Duration::from_millis(400);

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
            if self.suspects.is_dismissed(test, failure) || !known.tests[test].is_live() {
                continue;
            }
            let suspect = Suspect {
                schedule: schedule.judging(test).in_virtual_time(ran.in_virtual_time),
                overlap: candidate.overlap.clone(),
                score: candidate.score,
                failure: failure.clone(),
                hung: ran.hung,
                took: (!ran.in_virtual_time).then_some(ran.took),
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
            let is_slow = agenda.pass == Pass::Plan
                && !ran.in_virtual_time
                && known.tests[test].took() >= SLOW_TEST;
            let is_one_site = schedule.company.is_empty() && !schedule.pauses_everywhere();
            if !is_slow || is_one_site && schedule.millis() <= tolerance {
                self.offer_lead(suspect, group, agenda);
            } else if is_one_site {
                let shorter = suspect.schedule.with_millis(tolerance);
                let cost = self.past.job_time(&shorter);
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
            let cost = self.past.usual_time(&suspect.schedule) * runs;
            let lead = agenda.lead(test, Lead::Paused(test, group.clone(), false), cost);
            lead.score(suspect.score);
            suspect.real_failure().map(|failure| lead.about(failure));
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
        let waiting = if is_last { &mut self.suspects.later } else { &mut self.suspects.fresh };
        let mut suspects = waiting.remove(&test).unwrap_or_default();
        if let Some(waiting) = self.suspects.checked.get_mut(&test) {
            waiting.append(&mut suspects);
        }
        suspects.retain(|it| !self.suspects.is_dismissed(test, &it.failure));
        let runner = &mut Runner { hunt, past: &mut self.past };
        let mut narrowed: Vec<Suspect> = Vec::new();
        for (place, suspect) in suspects.into_iter().enumerate() {
            let is_worth_a_try = !is_last && place < SITES_PER_ROOT;
            let suspect = if is_worth_a_try { skip_its_timeout(runner, suspect)? } else { suspect };
            // One pair for each root will do, and it is dear to find.
            let has_pair = narrowed.iter().any(|other| other.shares_root(&suspect));
            if suspect.schedule.company.len() <= 2 || !has_pair {
                narrowed.extend(narrow(runner, suspect)?);
            }
        }
        for mut root in by_root(narrowed) {
            let runner = &mut Runner { hunt, past: &mut self.past };
            if let Some(waiting) = self.suspects.checked.get_mut(&test) {
                waiting.extend(root);
                continue;
            }
            let is_now = is_last
                || self.suspects.put_short_pauses_first(runner, &mut root)?
                || root[0].score >= WHOLE_SHAPE
                || root[0].schedule.is_virtual;
            if !is_now {
                let later = self.suspects.later.entry(test).or_default();
                if later.is_empty() {
                    let cost: Duration = self.past.usual_time(&root[0].schedule) * RUNS;
                    let lead = agenda.lead(test, Lead::Paused(test, group.clone(), true), cost);
                    lead.urgency(Urgency::Last).about(&root[0].failure);
                }
                later.extend(root);
                continue;
            }
            match self.suspects.take_up(runner, group, root)? {
                Some(race) if race.schedule.is_virtual => self.offer_checks(*race, group, agenda),
                Some(race) => finding::enter(&mut hunt.known, &self.past, *race),
                None => {}
            }
        }
        Ok(())
    }
}
