//! Finds races by pausing one task at one site: a system call, or an access to memory.
//!
//! ```text
//! record ── rank, company ── candidates ── follow_up, roots ── investigate, measure ── classify, explain ── real_time ── finding
//! ```
//!
//! This file offers the recorded and the paused runs. `roots`, `investigate` and `measure` make
//! runs alone, all through `runner`. The rest are functions of recordings.

mod advice;
mod candidates;
mod classify;
mod company;
mod explain;
mod finding;
mod follow_up;
mod investigate;
mod measure;
mod memory;
mod rank;
mod real_time;
mod record;
mod roots;
mod runner;
mod schedule;
mod score;
mod sites;
mod suspect;
mod test_run;
mod words;

pub(super) use memory::Accesses;
pub(super) use sites::Calls;

use crate::exec::Stop;
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{Outcome, StageId, Trial};
use candidates::{Candidate, Tried};
use record::SharedGroup;
use roots::Suspects;
use runner::{Past, Patience};
use schedule::Schedule;
use sites::{Recorded, Sites};
use std::collections::HashMap;
use suspect::Suspect;

/// In the plan, a smaller group is joined by the tests around it, as partners in races between
/// tests. They are recorded and paused, and get no finding.
const LEAST_GROUP: usize = 16;

/// The most tests whose recordings are held at once, in the plan and after it.
const GROUP: (usize, usize) = (128, 1024);

#[derive(Default)]
pub(super) struct Timing<S> {
    sites: S,
    tried: Tried,
    paused_runs: HashMap<TestId, u64>,
    past: Past,
    suspects: Suspects,
}

pub(super) enum Experiment {
    Record(TestId, SharedGroup, Recorded),
    Pause(Candidate, SharedGroup),
    /// A pause that has failed, cut to the tolerance.
    Shorter(Schedule, Box<Suspect>, SharedGroup),
    Check(real_time::Check),
}

pub(super) enum Lead {
    /// Its recorded run failed.
    Record(TestId, SharedGroup, Box<Outcome>),
    /// It has failed under a pause. With `true`, even a failure that looks like a note is taken up.
    Paused(TestId, SharedGroup, bool),
}

impl<S: Sites> Stage for Timing<S> {
    type Experiment = Experiment;
    type Lead = Lead;
    const ID: StageId = S::ID;
    const SHARE: u32 = S::SHARE;
    const RUNS: u32 = S::RUNS;
    const WAITS_FOR_RECORDING: bool = matches!(S::RECORDED, Recorded::Accesses);

    fn group_size(&self, pass: Pass) -> Option<usize> {
        Some(if pass == Pass::Plan { GROUP.0 } else { GROUP.1 })
    }

    /// Records each test afresh in each pass, since a recording is one schedule of many.
    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        for &test in group {
            S::excuse(known, test);
            self.offer_postponed(test, agenda);
        }
        let size = if agenda.pass == Pass::Plan { LEAST_GROUP } else { GROUP.1 };
        let mut members = known.with_neighbours(group, size);
        let is_worth_it = |&test: &TestId| self.sites.is_worth_recording(known, test, agenda.pass);
        // Neighbours are recorded only as partners.
        let needs_partners = group.iter().any(is_worth_it);
        members.retain(|test| needs_partners && is_worth_it(test));
        record::offer_all(known, group, members, agenda);
    }

    fn start(
        &mut self,
        known: &Knowledge,
        run: &mut Experiment,
        agenda: &mut Agenda<Self>,
    ) -> Option<Trial> {
        match run {
            Experiment::Record(test, group, stops) => {
                self.first_trial(known, *test, group, *stops, agenda)
            }
            Experiment::Pause(it, _) => {
                let trial = self.past.trial(known, &it.schedule, Patience::Short);
                Some(Trial { record: it.is_recorded, ..trial })
            }
            Experiment::Shorter(it, ..) => Some(self.past.trial(known, it, Patience::Short)),
            Experiment::Check(check) => Some(self.check_trial(known, check)),
        }
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        run: Experiment,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        match run {
            Experiment::Check(check) => self.take_check(known, check, ran, agenda),
            Experiment::Record(test, group, Recorded::ClockReads) if record::is_too_slow(&ran) => {
                record::offer(known, test, &group, Recorded::Nothing, agenda);
            }
            // Virtual time has just proved to be of no use for it.
            Experiment::Record(test, group, stops)
                if ran.in_virtual_time
                    && !ran.passed()
                    && known.virtual_time(&[test]).is_none() =>
            {
                record::offer(known, test, &group, stops, agenda);
            }
            Experiment::Shorter(_, suspect, group) => match runner::failed_after_its_pause(&ran) {
                true => self.offer_lead(*suspect, &group, agenda),
                false => self.postpone(known, *suspect, &group),
            },
            Experiment::Record(test, group, _) => {
                self.take_first_recording(known, test, group, ran, agenda)
            }
            Experiment::Pause(candidate, group) => {
                for test in candidate.schedule.tests() {
                    *self.paused_runs.entry(test).or_default() += 1;
                }
                self.take_failures(known, &candidate, &group, &ran, agenda);
                self.offer_opened(known, &candidate, &group, &ran, agenda);
            }
        }
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        lead: Lead,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        match lead {
            Lead::Record(test, group, first) => {
                self.record_alone(hunt, test, group, *first, agenda)
            }
            Lead::Paused(test, group, is_last) => {
                self.take_up_all(hunt, test, &group, is_last, agenda)
            }
        }
    }
}
