//! Gets a recording of a passing run of each test, or the reason why there is none.

use super::candidates::{self, Candidate};
use super::runner::recording;
use super::sites::{Recorded, Sites};
use super::test_run::TestRun;
use super::{Experiment, Lead, Timing};
use crate::exec::Stop;
use crate::hunt::{Agenda, Cost, Hunt, Knowledge, TestId};
use crate::model::{Outcome, Provocation, Recording, Trial};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Enough for a test that often fails by chance. One that hangs gets half as many.
const TRIES_ALONE: u32 = 4;

/// Tracing makes a run cost about this many plain ones.
pub(super) const TRACING_COST: u32 = 2;

/// Tests of one binary whose recordings are compared, to find races between them.
pub(crate) struct Group {
    /// Those that the pass is for. The others are only their partners.
    pub hunted: Rc<[TestId]>,
    pub recordings: BTreeMap<TestId, Recording>,
    awaited: usize,
}

pub(super) type SharedGroup = Rc<RefCell<Group>>;

pub(super) fn offer_all<S: Sites>(
    known: &Knowledge,
    hunted: &[TestId],
    members: Vec<TestId>,
    agenda: &mut Agenda<Timing<S>>,
) {
    let hunted: Rc<[TestId]> = hunted.into();
    let group =
        Group { hunted: hunted.clone(), recordings: BTreeMap::new(), awaited: members.len() };
    let group = Rc::new(RefCell::new(group));
    members.into_iter().for_each(|test| offer(known, test, &group, S::RECORDED, agenda));
}

pub(super) fn offer<S: Sites>(
    known: &Knowledge,
    test: TestId,
    group: &SharedGroup,
    stops: Recorded,
    agenda: &mut Agenda<Timing<S>>,
) {
    let cost = known.search_cost(&[test]) * TRACING_COST;
    let run = agenda.run(test, Experiment::Record(test, group.clone(), stops), cost);
    // Other stages wait for what the recordings rule out, and most tests need not wait for a dear one.
    run.score(u32::MAX - (cost.as_millis() / 100) as u32).for_tests(group.borrow().hunted.clone());
}

fn trial(known: &Knowledge, test: TestId, stops: Recorded, may_skip: bool) -> Trial {
    // It stops at clock reads too.
    let virtual_time =
        known.virtual_time(&[test]).filter(|_| may_skip && stops != Recorded::Nothing);
    let provocations = [Provocation::Traced].into_iter().chain(virtual_time);
    let (clocks, accesses) = (stops == Recorded::ClockReads, stops == Recorded::Accesses);
    Trial { record: true, clocks, accesses, ..known.trial(test, provocations) }
}

/// Whether it was still hard at work at its limit. A stress test makes millions of system calls or
/// clock reads, and the tracer stops it at each.
pub(super) fn is_too_slow(ran: &Outcome) -> bool {
    ran.hung && ran.cpu > ran.took / 4
}

impl<S: Sites> Timing<S> {
    /// `None` if earlier recordings have shown that this one is of no use.
    pub(super) fn first_trial(
        &mut self,
        known: &Knowledge,
        test: TestId,
        group: &SharedGroup,
        stops: Recorded,
        agenda: &mut Agenda<Self>,
    ) -> Option<Trial> {
        let cannot_trace = known.head.not_tried.iter().any(|it| it.stage == Some(S::ID));
        if cannot_trace || !self.sites.is_worth_recording(known, test, agenda.pass) {
            self.count_off(known, group, agenda);
            return None;
        }
        Some(trial(known, test, stops, true))
    }

    pub(super) fn take_first_recording(
        &mut self,
        known: &mut Knowledge,
        test: TestId,
        group: SharedGroup,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let hunted = group.borrow().hunted.clone();
        let is_final = Self::is_usable(&ran) || ran.trace_error().is_some() || is_too_slow(&ran);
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
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        for attempt in 0..TRIES_ALONE {
            if !ran.passed() && (attempt < TRIES_ALONE / 2 || !ran.hung) {
                let may_blame_clocks =
                    S::RECORDED == Recorded::ClockReads && (attempt > 0 || ran.hung);
                let stops = if may_blame_clocks { Recorded::Nothing } else { S::RECORDED };
                let trial = trial(&hunt.known, test, stops, false);
                ran = hunt.run_alone(&hunt.known.patient(trial))?;
            }
        }
        self.take_recording(&mut hunt.known, test, &group, ran, agenda);
        Ok(())
    }

    /// Breakpoints slow one thread and not another, so a failure under them is a lead and no obstacle.
    fn is_usable(ran: &Outcome) -> bool {
        ran.passed() || S::RECORDED == Recorded::Accesses && ran.failed() && !is_too_slow(ran)
    }

    /// Offers the test's own pauses.
    fn take_recording(
        &mut self,
        known: &mut Knowledge,
        test: TestId,
        group: &SharedGroup,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let is_hunted = group.borrow().hunted.binary_search(&test).is_ok();
        if is_hunted {
            self.sites.take_note(known, test, &ran);
        }
        if let Some(reason) = ran.trace_error() {
            // It may be this binary's runner, or the whole machine.
            match self.past.costs.is_empty() && known.binaries.len() == 1 {
                true => known.skip_for_all(S::WHAT, Some(S::ID), reason),
                false => known.tests[test].skip(S::WHAT, Some(S::ID), reason),
            }
        } else if !Self::is_usable(&ran) {
            if is_hunted && !known.tests[test].tried.contains(&S::ID) {
                known.tests[test].skip(S::WHAT, Some(S::ID), &fails_traced(&ran));
            }
        } else if let (has_failed, cost, Some(trace)) =
            (ran.failed(), Cost::in_real_time(&ran), ran.trace)
        {
            // A paused run has only one of the recording's breakpoints.
            let usual = known.tests[test].usual.filter(|_| S::RECORDED == Recorded::Accesses);
            let cost = usual.unwrap_or(cost);
            self.past.costs.insert(test, cost);
            if is_hunted {
                let runs =
                    S::within(&TestRun::new(&trace.recording, &known.tests[test].name), has_failed);
                let found = candidates::alone((test, cost), runs, agenda.pass, &mut self.tried);
                self.offer_pauses(known, found, group, agenda);
            }
            group.borrow_mut().recordings.insert(test, trace.recording);
        }
        self.count_off(known, group, agenda);
    }

    /// With the group's last recording, offers the pauses between its tests.
    fn count_off(&mut self, known: &Knowledge, group: &SharedGroup, agenda: &mut Agenda<Self>) {
        group.borrow_mut().awaited -= 1;
        if group.borrow().awaited == 0 {
            let found =
                candidates::together::<S>(known, &group.borrow(), agenda.pass, &mut self.tried);
            self.offer_pauses(known, found, group, agenda);
        }
    }

    /// Offers the pauses that the recording of a paused run suggests.
    pub(super) fn offer_opened(
        &mut self,
        known: &Knowledge,
        paused: &Candidate,
        group: &SharedGroup,
        ran: &Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let (test, recordings) = (paused.schedule.test, &group.borrow().recordings);
        let Some((run, usual)) = recording(ran).zip(recordings.get(&test)) else { return };
        if ran.passed() && !run.holds.is_empty() {
            let run = TestRun::new(run, &known.tests[test].name);
            let runs = S::opened_by(&paused.schedule.pauses[0], &run, usual);
            let found =
                candidates::alone((test, Cost::of(ran)), runs, agenda.pass, &mut self.tried);
            self.offer_pauses(known, found, group, agenda);
        }
    }

    fn offer_pauses(
        &self,
        known: &Knowledge,
        found: Vec<Candidate>,
        group: &SharedGroup,
        agenda: &mut Agenda<Self>,
    ) {
        for mut candidate in found {
            let tests = Vec::from_iter(candidate.schedule.tests());
            candidate.schedule.is_virtual = known.virtual_time(&tests).is_some();
            let (schedule, rank) = (&candidate.schedule, candidate.rank);
            let (subject, cost) = (schedule.test, self.past.job_time(schedule));
            let others: Vec<_> = schedule.others().collect();
            let may_join = !candidate.is_recorded;
            let run = agenda.run(subject, Experiment::Pause(candidate, group.clone()), cost);
            run.score(rank).for_tests(others);
            if may_join {
                run.may_join(crate::hunt::Aspect::Hold);
            }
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
