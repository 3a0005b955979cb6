//! The stage that runs a test at other times, and with a wall clock that misbehaves.
//!
//! ```text
//! moments ── follow_up ── pattern ── words
//! ```

mod calendar;
mod follow_up;
mod moments;
mod pattern;
#[cfg(test)]
mod tests;
mod words;

pub(super) use follow_up::passes_on_another_day;

use crate::exec::{Stop, has_zone};
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{ClockUse, Failure, Family, Outcome, Provocation, StageId, Trial};
use calendar::Setting;
use std::time::Duration;

/// In the plan, a test's runs may take about this much processor time, though it gets two in any
/// case. That is all six for a small test, and two for one that starts several programs.
const CPU_IN_PLAN: (Duration, usize) = (Duration::from_millis(60), 2);

/// Enough to see a test pass that often fails by chance.
const RECORDINGS: u32 = 4;

/// How many moments each later pass draws for a test.
const RANDOM_MOMENTS: usize = 8;

/// About how many runs it takes to find a pattern, and how many more to confirm it in real time.
const RUNS_FOR_A_FINDING: (u32, u32) = (40, 17);

pub(super) struct Clocks;

pub(super) enum Experiment {
    /// To see whether it reads the clock, where no other stage has. With the number of tries so far.
    Record(TestId, u32),
    At(TestId, Setting),
}

pub(super) struct Suspect(TestId, Setting, Failure);

impl Stage for Clocks {
    type Experiment = Experiment;
    type Lead = Suspect;
    const ID: StageId = StageId::Clock;
    const SHARE: u32 = 2;
    const RUNS: u32 = 1;
    const WAITS_FOR_RECORDING: bool = true;

    fn group_size(&self, _: Pass) -> Option<usize> {
        Some(32)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        for &test in group {
            match known.tests[test].clock_use {
                Some(seen) => offer(known, test, seen, agenda),
                None if known.tests[test].rules_out(&Family::Clock.to_string()) => {}
                None => _ = agenda.run(test, Experiment::Record(test, 1), known.cost(&[test])),
            }
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        run: &mut Experiment,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        Some(match *run {
            Experiment::Record(test, _) => recorded(known, test),
            Experiment::At(test, setting) => follow_up::quick_trial(known, test, setting),
        })
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        run: Experiment,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        match run {
            Experiment::Record(test, tries) => match known.tests[test].clock_use {
                Some(seen) => offer(known, test, seen, agenda),
                None if ran.failed() && !ran.hung && tries < RECORDINGS => {
                    agenda.run(test, Experiment::Record(test, tries + 1), known.cost(&[test]));
                }
                None => {
                    let reason = "it fails, or is slowed down many times over, when its clock reads are traced";
                    excuse(known, test, ran.trace_error().unwrap_or(reason));
                }
            },
            Experiment::At(test, setting) => {
                let seen = known.tests[test].clock_use.unwrap_or_default();
                let failure = ran.failure().filter(|it| follow_up::counts(setting, it, seen));
                let Some(failure) = failure.filter(|it| !follow_up::is_known(known, test, it))
                else {
                    return;
                };
                let cost = known.search_cost(&[test]) * RUNS_FOR_A_FINDING.0
                    + known.tests[test].took() * RUNS_FOR_A_FINDING.1;
                let lead = agenda.lead(test, Suspect(test, setting, failure.clone()), cost);
                // What only virtual time has given is no failure yet.
                if !ran.in_virtual_time {
                    lead.about(failure);
                }
            }
        }
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        Suspect(test, setting, failure): Suspect,
        _: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        if !follow_up::is_known(&hunt.known, test, &failure) {
            follow_up::investigate(hunt, test, setting, follow_up::good_moment(&hunt.known, test))?;
        }
        Ok(())
    }
}

fn recorded(known: &Knowledge, test: TestId) -> Trial {
    Trial { record: true, clocks: true, ..known.patient(known.trial(test, [Provocation::Traced])) }
}

/// Why the test must keep the real time.
fn obstacle(known: &Knowledge, test: TestId, seen: ClockUse) -> Option<&'static str> {
    if seen.has_outside_peer {
        Some(
            "it talks to a program outside the run, whose clock and certificates keep the real time",
        )
    } else if known.is_unprotected(test) {
        Some("its writes are unprotected, and at another time it might delete what seems expired")
    } else {
        None
    }
}

fn excuse(known: &mut Knowledge, test: TestId, reason: &str) {
    known.tests[test].skip(&Family::Clock.to_string(), Some(StageId::Clock), reason);
}

fn offer(known: &mut Knowledge, test: TestId, seen: ClockUse, agenda: &mut Agenda<Clocks>) {
    if seen.reads == 0 {
        let (name, state) = (Family::Clock.to_string(), &mut known.tests[test]);
        if !state.rules_out(&name) {
            state.ruled_out.get_or_insert_default().push(name);
        }
        return;
    }
    if let Some(reason) = obstacle(known, test, seen) {
        return excuse(known, test, reason);
    }
    let state = &mut known.tests[test];
    let mut in_zone = state.uses.as_ref().is_none_or(|uses| uses.may_read("TZ"));
    if in_zone && !has_zone(calendar::ZONE) {
        let reason = format!("the time zone {} is not installed; install tzdata", calendar::ZONE);
        state.skip("daylight saving", None, &reason);
        in_zone = false;
    }
    let affordable = CPU_IN_PLAN.0.div_duration_f64(state.usual.unwrap_or_default().cpu) as usize;
    let today = follow_up::good_moment(known, test);
    let mut settings = moments::all(today, seen.reads, in_zone);
    let later = settings.split_off(affordable.clamp(CPU_IN_PLAN.1, moments::IN_PLAN));
    let mut rng = fastrand::Rng::with_seed(agenda.pass.seed(known.options.seed) ^ test as u64);
    let settings = match agenda.pass {
        Pass::Plan => settings,
        Pass::Thorough => later,
        Pass::Again(_) => {
            (0..RANDOM_MOMENTS).map(|_| moments::random(today, in_zone, &mut rng)).collect()
        }
    };
    for (place, setting) in settings.into_iter().enumerate() {
        let run = agenda.run(test, Experiment::At(test, setting), known.search_cost(&[test]));
        run.score(u32::MAX - place as u32);
    }
}
