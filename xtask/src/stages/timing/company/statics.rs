//! Tests that use the same static or environment variable.

use super::overlap::{Overlap, Window, crossed, nested};
use super::{FEW, MOST_GUESTS, Others, Participant};
use crate::model::{Access, Object, ObjectKind, Side, Step};
use crate::stages::timing::test_run::TestRun;

fn is_own(step: &Step) -> bool {
    step.code.as_ref().is_some_and(|code| code.is_own)
}

/// Whether it only sees to it that a `OnceLock` or the like has its value.
fn initialises(step: &Step) -> bool {
    let is_once = |callee: &str| callee.starts_with("Once") || callee.starts_with("Lazy");
    step.access() == Some(Access::Update)
        && step.code.as_ref().is_some_and(|it| is_once(&it.callee))
}

/// Where the test counts on an object to stay as it left it: after it sets a variable, before it
/// reads the environment again, and before it comes back to a static.
fn windows<'a>(run: &TestRun<'a>) -> Vec<(Window<'a>, &'a Object)> {
    let (mut all, mut variables) = (Vec::<(Window, &Object)>::new(), Vec::new());
    for &step in run.steps.iter().filter(|step| step.access().is_some()) {
        let mut add = |score, side, object| all.push((Window { score, step, side }, object));
        if step.access() == Some(Access::GetVariable) {
            variables.iter().rev().take(FEW).for_each(|&variable| add(85, Side::Before, variable));
        }
        let Some(object) = &step.object else { continue };
        // Whole shapes. A dependency's statics are mostly caches and counters, so they are a guess.
        match (object.kind, run.before(step).find(|last| last.object == step.object)) {
            (ObjectKind::Variable, _) => {
                add(95, Side::After, object);
                variables.extend((!variables.contains(&object)).then_some(object));
            }
            (ObjectKind::Static, Some(_)) if step.access() == Some(Access::Unlock) => {}
            (ObjectKind::Static, Some(last)) if initialises(last) && !initialises(step) => {}
            (ObjectKind::Static, Some(last)) => {
                add(if is_own(last) && is_own(step) { 90 } else { 40 }, Side::Before, object)
            }
            _ => {}
        }
    }
    // An object's first windows and its last, which are those of the first and the last assertion.
    let mut kept = Vec::new();
    for (at, &(window, object)) in all.iter().enumerate() {
        let place = kept.iter().filter(|(_, other)| *other == object).count();
        if place < 2 * FEW || all[at + 1..].iter().all(|(_, other)| *other != object) {
            kept.push((
                Window { score: window.score * 12 / (12 + place as u32), ..window },
                object,
            ));
        }
    }
    kept
}

/// How surely `guest` matters to a host that uses `object`, in hundredths.
fn interest(guest: &TestRun, object: &Object, host_writes: bool) -> u32 {
    let mut steps = guest.steps.iter().filter(|step| step.object.as_ref() == Some(object));
    if steps.any(|step| host_writes || !step.only_reads()) {
        return 100;
    }
    match (object.kind, &guest.recording.uses.variables) {
        (ObjectKind::Variable, Some(read)) if read.contains(&object.id) => 100,
        // It reads all of them, or starts a program that inherits them.
        (ObjectKind::Variable, None) => 60,
        _ => 0,
    }
}

pub(super) fn overlaps(host: (usize, &Participant), others: &Others) -> Vec<Overlap> {
    let mut overlaps = Vec::new();
    let mut crossed_on = Vec::new();
    for (window, object) in windows(host.1.run) {
        let writes = interest(host.1.run, object, false) == 100;
        let is_first = !crossed_on.contains(&object);
        crossed_on.push(object);
        for share in [100, 60] {
            let guests = others.iter().filter(|(_, it)| interest(it.run, object, writes) == share);
            let guests: Vec<_> = guests.copied().take(MOST_GUESTS).collect();
            let window = Window { score: window.score * share / 100, ..window };
            overlaps.extend((!guests.is_empty()).then(|| nested(host, window, &guests)));
            // A guest that puts back what it found does harm only while it is inside its own window.
            let crossings = guests.iter().filter_map(|guest| {
                let (second, _) = windows(guest.1.run).into_iter().find(|(_, it)| *it == object)?;
                Some(crossed(host, window, guest, second))
            });
            overlaps.extend(crossings.take(if is_first { FEW } else { 0 }));
        }
    }
    overlaps
}
