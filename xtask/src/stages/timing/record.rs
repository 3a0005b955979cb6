//! Gets a recording of a passing run of each test, or the reason why there is none.

use super::{Experiment, Lead, Timing, candidates};
use crate::conditions::ruled_out;
use crate::exec::Stop;
use crate::hunt::{Agenda, Cost, Hunt, Knowledge, TestId};
use crate::model::{Outcome, Provocation, Recording, StageId, Trial};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Enough for a test that often fails by chance. One that hangs gets half as many.
const TRIES_ALONE: u32 = 4;

/// Tracing makes a run cost about this many plain ones.
pub(super) const TRACING_COST: u32 = 2;

const PAUSES: &str = "pauses";

/// Tests of one binary whose recordings are compared, to find races between them.
pub(crate) struct Group {
    /// Those that the pass is for. The others are only their partners.
    pub hunted: Rc<[TestId]>,
    pub recordings: BTreeMap<TestId, Recording>,
    awaited: usize,
}

pub(super) type SharedGroup = Rc<RefCell<Group>>;

pub(super) fn offer_all(
    known: &Knowledge,
    hunted: &[TestId],
    members: Vec<TestId>,
    agenda: &mut Agenda<Timing>,
) {
    let hunted: Rc<[TestId]> = hunted.into();
    let group =
        Group { hunted: hunted.clone(), recordings: BTreeMap::new(), awaited: members.len() };
    let group = Rc::new(RefCell::new(group));
    members.into_iter().for_each(|test| offer(known, test, &group, true, agenda));
}

pub(super) fn offer(
    known: &Knowledge,
    test: TestId,
    group: &SharedGroup,
    clocks: bool,
    agenda: &mut Agenda<Timing>,
) {
    let cost = known.cost(&[test]) * TRACING_COST;
    let run = agenda.run(test, Experiment::Record(test, group.clone(), clocks), cost);
    // Other stages wait for what the recordings rule out.
    run.score(u32::MAX).for_tests(group.borrow().hunted.clone());
}

pub(super) fn first_trial(known: &Knowledge, test: TestId, clocks: bool) -> Option<Trial> {
    let cannot_trace = known.head.not_tried.iter().any(|it| it.stage == Some(StageId::Timing));
    (!cannot_trace).then(|| trial(known, test, clocks))
}

fn trial(known: &Knowledge, test: TestId, clocks: bool) -> Trial {
    Trial { record: true, clocks, ..known.trial(test, [Provocation::Traced]) }
}

/// Whether it was still hard at work at its limit. A stress test makes millions of system calls or
/// clock reads, and the tracer stops it at each.
pub(super) fn is_too_slow(ran: &Outcome) -> bool {
    ran.hung && ran.cpu > ran.took / 4
}

impl Timing {
    pub(super) fn take_first_recording(
        &mut self,
        known: &mut Knowledge,
        test: TestId,
        group: SharedGroup,
        ran: Outcome,
        agenda: &mut Agenda<Timing>,
    ) {
        let hunted = group.borrow().hunted.clone();
        let is_final = ran.passed() || ran.trace_error().is_some() || is_too_slow(&ran);
        if is_final || hunted.binary_search(&test).is_err() {
            return self.take_recording(known, test, &group, ran, agenda);
        }
        let cost = ran.took * 2;
        agenda.lead(test, Lead::Record(test, group, ran.into()), cost).for_tests(hunted);
    }

    /// The overlap may be to blame for a failure, or the slower clock reads.
    pub(super) fn record_alone(
        &mut self,
        hunt: &mut Hunt,
        test: TestId,
        group: SharedGroup,
        mut ran: Outcome,
        agenda: &mut Agenda<Timing>,
    ) -> Result<(), Stop> {
        for attempt in 0..TRIES_ALONE {
            if !ran.passed() && (attempt < TRIES_ALONE / 2 || !ran.hung) {
                let trial = trial(&hunt.known, test, attempt == 0 && !ran.hung);
                ran = hunt.run_alone(&hunt.known.patient(trial))?;
            }
        }
        self.take_recording(&mut hunt.known, test, &group, ran, agenda);
        Ok(())
    }

    /// Offers the test's own pauses, and with the group's last recording those between its tests.
    fn take_recording(
        &mut self,
        known: &mut Knowledge,
        test: TestId,
        shared: &SharedGroup,
        ran: Outcome,
        agenda: &mut Agenda<Timing>,
    ) {
        let mut group = shared.borrow_mut();
        let is_hunted = group.hunted.binary_search(&test).is_ok();
        let mut found = Vec::new();
        if let Some(reason) = ran.trace_error() {
            // It may be this binary's runner, or the whole machine.
            match self.memory.costs.is_empty() && known.binaries.len() == 1 {
                true => known.skip_for_all(PAUSES, Some(StageId::Timing), reason),
                false => known.tests[test].skip(PAUSES, Some(StageId::Timing), reason),
            }
        } else if !ran.passed() {
            if is_hunted && !known.tests[test].tried.contains(&StageId::Timing) {
                known.tests[test].skip(PAUSES, Some(StageId::Timing), &fails_traced(&ran));
            }
        } else if let (cost, Some(trace)) = (Cost::of(&ran), ran.trace) {
            self.memory.costs.insert(test, cost);
            if is_hunted {
                let names = || ruled_out(&known.chosen, &trace.recording.uses);
                known.tests[test].ruled_out.get_or_insert_with(names);
                known.tests[test].uses.get_or_insert_with(|| trace.recording.uses.clone());
                found = candidates::alone(
                    known,
                    (test, cost),
                    &trace.recording,
                    agenda.pass,
                    &mut self.tried,
                );
            }
            group.recordings.insert(test, trace.recording);
        }
        if is_hunted {
            known.tests[test].ruled_out.get_or_insert_default();
        }
        group.awaited -= 1;
        if group.awaited == 0 {
            found.extend(candidates::together(known, &group, agenda.pass, &mut self.tried));
        }
        for candidate in found {
            let (schedule, rank) = (&candidate.schedule, candidate.rank);
            let (subject, cost) = (schedule.test, self.memory.job_time(schedule));
            let others: Vec<_> = schedule.others().collect();
            let run = agenda.run(subject, Experiment::Pause(candidate, shared.clone()), cost);
            run.score(rank).for_tests(others);
        }
    }
}

fn fails_traced(outcome: &Outcome) -> String {
    if is_too_slow(outcome) {
        return "it makes so many system calls that tracing slows it down many times over".into();
    }
    let message = outcome.failure().and_then(|failure| failure.message.lines().next());
    format!(
        "it fails when traced with no pause ({}); a test cannot be paused while it uses ptrace, \
         a setuid program or LeakSanitizer, which ASAN_OPTIONS=detect_leaks=0 turns off",
        message.unwrap_or("it gave no result")
    )
}
