//! Gets a recording of a passing run of each test, or the reason why there is none.

use super::rig::{Cost, Rig};
use crate::exec::Stop;
use crate::hunt::{CaseId, Hunt};
use crate::model::{NotTried, Outcome, Provocation, Recording, Stage, Trial};
use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

/// Enough for a test that often fails by chance.
const TRIES_ALONE: usize = 4;

fn trial(hunt: &Hunt, case: CaseId, clocks: bool) -> Trial {
    let trial = hunt.trial(case, [Provocation::Traced]);
    Trial { record: true, clocks, limit: hunt.patient_limit(&trial), ..trial }
}

fn not_tried(reason: String) -> NotTried {
    NotTried { what: "pauses".into(), stage: Some(Stage::Timing), reason }
}

/// Takes tests from `cases` for up to a third of the round's time, which leaves the rest to pauses.
pub(super) fn record(
    rig: &mut Rig,
    cases: &mut VecDeque<CaseId>,
) -> Result<BTreeMap<CaseId, Recording>, Stop> {
    let ends = rig.time_left().map(|left| Instant::now() + left / 3);
    let has_time = || ends.is_none_or(|ends| Instant::now() < ends);
    let first = cases.pop_front();
    let more = std::iter::from_fn(|| has_time().then(|| cases.pop_front())?);
    let (mut recordings, mut outcomes) = (BTreeMap::new(), Vec::new());
    let is_excused = |hunt: &Hunt, case| {
        let mut entries = hunt.test(case).not_tried.iter().chain(&hunt.report.not_tried);
        entries.any(|entry| entry.stage == Some(Stage::Timing))
    };
    let make =
        |hunt: &Hunt, &case: &CaseId| (!is_excused(hunt, case)).then(|| trial(hunt, case, true));
    rig.hunt.sweep(first.into_iter().chain(more), make, |hunt, case, _, outcome| {
        match outcome.trace_error() {
            Some(error) => hunt.skip_for_all(not_tried(error.into())),
            None => outcomes.push((case, outcome)),
        }
        Ok(())
    })?;
    for (case, mut outcome) in outcomes {
        // The overlap may be to blame, or the slower clock reads.
        for attempt in 0..TRIES_ALONE {
            let tries_for_a_hang = if rig.hunt.is_extra(case) { 0 } else { 2 };
            if !outcome.passed() && (attempt < tries_for_a_hang || !outcome.hung) {
                outcome =
                    rig.hunt.run_alone(trial(rig.hunt, case, attempt == 0 && !outcome.hung))?;
            }
        }
        if outcome.passed() {
            rig.costs.insert(case, Cost { took: outcome.took, cpu: outcome.cpu });
            recordings.extend(outcome.trace.map(|trace| (case, trace.recording)));
        } else if !rig.hunt.is_through(case, Stage::Timing) {
            rig.hunt.skip(case, not_tried(fails_traced(&outcome)));
        }
    }
    Ok(recordings)
}

fn fails_traced(outcome: &Outcome) -> String {
    let message = outcome.failure().and_then(|failure| failure.message.lines().next());
    format!(
        "it fails when traced with no pause ({}); a test cannot be paused while it uses ptrace, \
         a setuid program or LeakSanitizer, which ASAN_OPTIONS=detect_leaks=0 turns off",
        message.unwrap_or("it gave no result")
    )
}
