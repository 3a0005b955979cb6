//! From a failure under a mix to the conditions that cause it.

use super::{Mix, is_shared_cause, open_in, provocations, tests_failed_by};
use crate::conditions::Condition;
use crate::exec::Stop;
use crate::hunt::{Agenda, Confirmed, Draft, Hunt, Knowledge, Stage, TestId};
use crate::model::{Failure, Kind, Outcome, Recipe, Severity, StageId};
use crate::stages::{chance, investigate};

pub(crate) struct Suspect {
    test: TestId,
    mix: Mix,
    failure: Failure,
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
    let number = known.tests[test].runs_in(StageId::Conditions);
    if let [name] = mix[..]
        && tests_failed_by(known, name) > 0
        && known.menu.get(name).is_some_and(|condition| is_inevitable(condition, &ran))
    {
        // The cause is confirmed, and the failure itself names it.
        let with = known.patient(known.trial(test, provocations(&mix)));
        let recipe = Recipe {
            limit_ms: with.limit.as_millis() as u64,
            with: with.provocations,
            without: known.tests[test].needs.clone(),
        };
        investigate::note_cause(known, test, provocations(&mix));
        return record(known, test, Confirmed::seen_once(recipe, ran), number);
    }
    let cost = investigate::cost(known, test, &ran);
    // The quickest tests first: what they confirm spares the slow ones a search.
    let score = u32::MAX - known.tests[test].took().as_millis() as u32;
    let suspect = Suspect { test, mix, failure: failure.clone(), number };
    agenda.lead(test, suspect.into(), cost).score(score).about(&failure);
}

/// Names one cause. Gives the test, and the conditions that it has still to pass under.
pub(super) fn follow_up(hunt: &mut Hunt, suspect: Suspect) -> Result<(TestId, Mix), Stop> {
    let Suspect { test, mix, failure, number } = suspect;
    let open = open_in(&hunt.known, test, &mix);
    let has_shared_cause = open.len() > 1 && open.iter().any(|it| is_shared_cause(&hunt.known, it));
    if open != mix || has_shared_cause {
        // What was found since it ran may explain it.
        return Ok((test, open));
    }
    let Some(found) = investigate::investigate(hunt, test, &[], &provocations(&mix))? else {
        chance::unexplained(hunt, test, &failure)?;
        return Ok((test, Mix::new()));
    };
    record(&mut hunt.known, test, found, number);
    Ok((test, open_in(&hunt.known, test, &mix)))
}

/// Whether it failed as any program does under the condition, which no project would fix.
fn is_inevitable(condition: &Condition, ran: &Outcome) -> bool {
    let is_its_own_doing = ran.hung || !ran.destroyed.is_empty();
    !is_its_own_doing && ran.failure().is_some_and(|failure| condition.is_inevitable(failure))
}

fn record(known: &mut Knowledge, test: TestId, found: Confirmed, first_failed_run: u64) {
    let culprits: Vec<_> = known.menu.among(found.culprits()).collect();
    let mut causes: Vec<&str> = culprits.iter().map(|condition| condition.cause).collect();
    causes.sort_unstable();
    let triggers: Vec<&str> = culprits.iter().map(|condition| condition.trigger).collect();
    let mut fixes: Vec<&str> = culprits.iter().map(|condition| condition.fix).collect();
    fixes.dedup();
    let (trigger, fix) = (triggers.join(", and also "), fixes.join(" "));
    let mut draft =
        Draft::error(Kind::Environment, &causes.join("+"), &trigger, &fix, first_failed_run);
    if culprits.iter().any(|condition| is_inevitable(condition, &found.sample)) {
        draft.severity = Severity::Note;
    }
    known.record(test, draft, found);
}
