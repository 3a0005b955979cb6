//! Confirms in real time a race that was found and measured in virtual time.
//!
//! Its cause has held against a control with no other run active, so these runs only have to show
//! that skipping the waits did not make it. They mostly sleep, and so may overlap others.

use super::investigate::Race;
use super::record::SharedGroup;
use super::runner::{Patience, failed_after_its_pause};
use super::schedule::Schedule;
use super::sites::Sites;
use super::suspect::Suspect;
use super::{Experiment, Timing, finding};
use crate::hunt::{Agenda, Knowledge, Pass};
use crate::model::{Outcome, Trial};
use crate::stats::Comparison;
use std::cell::RefCell;
use std::rc::Rc;

/// With the pause, and without it: what [`EXPECTED`](crate::stats::Significance::EXPECTED) asks for.
const RUNS: u64 = 3;

/// One of the runs.
pub(crate) struct Check {
    is_paused: bool,
    race: Rc<RefCell<Race>>,
    group: SharedGroup,
}

impl Check {
    fn schedule(&self) -> Schedule {
        let schedule = &self.race.borrow().schedule;
        if self.is_paused { schedule.clone() } else { schedule.control() }
    }
}

impl<S: Sites> Timing<S> {
    pub(super) fn offer_checks(
        &mut self,
        race: Race,
        group: &SharedGroup,
        agenda: &mut Agenda<Self>,
    ) {
        let (test, schedule) = (race.schedule.test, race.schedule.in_virtual_time(false));
        let race =
            Rc::new(RefCell::new(Race { schedule, comparison: Comparison::default(), ..race }));
        self.suspects.checked.entry(test).or_default();
        for is_paused in [true, false].repeat(RUNS as usize) {
            let check = Check { is_paused, race: race.clone(), group: group.clone() };
            let cost = self.past.job_time(&check.schedule());
            agenda.run(test, Experiment::Check(check), cost).score(u32::MAX);
        }
    }

    pub(super) fn check_trial(&self, known: &Knowledge, check: &Check) -> Trial {
        Trial { backtraces: true, ..self.past.trial(known, &check.schedule(), Patience::Full) }
    }

    pub(super) fn take_check(
        &mut self,
        known: &mut Knowledge,
        Check { is_paused, race, group }: Check,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let mut so_far = race.borrow_mut();
        if is_paused {
            so_far.comparison.with.add(failed_after_its_pause(&ran));
        } else {
            so_far.comparison.without.add(!ran.passed());
        }
        if is_paused && failed_after_its_pause(&ran) {
            so_far.sample = ran;
        }
        drop(so_far);
        // Each run that is still to come has a share in it.
        let Some(mut race) = Rc::into_inner(race).map(RefCell::into_inner) else { return };
        let (test, Comparison { with, without, .. }) = (race.schedule.test, race.comparison);
        race.comparison.confirmed = with.failed == RUNS && without.failed == 0;
        let waiting = self.suspects.checked.remove(&test).unwrap_or_default();
        if race.comparison.confirmed {
            finding::enter(known, &self.past, race);
        } else if with.failed > 0 {
            // The overlap may be to blame, so it takes a follow-up that is all in real time.
            let suspect = Suspect::in_real_time(race.schedule, &race.sample, race.first_failed_run);
            match agenda.pass {
                Pass::Plan => self.postpone(known, suspect, &group),
                _ => self.offer_lead(suspect, &group, agenda),
            }
        } else if let Some(failure) = race.sample.failure() {
            self.suspects.dismiss(test, failure);
        }
        waiting.into_iter().for_each(|suspect| self.offer_lead(suspect, &group, agenda));
    }
}
