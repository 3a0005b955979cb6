//! A test that uses a descriptor after closing it, and a sibling whose open takes that number.
//!
//! Alone, the test gets EBADF. Beside the sibling it reads, changes or closes the sibling's file.

use super::overlap::{Overlap, Window, crossed};
use super::{FEW, Others, Participant};
use crate::model::{Act, Side, Step};
use crate::stages::timing::test_run::{TestRun, is_channel};

/// The close and the later use are both in the recording, which is a whole shape and more.
const SCORE: u32 = 92;

/// Moments at which the test has just got a descriptor, each with its number if that is known.
fn openings<'a>(run: &TestRun<'a>) -> impl Iterator<Item = (&'a Step, Side, Option<i64>)> {
    let own = run.steps.iter().copied().filter(|it| run.is_in_first_process(it) && !it.failed());
    own.filter_map(|step| match step.act() {
        Act::Open | Act::Create if step.syscall.starts_with("open") || step.syscall == "creat" => {
            Some((step, Side::After, step.result()))
        }
        Act::Accept => Some((step, Side::After, step.result())),
        // To make a socket or a pipe is no step, so its first use stands in.
        Act::Bind | Act::Connect => Some((step, Side::Before, None)),
        Act::Read | Act::Write | Act::Close if is_channel(step) => Some((step, Side::Before, None)),
        _ => None,
    })
}

/// The kernel gives out the lowest free number. So a sibling that gets `number` when it runs alone
/// is sure to hold it, and one that gets a lower number holds it if the host has the others open.
fn best_opening<'a>(run: &TestRun<'a>, number: i64) -> Option<(u64, Window<'a>)> {
    let distance = |theirs: Option<i64>| theirs.map_or(u64::MAX, |it| it.abs_diff(number));
    let (step, side, theirs) = openings(run).min_by_key(|&(.., theirs)| distance(theirs))?;
    Some((distance(theirs), Window { score: SCORE, step, side }))
}

pub(super) fn overlaps(host: (usize, &Participant), others: &Others) -> Vec<Overlap> {
    let run = host.1.run;
    let mut overlaps = Vec::new();
    for &step in run.steps.iter().filter(|step| step.act() == Act::UseClosed).take(FEW) {
        let Some(number) = step.object.as_ref().and_then(|it| it.id.parse().ok()) else { continue };
        let openers = others.iter().filter_map(|&it| Some((it, best_opening(it.1.run, number)?)));
        let mut openers: Vec<_> = openers.collect();
        openers.sort_by_key(|(_, (distance, _))| *distance);
        for (place, (guest, (_, opening))) in openers.into_iter().take(FEW).enumerate() {
            let closed = Window { score: SCORE, step, side: Side::Before };
            let mut overlap = crossed(host, closed, guest, opening);
            overlap.score = SCORE * 4 / (4 + place as u32);
            overlap.pauses[0].pause.moment = format!(
                "while it holds a descriptor with the number that {} has closed and uses again ({})",
                run.who(step.task),
                step.syscall
            );
            overlaps.push(overlap);
        }
    }
    overlaps
}
