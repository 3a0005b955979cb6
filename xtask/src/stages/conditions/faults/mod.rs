//! The conditions that the tracer provides, as rare results of system calls. A test gets those that
//! its recorded run shows it can meet, all in one run.

mod narrow;
mod words;

use super::applies;
use crate::conditions::ruled_out;
use crate::exec::Stop;
use crate::hunt::{Agenda, Aspect, Confirmed, Draft, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{
    Altered, Failure, Fault, FaultKind, ListingOrder, Outcome, Provocation, Recipe, StageId, Trial,
};
use crate::stages::source::SourceLines;
use crate::stages::{chance, investigate};

const WHAT: &str = "rare results of system calls";

/// A traced run costs about this many plain ones.
const TRACING_COST: u32 = 2;

const CONTROL: Fault = Fault::everywhere(FaultKind::Control);

#[derive(Default)]
pub(crate) struct Faults {
    lines: SourceLines,
    /// What has been confirmed: the fault as it was first tried, how the test failed, and the words.
    confirmed: Vec<(Fault, Failure, Draft)>,
}

pub(crate) enum Experiment {
    /// For a test that no other stage has recorded.
    Record(TestId),
    Apply(TestId, Vec<Fault>),
}

pub(crate) struct Suspect {
    test: TestId,
    faults: Vec<Fault>,
    ran: Box<Outcome>,
    /// Which of the test's runs under conditions it was.
    number: u64,
}

impl Stage for Faults {
    type Experiment = Experiment;
    type Lead = Suspect;
    const ID: StageId = StageId::Conditions;
    const SHARE: u32 = 2;
    const RUNS: u32 = 1;
    const WAITS_FOR_RECORDING: bool = true;

    fn group_size(&self, _: Pass) -> Option<usize> {
        Some(32)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        for &test in group {
            if known.tests[test].uses.is_some() {
                offer_for_pass(known, test, agenda);
            } else if known.is_excused(test, StageId::Timing) {
                skip(known, test, "it cannot be traced");
            } else if !matches!(agenda.pass, Pass::Again(_)) {
                agenda.run(test, Experiment::Record(test), known.cost(&[test]) * TRACING_COST);
            }
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        run: &mut Experiment,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        match run {
            Experiment::Record(test) => {
                // A run that is cut off costs the test all its faults, so a busy machine must not do that.
                let trial = known.patient(known.trial(*test, [Provocation::Traced]));
                Some(Trial { record: true, ..trial })
            }
            Experiment::Apply(test, faults) => {
                faults.retain(|fault| is_open(known, *test, fault));
                (!faults.is_empty()).then(|| known.trial(*test, provocations(faults)))
            }
        }
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        run: Experiment,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let (Experiment::Record(test) | Experiment::Apply(test, _)) = run;
        if let Some(reason) = ran.trace_error() {
            return skip(known, test, reason);
        }
        match (run, ran.failure().cloned()) {
            (Experiment::Record(_), _) => match (ran.passed(), ran.trace) {
                (true, Some(trace)) => {
                    let (uses, state) = (trace.recording.uses, &mut known.tests[test]);
                    state.ruled_out.get_or_insert_with(|| ruled_out(&known.chosen, &uses));
                    state.uses = Some(uses);
                    offer_for_pass(known, test, agenda);
                }
                _ if ran.hung => skip(known, test, "tracing slows it down too much"),
                _ => skip(known, test, "it failed when traced with nothing altered"),
            },
            (Experiment::Apply(_, faults), Some(failure)) => {
                let number = known.tests[test].runs_in(Self::ID);
                if let Some((fault, call)) = evident_note(&faults, &ran) {
                    let found = seen_once(known, test, fault, &ran);
                    let draft = words::draft(known, &found, Some(call), None, number);
                    known.record(test, draft, found);
                    return offer(known, test, faults, agenda);
                }
                let cost = investigate::cost(known, test, &ran) * TRACING_COST;
                let suspect = Suspect { test, faults, ran: ran.into(), number };
                agenda.lead(test, suspect, cost).about(&failure);
            }
            (Experiment::Apply(..), None) => {}
        }
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        mut suspect: Suspect,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        let (test, before) = (suspect.test, suspect.faults.len());
        let is_news = suspect.faults.iter().all(|fault| is_open(&hunt.known, test, fault));
        if is_news && !self.record_if_seen(&mut hunt.known, &suspect) {
            self.explain(hunt, &suspect)?;
        }
        // One failure may have hidden another.
        suspect.faults.retain(|fault| is_open(&hunt.known, test, fault));
        if suspect.faults.len() < before {
            offer(&hunt.known, test, suspect.faults, agenda);
        }
        Ok(())
    }
}

impl Faults {
    /// Tests that share a helper fail alike on one line of it, and only the first needs a search.
    fn record_if_seen(&self, known: &mut Knowledge, suspect: &Suspect) -> bool {
        let Suspect { test, faults, ran, number } = suspect;
        let has_met = |fault: &Fault| ran.altered().iter().any(|it| it.kind == fault.kind);
        let fails_alike = |like: &Failure| ran.failure().is_some_and(|it| it.is_like(like));
        let Some((fault, _, draft)) = self.confirmed.iter().find(|(fault, failure, _)| {
            failure.location.is_some()
                && faults.contains(fault)
                && has_met(fault)
                && fails_alike(failure)
        }) else {
            return false;
        };
        let draft = Draft { first_failed_run: *number, ..draft.clone() };
        known.record(*test, draft, seen_once(known, *test, fault, ran));
        true
    }

    fn explain(&mut self, hunt: &mut Hunt, suspect: &Suspect) -> Result<(), Stop> {
        let Suspect { test, ref faults, ref ran, number } = *suspect;
        let (base, suspects) = (provocations(&[CONTROL]), provocations(faults));
        // A run that ended by itself tells whether any fault was met.
        let found = match ran.altered().is_empty() && !ran.hung {
            true => None,
            false => investigate::investigate(hunt, test, &base, &suspects)?,
        };
        let Some(found) = found else {
            return ran.failure().map_or(Ok(()), |it| chance::unexplained(hunt, test, it));
        };
        let culprits: Vec<Fault> = faults_in(found.culprits()).cloned().collect();
        let found = narrow::to_one_call(hunt, test, found)?;
        let first = narrow::first_altered(hunt, test, &found)?;
        let line = first.as_ref().and_then(|it| self.lines.of_stack(&hunt.known, &it.stack));
        let draft = words::draft(&hunt.known, &found, first.as_ref(), line, number);
        if let ([fault], Some(failure)) = (&culprits[..], found.sample.failure()) {
            self.confirmed.push((fault.clone(), failure.clone(), draft.clone()));
        }
        hunt.known.record(test, draft, found);
        Ok(())
    }
}

/// A fault that gives only a note, with a call that has met it, if the test has failed with that
/// call's very error. Whole suites fail so, and to confirm each would take the budget.
fn evident_note<'a>(faults: &'a [Fault], ran: &'a Outcome) -> Option<(&'a Fault, &'a Altered)> {
    let message = &ran.failure()?.message;
    ran.altered().iter().rev().find_map(|call| {
        let error = match call.kind {
            FaultKind::Eintr if call.signal.is_none() => "Interrupted system call",
            FaultKind::NoIpv6 => "Cannot assign requested address",
            _ => return None,
        };
        let fault = faults.iter().find(|fault| fault.kind == call.kind)?;
        message.contains(error).then_some((fault, call))
    })
}

fn seen_once(known: &Knowledge, test: TestId, fault: &Fault, ran: &Outcome) -> Confirmed {
    let with = known.patient(known.trial(test, provocations(std::slice::from_ref(fault))));
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: known.tests[test].needs.clone(),
    };
    Confirmed::seen_once(recipe, ran.clone())
}

fn skip(known: &mut Knowledge, test: TestId, reason: &str) {
    known.tests[test].skip(WHAT, None, reason);
}

fn provocations(faults: &[Fault]) -> Vec<Provocation> {
    faults.iter().map(|fault| Provocation::Fault(fault.clone().into())).collect()
}

fn faults_in(provocations: &[Provocation]) -> impl Iterator<Item = &Fault> {
    provocations.iter().filter_map(Provocation::fault)
}

/// Whether the hunt has the fault's condition, and the test has no finding for that yet.
fn is_open(known: &Knowledge, test: TestId, fault: &Fault) -> bool {
    let name = fault.kind.condition();
    // A write in parts would trip the same reader again, and the writer would get the blame.
    let is_same_mistake =
        |found: &Fault| (found.kind, fault.kind) == (FaultKind::ShortReads, FaultKind::ShortWrites);
    let mut found = known.tests[test].findings.iter().flat_map(|it| faults_in(&it.recipe.with));
    known.chosen.in_use().any(|it| it.name == name && applies(known, test, it))
        && !found.any(|it| it.kind.condition() == name || is_same_mistake(it))
}

/// The plan's order of directories swaps every two entries. Later passes try what that can miss, and
/// give an EINTR, which needs a call that blocks, another chance.
fn offer_for_pass(known: &Knowledge, test: TestId, agenda: &mut Agenda<Faults>) {
    let Some(uses) = &known.tests[test].uses else { return };
    let orders = match agenda.pass {
        Pass::Plan => return offer(known, test, uses.faults.clone(), agenda),
        Pass::Thorough => vec![ListingOrder::Ascending, ListingOrder::Descending],
        Pass::Again(_) => vec![ListingOrder::Hashed(agenda.pass.seed(known.options.seed) as u32)],
    };
    for order in orders {
        let again = |fault: &Fault| match fault.kind {
            FaultKind::DirectoryOrder { .. } => {
                Some(Fault::everywhere(FaultKind::DirectoryOrder { order }))
            }
            FaultKind::Eintr | FaultKind::ShortReads => Some(fault.clone()),
            _ => None,
        };
        offer(known, test, uses.faults.iter().filter_map(again).collect(), agenda);
    }
}

fn offer(known: &Knowledge, test: TestId, faults: Vec<Fault>, agenda: &mut Agenda<Faults>) {
    if faults.iter().any(|fault| is_open(known, test, fault)) {
        let cost = known.cost(&[test]) * TRACING_COST;
        agenda.run(test, Experiment::Apply(test, faults), cost).may_join(Aspect::Faults);
    }
}
