//! Races between tests that run in one process, planned from each test's recording alone.
//!
//! Two tests seldom meet by chance, so pauses bring them together.

mod descriptors;
mod forks;
mod names;
mod overlap;
mod process;
mod statics;
#[cfg(test)]
mod tests;

pub(super) use forks::own_forks;
pub(super) use overlap::Overlap;

use super::test_run::TestRun;
use crate::model::Step;
use overlap::Window;
use std::collections::HashMap;

/// A machine with 16 cores runs this many tests beside each one.
const MOST_GUESTS: usize = 15;
/// How many windows, forks or partners of one kind are tried for a test.
const FEW: usize = 3;

/// What one test has that can matter to others.
struct Participant<'a> {
    run: &'a TestRun<'a>,
    exposed: Vec<(Window<'a>, String)>,
    altered: Vec<Window<'a>>,
    names: HashMap<String, Vec<&'a Step>>,
}

type Others<'a, 'b> = [&'b (usize, Participant<'a>)];

/// Gives the overlaps in which one test is the host.
type Finder = fn((usize, &Participant), &Others) -> Vec<Overlap>;

/// `runs` are the tests of one binary in libtest's order; `None` for one that cannot take part.
pub(super) fn overlaps(runs: &[Option<TestRun>]) -> Vec<Overlap> {
    find(runs, &[forks::overlaps, descriptors::overlaps, process::overlaps, names::overlaps])
}

/// The same for recordings that have accesses to memory.
pub(super) fn overlaps_in_memory(runs: &[Option<TestRun>]) -> Vec<Overlap> {
    find(runs, &[statics::overlaps])
}

fn find(runs: &[Option<TestRun>], finders: &[Finder]) -> Vec<Overlap> {
    // Under a runner that gives each test a process, no two meet.
    let shares = |run: &&TestRun| {
        run.thread.is_some_and(|thread| run.recording.tasks[thread].parent == Some(0))
    };
    let part = |run| Participant {
        run,
        exposed: forks::exposed_descriptors(run),
        altered: process::windows(run),
        names: names::shared(run),
    };
    let parts: Vec<(usize, Participant)> = (runs.iter().enumerate())
        .filter_map(|(test, run)| Some((test, part(run.as_ref().filter(shares)?))))
        .collect();
    let mut overlaps = Vec::new();
    // A test that makes no system call can only be a guest.
    for (host, part) in parts.iter().filter(|(_, part)| part.run.steps.len() > 1) {
        // Neighbours are the likeliest to overlap, and to share things.
        let mut others: Vec<_> = parts.iter().filter(|(other, _)| other != host).collect();
        others.sort_by_key(|(other, _)| other.abs_diff(*host));
        overlaps.extend(finders.iter().flat_map(|find| find((*host, part), &others)));
    }
    // What many tests share is mostly meant to be shared, and a run of them all is dear.
    overlaps.sort_by_key(|overlap| (std::cmp::Reverse(overlap.score), overlap.guests.len()));
    overlaps
}
