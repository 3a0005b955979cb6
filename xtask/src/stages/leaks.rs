//! The stage that looks for processes left after a test has passed, or was interrupted.

use crate::exec::Stop;
use crate::hunt::{
    Agenda, Aspect, Confirmed, Draft, Hunt, Knowledge, Pass, Stage, TestId, loss_of,
};
use crate::model::{
    Census, Failure, Family, Interrupt, InterruptSignal, Kind, Outcome, Provocation, Recipe,
    Severity, StageId, Status, Trial,
};
use crate::stats::{Significance, compare};
use std::time::Duration;

/// While searching, a process gets this long to end. Confirming waits longer.
const SHORT_LINGER: Duration = Duration::from_millis(150);

/// Confirming takes three runs, each of which waits a second for the process, and three controls.
const CONFIRMING: (Duration, u32) = (Duration::from_secs(3), 6);

const FIX: &str = "Dropping a `Child` does not end it. Keep it in a guard whose `Drop` kills it and \
    waits for it; if it has children of its own, start it with `process_group(0)` and kill the group.";

const FIX_FOR_INTERRUPT: &str = "No `Drop` runs on a signal. Leave the child in the test's process \
    group, or have it exit when a pipe from the test closes, or set PR_SET_PDEATHSIG in `pre_exec`.";

pub(super) struct Leaks;

#[derive(Clone)]
pub(super) struct Watch {
    test: TestId,
    interrupt: Option<Interrupt>,
    /// The interrupts to try if this run leaves nothing.
    later: Vec<Interrupt>,
}

impl Stage for Leaks {
    type Experiment = Watch;
    type Lead = Watch;
    const ID: StageId = StageId::Leaks;
    const SHARE: u32 = 2;
    const RUNS: u32 = 2;
    const WAITS_FOR_RECORDING: bool = true;

    fn group_size(&self, pass: Pass) -> Option<usize> {
        (pass == Pass::Plan).then_some(32)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        for &test in group {
            let state = &mut known.tests[test];
            if state.needs.contains(&Provocation::NoSubreaper) {
                let reason = "leaks are found with a subreaper, under which it fails";
                state.skip("leaks", Some(Self::ID), reason);
            } else if state.needs.iter().any(|need| need.clock().is_some()) {
                let reason =
                    "it passes only on another day, under a tracer that ends what it leaves";
                state.skip("leaks", Some(Self::ID), reason);
            } else if !state.rules_out(&Family::Leaks.to_string()) {
                agenda
                    .run(
                        test,
                        Watch { test, interrupt: None, later: Vec::new() },
                        known.cost(&[test]),
                    )
                    .may_join(Aspect::Leftovers);
            }
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        watch: &mut Watch,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        Some(Trial { linger: SHORT_LINGER, ..watched(known, watch.test, watch.interrupt) })
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        mut watch: Watch,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let test = watch.test;
        match watch.interrupt {
            Some(interrupt) => note_lost_files(known, test, interrupt, &ran),
            None if ran.census.all > 0 && known.is_unprotected(test) => {
                let reason = "with its writes unprotected, it must get to clean up";
                known.tests[test].skip("interrupts", None, reason);
            }
            None => watch.later = interrupts_for(ran.census),
        }
        if ran.failed() {
            agenda.lead(test, watch, CONFIRMING.0 + known.tests[test].took() * CONFIRMING.1);
        } else {
            offer_next(known, watch, agenda);
        }
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        watch: Watch,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        if !confirm(hunt, watch.test, watch.interrupt)? {
            offer_next(&hunt.known, watch, agenda);
        }
        Ok(())
    }
}

fn offer_next(known: &Knowledge, mut watch: Watch, agenda: &mut Agenda<Leaks>) {
    watch.interrupt = watch.later.pop();
    if watch.interrupt.is_some() {
        agenda.run(watch.test, watch.clone(), known.cost(&[watch.test]));
    }
}

fn watched(known: &Knowledge, test: TestId, interrupt: Option<Interrupt>) -> Trial {
    let interrupt = interrupt.map(Provocation::Interrupt);
    known.patient(known.trial(test, [Provocation::Leftovers].into_iter().chain(interrupt)))
}

/// Records the leak, if it comes again.
fn confirm(hunt: &mut Hunt, test: TestId, interrupt: Option<Interrupt>) -> Result<bool, Stop> {
    let first = hunt.known.tests[test].runs_in(StageId::Leaks);
    let with = watched(&hunt.known, test, interrupt);
    let control = match interrupt {
        Some(_) => watched(&hunt.known, test, None),
        None => hunt.known.trial(test, []),
    };
    let mut sample = None;
    let comparison = compare(Significance::EXPECTED, 1, |is_watched| {
        let ran = hunt.run_alone(if is_watched { &with } else { &control })?;
        let has_leaked = ran.failed() && !ran.leftovers.is_empty();
        if is_watched && has_leaked {
            sample = Some(ran);
        }
        Ok::<_, Stop>(has_leaked)
    })?;
    if comparison.without.failed > 0 {
        return confirm(hunt, test, None);
    }
    let Some(sample) = sample.filter(|_| comparison.confirmed) else { return Ok(false) };

    let mut names: Vec<&str> = sample.leftovers.iter().map(|left| left.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    let names = names.join("`, `");
    let (cause, trigger) = match interrupt.map(|interrupt| interrupt.signal) {
        None => ("leak", format!("it passes, and leaves `{names}` running")),
        Some(signal) => (
            "leak on interrupt",
            format!("{signal} to its process group in mid-test leaves `{names}` running"),
        ),
    };
    let limit_ms = with.limit.as_millis() as u64;
    let recipe = Recipe { with: with.provocations, without: control.provocations, limit_ms };
    let fix = if interrupt.is_some() { FIX_FOR_INTERRUPT } else { FIX };
    let draft = Draft::error(Kind::Leak, cause, &trigger, fix, first);
    hunt.known.record(test, draft, Confirmed { comparison, recipe, sample });
    Ok(true)
}

/// A test that changes a file of the user's and puts it back loses it to Ctrl-C. That was seen
/// and not inferred, and every uninterrupted run has been its control.
fn note_lost_files(known: &mut Knowledge, test: TestId, interrupt: Interrupt, ran: &Outcome) {
    const FIX: &str = "Work on a copy in a temporary directory: a guard does not run on a signal.";
    if ran.destroyed.is_empty() {
        return;
    }
    let status = Status::Failed(Failure { message: loss_of(&ran.destroyed), ..Failure::default() });
    let with = known.patient(known.trial(test, [Provocation::Interrupt(interrupt)]));
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: known.tests[test].needs.clone(),
    };
    let (trigger, first) = (
        "it is interrupted in mid-test, with files changed",
        known.tests[test].runs_in(StageId::Leaks),
    );
    let draft = Draft::error(Kind::Environment, "files on interrupt", trigger, FIX, first);
    let found = Confirmed::seen_once(recipe, Outcome { status, ..ran.clone() });
    known.record(test, Draft { severity: Severity::Note, ..draft }, found);
}

/// The moment is a state and not a time, so that it is the same on any machine.
fn interrupts_for(census: Census) -> Vec<Interrupt> {
    let detached = census.detached > 0;
    let processes = if detached { census.detached } else { census.all };
    let signals =
        [InterruptSignal::Int, InterruptSignal::Term].into_iter().filter(|_| processes > 0);
    signals.map(|signal| Interrupt { signal, processes, detached }).collect()
}
