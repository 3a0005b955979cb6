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

/// Where the test counts on `object` to stay as it left it: after it sets a variable, and before it
/// comes back to a static.
fn windows<'a>(run: &TestRun<'a>) -> Vec<(Window<'a>, &'a Object)> {
    let mut windows: Vec<(Window, &Object)> = Vec::new();
    for &step in &run.steps {
        let Some(object) = step.object.as_ref().filter(|_| step.access().is_some()) else {
            continue;
        };
        let mut earlier = run.before(step).filter(|last| last.object == step.object);
        // A whole shape. A dependency's statics are mostly caches and counters, so they are a guess.
        let (score, side) = match (object.kind, earlier.next()) {
            (ObjectKind::Variable, _) => (95, Side::After),
            (ObjectKind::Static, Some(_)) if step.access() == Some(Access::Unlock) => continue,
            (ObjectKind::Static, Some(last)) if initialises(last) && !initialises(step) => continue,
            (ObjectKind::Static, Some(last)) if is_own(last) && is_own(step) => (90, Side::Before),
            (ObjectKind::Static, Some(_)) => (40, Side::Before),
            _ => continue,
        };
        let alike = || windows.iter().filter(|(_, other)| *other == object);
        let is_new = alike().all(|(it, _)| it.step.call.target != step.call.target);
        if let (true, place @ ..FEW) = (is_new, alike().count()) {
            let score = score * 8 / (8 + place as u32);
            windows.push((Window { score, step, side }, object));
        }
    }
    windows
}

/// How surely `guest` matters to a host that uses `object`, in hundredths.
fn interest(guest: &TestRun, object: &Object, host_writes: bool) -> u32 {
    let mut steps = guest.steps.iter().filter(|step| step.object.as_ref() == Some(object));
    if steps.any(|step| host_writes || step.access() != Some(Access::Load)) {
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
    for (window, object) in windows(host.1.run) {
        let writes =
            host.1.run.on_same_object(window.step).any(|it| it.access() != Some(Access::Load));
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
            overlaps.extend(crossings.take(FEW));
        }
    }
    overlaps
}
