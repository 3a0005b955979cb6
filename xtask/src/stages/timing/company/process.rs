//! Tests that change what their whole process shares: its directory, variables or statics.

use super::overlap::{Overlap, Window, crossed, nested};
use super::{FEW, MOST_GUESTS, Others, Participant};
use crate::model::{Act, Side};
use crate::stages::timing::rank;
use crate::stages::timing::score::WHOLE_SHAPE;
use crate::stages::timing::test_run::TestRun;

/// Windows in which the test has changed its process, or may have changed a static.
pub(super) fn windows<'a>(run: &TestRun<'a>) -> Vec<Window<'a>> {
    let mut windows: Vec<Window> = Vec::new();
    let steps = run.steps.iter().copied().filter(|step| run.is_in_first_process(step));
    for step in steps.filter(|step| rank::can_pause_at(step) && step.act() != Act::Start) {
        let follows_set_env = run.before(step).next().is_some_and(|last| last.act() == Act::SetEnv);
        // A change that the recording shows is a whole shape, or a part if few tests would notice
        // it. A static's change leaves no trace, so the rest are guesses: first where a test waits.
        let (score, side) = match step.act() {
            _ if follows_set_env => (92, Side::Before),
            Act::Chdir => (92, Side::After),
            Act::Configure => (85, Side::After),
            Act::Trap | Act::Dup => (60, Side::After),
            Act::Sleep | Act::Spawn => (44, Side::Before),
            act if act.is_incidental() || act == Act::Close => (12, Side::Before),
            _ => (30, Side::Before),
        };
        let is_alike = |other: &&Window| other.score == score && other.step.act() == step.act();
        // The C library holds locks during a fork, and guests would only wait for them.
        let window = match run.before(step).find(|last| rank::can_pause_at(last)) {
            Some(last)
                if step.act() == Act::Spawn && !follows_set_env && last.act() != Act::Start =>
            {
                Window { score, step: last, side: Side::After }
            }
            _ => Window { score, step, side },
        };
        if windows.iter().filter(is_alike).count() < FEW {
            windows.push(window);
        }
    }
    windows.sort_by_key(|window| std::cmp::Reverse(window.score));
    // The fourth keeps 8/11, so that a test's many windows do not crowd out other tests' best.
    for (place, window) in windows.iter_mut().enumerate() {
        window.score = window.score * 8 / (8 + place as u32);
    }
    windows
}

pub(super) fn overlaps(host: (usize, &Participant), others: &Others) -> Vec<Overlap> {
    // A run lasts as long as its slowest test, which for a guess is too high a price.
    const SLOW_MILLIS: u64 = 1000;
    let mut overlaps = Vec::new();
    for (place, &window) in host.1.altered.iter().enumerate() {
        let mut guests = others.to_vec();
        if window.score < WHOLE_SHAPE && guests.len() > FEW {
            guests.retain(|(_, guest)| guest.run.millis() < SLOW_MILLIS);
        }
        if window.step.act() == Act::Chdir {
            guests.sort_by_key(|(_, guest)| !guest.run.steps.iter().any(|step| step.relative));
        }
        // For a guess, only the nearest tests.
        let batches = guests.chunks(MOST_GUESTS).take(if window.score >= WHOLE_SHAPE {
            usize::MAX
        } else {
            1
        });
        for (round, batch) in batches.enumerate() {
            let overlap = nested(host, window, batch);
            overlaps.push(Overlap { score: overlap.score * 4 / (4 + round as u32), ..overlap });
        }
        if place == 0 {
            let mut rivals: Vec<_> = others
                .iter()
                .filter_map(|guest| Some((guest, *guest.1.altered.first()?)))
                .collect();
            rivals.sort_by_key(|(_, second)| second.score < WHOLE_SHAPE);
            overlaps.extend(
                rivals
                    .into_iter()
                    .take(FEW)
                    .map(|(guest, second)| crossed(host, window, guest, second)),
            );
        }
    }
    overlaps
}
