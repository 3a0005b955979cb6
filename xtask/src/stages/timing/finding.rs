//! Enters a confirmed race in the report.

use super::investigate::Race;
use super::rig::{Patience, Rig};
use super::setup::Setup;
use super::suspect::same_root;
use crate::exec::Stop;
use crate::hunt::{Confirmed, Draft};
use crate::model::{Kind, Nature, Recipe, Severity};

pub(super) fn enter(rig: &mut Rig, race: Race, first_failed_run: u64) -> Result<(), Stop> {
    let Race { setup, sample, comparison, evidence, fix } = race;
    let (case, failure) = (setup.case, sample.failure().cloned().unwrap_or_default());
    let is_note = evidence.nature == Nature::TimeBudget
        && evidence.smallest_pause_ms > rig.tolerance_millis();
    let races =
        || rig.hunt.test(case).findings.iter().filter(|finding| finding.kind == Kind::Timing);
    let known = races().find(|finding| same_root(&finding.failure, &failure));
    if known.is_some_and(|known| is_note || known.severity == Severity::Error) {
        return Ok(());
    }
    // Which site is found first is chance, so the id comes from the failure, and from its line
    // only where two would otherwise be one.
    let words = failure.message.lines().next().unwrap_or_default().split_whitespace();
    let words = words.filter(|word| !word.contains(|c: char| c == '/' || c.is_ascii_digit()));
    let mut cause = format!("timing: {}", words.collect::<Vec<_>>().join(" "));
    let id = rig.hunt.target(case).id(rig.name(case), &cause);
    if races().any(|other| other.id == id && !same_root(&other.failure, &failure)) {
        cause += &failure
            .location
            .as_ref()
            .map_or_else(|| setup.pauses[0].moment.clone(), ToString::to_string);
    }

    let with = rig.trial(&setup, Patience::Full);
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: rig.trial(&setup.control(), Patience::Full).provocations,
    };
    let draft = Draft {
        cause,
        kind: Kind::Timing,
        severity: if is_note { Severity::Note } else { Severity::Error },
        trigger: trigger(rig, &setup),
        fix: fix.into(),
        first_failed_run,
        race: Some(evidence),
    };
    rig.hunt.record(case, draft, Confirmed { comparison, recipe, sample })
}

fn trigger(rig: &Rig, setup: &Setup) -> String {
    let mut trigger = setup.pauses[0].to_string();
    if let ([_, second], []) = (&setup.pauses[..], &setup.company[..]) {
        trigger += &format!(", once {} has waited for that {}", second.who, second.moment);
    }
    for &test in &setup.company {
        let name = format!("`{}`", rig.name(test));
        if !trigger.contains(&name) {
            trigger += &format!(", while {name} runs in the same process");
        }
    }
    trigger
}
