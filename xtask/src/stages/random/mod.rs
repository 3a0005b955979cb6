//! Finds the failures that come from random bytes, by giving those a seed.
//!
//! This file offers the searches, whose runs `batch` makes. `follow_up` turns a failure into a
//! finding, with the help of `minimise` and `words`.

mod batch;
mod follow_up;
mod minimise;
mod words;

pub(super) use follow_up::look_for_seed;

use super::chance;
use crate::exec::Stop;
use crate::hunt::{Agenda, Cost, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{
    Counts, Edge, Failure, Family, Finding, Outcome, Override, Randomness, StageId, Trial,
};
use batch::Batch;
use std::collections::HashMap;
use std::time::Duration;

/// The edges that break encodings: leading zeros that get dropped, and top bits that read as a
/// sign, in either byte order. Two bytes, since the first is often masked.
const NARROW_EDGES: [Edge; 4] = [
    Edge { length: 2, at_end: false, ones: false },
    Edge { length: 2, at_end: false, ones: true },
    Edge { length: 2, at_end: true, ones: false },
    Edge { length: 2, at_end: true, ones: true },
];

/// These also make any two ids equal, which takes some runs to dismiss, so they follow the plan.
const WHOLE_EDGES: [Edge; 2] = [
    Edge { length: u32::MAX, at_end: false, ones: false },
    Edge { length: u32::MAX, at_end: false, ones: true },
];

/// The plan has runs only for a test that takes less than this. Most heavier ones draw for a
/// `HashMap` or a temporary name, and every other run of theirs has fresh bytes anyway.
const LIGHT: Duration = Duration::from_millis(20);

/// In the plan: the seeds beside the edges, and the time for all of them, which is about one run's.
const IN_PLAN: (u32, Duration) = (4, Duration::from_millis(8));

/// For each pass after the plan: enough to see a failure of one run in 1,000, 99 times in 100.
const MOST_SEEDS: u32 = 4600;

/// The time that a pass after the plan spends on all tests that draw, for each job. The lightest
/// test gets through `MOST_SEEDS` in about that.
const ALLOWANCE: Duration = Duration::from_secs(4);

/// A big suite gets at least this much for each test that draws.
const LEAST_PER_TEST: Duration = Duration::from_millis(20);

/// After so many failures that no seed brought back, the cause lies elsewhere.
const MOST_FALSE_LEADS: u32 = 3;

#[derive(Default)]
pub(super) struct Random {
    progress: HashMap<TestId, Progress>,
    /// Each test's part of [`ALLOWANCE`].
    share: Option<Duration>,
}

#[derive(Default)]
struct Progress {
    /// The runs with a seed and no edge.
    seeds: Counts,
    tried_edges: Vec<Edge>,
    false_leads: u32,
    has_passed: bool,
    draws_nothing: bool,
}

/// Batches of one test, one after another.
pub(super) struct Search {
    test: TestId,
    rng: fastrand::Rng,
    edges: Vec<Edge>,
    seeds_left: u32,
    time_left: Duration,
    batch: Batch,
}

pub(super) struct Lead {
    /// It goes on if nothing is confirmed.
    search: Search,
    failed: Vec<Randomness>,
    /// That of a seed with no edge, in a process of its own. Any plain run could have had it.
    failure: Option<Failure>,
}

/// Whether this stage searches the test, so that plain reruns need not.
pub(super) fn searches(known: &Knowledge, test: TestId) -> bool {
    known.chosen.has(Family::Random)
        && !known.tests[test].rules_out(&Family::Random.to_string())
        && !known.is_excused(test, StageId::Random)
}

/// Whatever starts a process counts as drawing, and mostly draws nothing that matters.
fn is_light(known: &Knowledge, test: TestId) -> bool {
    let state = &known.tests[test];
    state.usual.is_some_and(|usual| usual.took.max(usual.cpu) < LIGHT)
        && !state.uses.as_ref().is_some_and(|uses| uses.processes)
}

fn has_seed(known: &Knowledge, test: TestId) -> bool {
    let is_wanted = |finding: &&Finding| finding.failure.matches_log != Some(false);
    known.tests[test].findings.iter().filter(is_wanted).any(Finding::has_seed)
}

impl Stage for Random {
    type Experiment = Search;
    type Lead = Lead;
    const ID: StageId = StageId::Random;
    const SHARE: u32 = 4;
    const RUNS: u32 = 0;
    const WAITS_FOR_RECORDING: bool = true;

    fn group_size(&self, _: Pass) -> Option<usize> {
        Some(64)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        for &test in group.iter().filter(|&&test| searches(known, test)) {
            let is_light = is_light(known, test) && batch::can_fork(known, test);
            // Where tracing has failed, a run must show whether that holds here too.
            let is_rerun_anyway =
                known.chosen.has(Family::Reruns) && !known.is_excused(test, StageId::Timing);
            let (edges, (seeds_left, time_left)) = match agenda.pass {
                Pass::Plan if is_light => (NARROW_EDGES.to_vec(), IN_PLAN),
                Pass::Plan if is_rerun_anyway => continue,
                Pass::Plan => (Vec::new(), (1, Duration::ZERO)),
                _ => ([&NARROW_EDGES[..], &WHOLE_EDGES].concat(), (MOST_SEEDS, self.share(known))),
            };
            let tried = &self.progress.entry(test).or_default().tried_edges;
            let edges = edges.into_iter().filter(|edge| !tried.contains(edge)).collect();
            let seed = agenda
                .pass
                .seed(known.options.seed.wrapping_add(known.tests[test].all_runs() << 32));
            let rng = fastrand::Rng::with_seed(seed ^ test as u64);
            let batch = Batch::default();
            offer(known, Search { test, rng, edges, seeds_left, time_left, batch }, agenda);
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        search: &mut Search,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        let Search { test, rng, edges, .. } = search;
        let progress = &self.progress[test];
        let is_settled = progress.draws_nothing || progress.false_leads >= MOST_FALSE_LEADS;
        if is_settled || has_seed(known, *test) || !searches(known, *test) {
            return None;
        }
        // A plain seed goes first: it shows whether the test passes traced, and what it draws.
        let first = !progress.has_passed || batch::can_fork(known, *test);
        let edges = edges.iter().map(|&edge| vec![Override::Edge(edge)]);
        let seeds = |count| std::iter::repeat_n(Vec::new(), count);
        let runs = seeds(first.into()).chain(edges).chain(seeds(search.seeds_left as usize));
        let runs = runs.map(|overrides| Randomness { seed: rng.u32(..), overrides });
        search.batch = Batch::new(known, *test, runs, search.time_left);
        Some(search.batch.trial(known, *test))
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        mut search: Search,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let test = search.test;
        if let Some(reason) = ran.trace_error() {
            // It may be this binary's runner, or the whole machine.
            let has_traced = self.progress.values().any(|it| it.has_passed);
            return match !has_traced && known.binaries.len() == 1 {
                true => known.skip_for_all(words::SEEDS, Some(StageId::Random), reason),
                false => known.tests[test].skip(words::SEEDS, Some(StageId::Random), reason),
            };
        }
        let progress = self.progress.entry(test).or_default();
        let is_late = ran.hung && !ran.deadlocked;
        if is_late && !progress.has_passed && ran.cpu > ran.took / 4 && search.batch.is_one_seed() {
            return known.tests[test].skip(words::SEEDS, Some(StageId::Random), words::SLOW_TRACED);
        }
        // To be late may be the tracer's doing, and is no failure until a control says so.
        let failure = ran.failure().filter(|_| search.batch.is_one_seed() && !is_late).cloned();
        let results = std::mem::take(&mut search.batch).results(known, test, &ran);
        for (randomness, failed) in &results {
            if let [Override::Edge(edge)] = randomness.overrides[..] {
                search.edges.retain(|left| *left != edge);
                progress.tried_edges.push(edge);
            } else {
                search.seeds_left = search.seeds_left.saturating_sub(1);
                progress.seeds.add(*failed);
                progress.has_passed |= !failed;
            }
        }
        if ran.passed() {
            let mut draws = batch::own_draws(known, test, &ran).peekable();
            progress.draws_nothing = draws.peek().is_none();
            if !draws.any(|drawn| drawn.takes_edges()) {
                search.edges.clear();
            }
        }
        search.time_left = search.time_left.saturating_sub(ran.took.max(Cost::of(&ran).job_time()));
        let has_results = !results.is_empty();
        let failed = results.into_iter().filter_map(|(run, failed)| failed.then_some(run));
        let failed: Vec<Randomness> = failed.collect();
        if !failed.is_empty() {
            let about = failure.clone();
            let cost = follow_up::cost(known, test);
            let lead = agenda.lead(test, Lead { search, failed, failure }, cost);
            about.map(|failure| lead.about(&failure));
        } else if has_results {
            go_on(known, search, agenda);
        }
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        Lead { search, failed, failure }: Lead,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        let test = search.test;
        let progress = self.progress.entry(test).or_default();
        let any_seed = failed.iter().any(|run| run.overrides.is_empty());
        follow_up::examine(hunt, test, failed, progress.seeds)?;
        if has_seed(&hunt.known, test) || !searches(&hunt.known, test) {
            return Ok(());
        }
        if any_seed {
            (progress.false_leads, progress.seeds) = (progress.false_leads + 1, Counts::default());
        }
        if let Some(failure) = failure {
            chance::unexplained(hunt, test, &failure)?;
        }
        go_on(&hunt.known, search, agenda);
        Ok(())
    }
}

impl Random {
    fn share(&mut self, known: &Knowledge) -> Duration {
        *self.share.get_or_insert_with(|| {
            let drawing = known.hunted().filter(|&test| searches(known, test)).count() as u32;
            (ALLOWANCE * known.options.jobs as u32 / drawing.max(1))
                .clamp(LEAST_PER_TEST, ALLOWANCE)
        })
    }
}

/// After the plan the edges are always tried, whatever the time that is left.
fn go_on(known: &Knowledge, search: Search, agenda: &mut Agenda<Random>) {
    let has_time = search.seeds_left > 0 && search.time_left > known.tests[search.test].took();
    if agenda.pass != Pass::Plan && (has_time || !search.edges.is_empty()) {
        offer(known, search, agenda);
    }
}

fn offer(known: &Knowledge, search: Search, agenda: &mut Agenda<Random>) {
    let (test, cost) = (search.test, batch::cost(known, search.test, search.time_left));
    agenda.run(test, search, cost);
}
