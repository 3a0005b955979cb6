//! From a failure under a mix to the conditions that cause it.

use super::{Mix, SHARED_BY, is_shared_cause, open_in, provocations, tests_failed_by};
use crate::conditions::{Condition, Effect, Tmpdir};
use crate::exec::Stop;
use crate::hunt::{Agenda, Confirmed, Draft, Hunt, Knowledge, Stage, TestId, loss_of};
use crate::model::{Finding, Kind, Outcome, Recipe, Severity, StageId};
use crate::stages::{chance, investigate};

pub(crate) struct Suspect {
    test: TestId,
    mix: Mix,
    ran: Box<Outcome>,
    /// Which of the test's runs under conditions it was.
    number: u64,
}

/// Takes up the run of one test under `mix`, if it failed.
pub(super) fn take_up<S: Stage<Lead: From<Suspect>>>(
    known: &mut Knowledge,
    test: TestId,
    mix: Mix,
    ran: Outcome,
    agenda: &mut Agenda<S>,
) {
    let Some(failure) = ran.failure().cloned() else { return };
    let cost = investigate::cost(known, test, &ran);
    let number = known.tests[test].runs_in(StageId::Conditions);
    let Some(suspect) = record_if_evident(known, Suspect { test, mix, ran: ran.into(), number })
    else {
        return;
    };
    // The quickest tests first: what they confirm spares the slow ones a search.
    let score = u32::MAX - known.tests[test].took().as_millis() as u32;
    agenda.lead(test, suspect.into(), cost).score(score).about(&failure);
}

/// The condition of `mix` that the failure itself points to, as ECHILD does to an ignored SIGCHLD.
pub(super) fn named_by_failure(
    known: &Knowledge,
    mix: &Mix,
    ran: &Outcome,
) -> Option<&'static str> {
    let mut conditions = mix.iter().filter_map(|name| known.chosen.get(name));
    conditions.find(|condition| is_inevitable(condition, ran)).map(|condition| condition.name)
}

/// Where the failure names its one condition, and that is confirmed on another test, it needs no
/// more runs. Nor does one more of a widespread note. Otherwise the suspect is given back.
fn record_if_evident(known: &mut Knowledge, suspect: Suspect) -> Option<Suspect> {
    let named = named_by_failure(known, &suspect.mix, &suspect.ran);
    let is_evident = match suspect.mix[..] {
        [name] if named == Some(name) => tests_failed_by(known, name) > 0,
        // A run that was merely slow passes for hung, and lost files are an error.
        [_] if suspect.ran.hung || !suspect.ran.destroyed.is_empty() => false,
        [name] => !widespread_results(known, name).is_empty(),
        _ => false,
    };
    if !is_evident {
        return Some(suspect);
    }
    let Suspect { test, mix, ran, number } = suspect;
    let with = known.patient(known.trial(test, provocations(&mix)));
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: known.tests[test].needs.clone(),
    };
    investigate::note_cause(known, test, provocations(&mix));
    record(known, test, Confirmed::seen_once(recipe, *ran), number);
    None
}

/// Names one cause. Gives the test, and the conditions that it has still to pass under.
pub(super) fn follow_up(hunt: &mut Hunt, suspect: Suspect) -> Result<(TestId, Mix), Stop> {
    let test = suspect.test;
    let Some(Suspect { mix, ran, number, .. }) = record_if_evident(&mut hunt.known, suspect) else {
        return Ok((test, Mix::new()));
    };
    let open = open_in(&hunt.known, test, &mix);
    let has_shared_cause = open.len() > 1 && open.iter().any(|it| is_shared_cause(&hunt.known, it));
    if open != mix || has_shared_cause {
        // What was found since it ran may explain it.
        return Ok((test, open));
    }
    if let Some(needless) = only_lengthens_tmpdir(hunt, test, &mix, &ran)? {
        return Ok((test, mix.into_iter().filter(|name| *name != needless).collect()));
    }
    let Some(found) = investigate::investigate(hunt, test, &[], &provocations(&mix))? else {
        ran.failure().map_or(Ok(()), |failure| chance::unexplained(hunt, test, failure))?;
        return Ok((test, Mix::new()));
    };
    record(&mut hunt.known, test, found, number);
    Ok((test, open_in(&hunt.known, test, &mix)))
}

/// A space or other letters make `TMPDIR` longer too. This gives such a condition of `mix` if a long
/// path alone fails the test in the same way, since that is then the cause to name.
fn only_lengthens_tmpdir(
    hunt: &mut Hunt,
    test: TestId,
    mix: &Mix,
    ran: &Outcome,
) -> Result<Option<&'static str>, Stop> {
    let with = |kind| {
        let mut conditions = hunt.known.chosen.in_use();
        conditions.find(|it| it.effects.contains(&Effect::Tmpdir(kind))).map(|it| it.name)
    };
    let mut lengthening = [Tmpdir::Spaced, Tmpdir::NonAscii].into_iter().filter_map(with);
    let long = with(Tmpdir::Long).filter(|long| !mix.contains(long));
    let Some((name, long)) = lengthening.find(|name| mix.contains(name)).zip(long) else {
        return Ok(None);
    };
    let by_length = hunt.run_alone(&hunt.known.trial(test, provocations(&[long])))?;
    Ok(by_length.failure().zip(ran.failure()).is_some_and(|(a, b)| a.is_like(b)).then_some(name))
}

/// Whether it failed as any program does under the condition, which no project would fix.
fn is_inevitable(condition: &Condition, ran: &Outcome) -> bool {
    let is_its_own_doing = ran.hung || !ran.destroyed.is_empty();
    !is_its_own_doing && ran.failure().is_some_and(|failure| condition.is_inevitable(failure))
}

fn record(known: &mut Knowledge, test: TestId, found: Confirmed, first_failed_run: u64) {
    let draft = draft(known, &found, first_failed_run);
    let cause = draft.cause.clone();
    known.record(test, draft, found);
    for finding in widespread_results(known, &cause) {
        finding.severity = Severity::Note;
    }
}

/// A wrong result under a condition that stops any program is worth mending in a test or two. In
/// more, it is how the project or a library has chosen to answer, as with an "unknown" exit status
/// for ECHILD. This gives those findings if they are so many, but for any that lose files.
fn widespread_results<'a>(known: &'a mut Knowledge, name: &str) -> Vec<&'a mut Finding> {
    let condition = known.chosen.get(name).copied().filter(Condition::stops_any_program);
    let Some(condition) = condition else { return Vec::new() };
    let culprits = provocations(&[condition.name]);
    let is_wrong_result = |finding: &&mut Finding| {
        finding.recipe.with.strip_prefix(&finding.recipe.without[..]) == Some(&culprits)
            && !condition.is_inevitable(&finding.failure)
            && !finding.failure.message.starts_with(&loss_of(&[]))
    };
    let findings = known.tests.iter_mut().flat_map(|test| &mut test.findings);
    let wrong: Vec<_> = findings.filter(is_wrong_result).collect();
    if wrong.len() >= SHARED_BY { wrong } else { Vec::new() }
}

/// What the catalogue says of the conditions among the culprits.
pub(super) fn draft(known: &Knowledge, found: &Confirmed, first_failed_run: u64) -> Draft {
    let culprits: Vec<_> = known.chosen.among(found.culprits()).collect();
    let mut causes: Vec<&str> = culprits.iter().map(|condition| condition.cause).collect();
    causes.sort_unstable();
    let triggers: Vec<&str> = culprits.iter().map(|condition| condition.trigger).collect();
    let mut fixes: Vec<&str> = culprits.iter().map(|condition| condition.fix).collect();
    fixes.dedup();
    let (trigger, fix) = (triggers.join(", and also "), fixes.join(" "));
    let mut draft =
        Draft::error(Kind::Environment, &causes.join("+"), &trigger, &fix, first_failed_run);
    if culprits.iter().any(|it| it.severity == Severity::Note || is_inevitable(it, &found.sample)) {
        draft.severity = Severity::Note;
    }
    draft
}
