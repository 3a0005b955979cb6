//! From a seeded run that failed to a finding: confirmed, traced to one draw, and with its rate.

use super::batch::{self, Batch};
use super::{minimise, words};
use crate::exec::Stop;
use crate::hunt::{Confirmed, Hunt, Knowledge, TestId};
use crate::model::{
    Bits, Counts, Drawn, Edge, Excerpt, Family, Outcome, Override, Randomness, Rate, Recipe,
    StageId, Trial,
};
use crate::stages::chance;
use crate::stages::source::SourceLines;
use crate::stats::{Significance, compare, exceeds, rate, runs_to_see};
use std::time::Duration;

/// An edge that needs more bits is no finding. At one run in a million, a suite that runs every
/// five minutes fails once in ten years.
const MOST_BITS: i32 = 20;

/// A bit is taken for needless once the test has failed without it under this many seeds. A wrong
/// call, one in 256, is made up for by the share of seeds that fail with the bits that are left.
const SEEDS_PER_STEP: usize = 8;

/// How many failing seeds of one search are tried again, and how many seeds to find a control.
const SUSPECTS: usize = 2;
const CONTROLS: u32 = 24;

/// How many times the usual time and failures a rate is measured with, where forks make that pay.
const MORE_IN_FORKS: u32 = 3;

/// About how many traced runs a follow-up makes, beside those that measure the rate.
const RUNS: u32 = 40;

pub(super) fn cost(known: &Knowledge, test: TestId) -> Duration {
    known.tests[test].took() * RUNS + chance::cost(known, test)
}

/// For a test that has failed plain runs: records the seed that makes it fail, if there is one.
pub(in crate::stages) fn look_for_seed(hunt: &mut Hunt, test: TestId) -> Result<(), Stop> {
    // A recording does not show a look at `AT_RANDOM`, so what it rules out is searched too.
    let known = &hunt.known;
    let is_left_out = !known.chosen.has(Family::Random) || known.is_excused(test, StageId::Random);
    if is_left_out || super::has_seed(known, test) {
        return Ok(());
    }
    let plain = hunt.known.tests[test].plain;
    let time = chance::cost(&hunt.known, test);
    let mut sample = Sample::default();
    Inquiry::new(hunt, test).sample(&[], (1, runs_to_see(plain)), time, &mut sample)?;
    let counts = sum(plain, sample.counts);
    examine(hunt, test, sample.failing, counts)
}

/// Records a finding if one of `failed` holds. `counts` are the runs so far with no edge.
pub(super) fn examine(
    hunt: &mut Hunt,
    test: TestId,
    failed: Vec<Randomness>,
    counts: Counts,
) -> Result<(), Stop> {
    let mut inquiry = Inquiry::new(hunt, test);
    let (seeds, edges): (Vec<_>, Vec<_>) = failed.iter().partition(|it| it.overrides.is_empty());
    // An edge says more than a seed, unless the test fails so often that the edge was only there.
    let is_common = counts.failed > 1;
    for run in edges.into_iter().filter(|_| !is_common) {
        if let [Override::Edge(edge)] = run.overrides[..]
            && inquiry.examine_edge(edge)?
        {
            return Ok(());
        }
    }
    for seed in seeds.into_iter().take(SUSPECTS) {
        if inquiry.examine_seed(seed, counts)? {
            return Ok(());
        }
    }
    // Most likely each fork trips over the files of the one before.
    hunt.known.tests[test].fails_in_forks |= is_common;
    Ok(())
}

struct Inquiry<'a, 'h> {
    hunt: &'a mut Hunt<'h>,
    test: TestId,
    /// Every seed is new, so that no run meets a name or a port that an earlier one has left.
    rng: fastrand::Rng,
    first_failed_run: u64,
}

#[derive(Default)]
struct Sample {
    counts: Counts,
    failing: Vec<Randomness>,
}

impl<'a, 'h> Inquiry<'a, 'h> {
    fn new(hunt: &'a mut Hunt<'h>, test: TestId) -> Self {
        let (seed, state) = (hunt.known.options.seed, &hunt.known.tests[test]);
        let rng = fastrand::Rng::with_seed(!seed ^ state.all_runs() << 32 ^ test as u64).fork();
        let by_chance = state.by_chance.as_ref().map(|&(_, first)| first);
        let first_failed_run = by_chance.unwrap_or(state.runs_in(StageId::Random));
        Inquiry { hunt, test, rng, first_failed_run }
    }

    fn examine_seed(&mut self, suspect: &Randomness, counts: Counts) -> Result<bool, Stop> {
        let Some((found, control)) = self.confirm(suspect)? else { return Ok(false) };
        let drawn = self.telling_draw(suspect, &found.sample, control)?;
        let place = drawn.map(|drawn| self.locate(suspect, &drawn)).transpose()?.flatten();
        let mut sample = Sample { counts, failing: Vec::new() };
        let measured = self.measure(&mut sample);
        let rate = rate(sample.counts);
        let draft = words::seed(suspect, drawn.as_ref(), place, rate, self.first_failed_run);
        self.hunt.known.record_seed(self.test, draft, found, rate);
        measured.map(|()| true)
    }

    fn examine_edge(&mut self, edge: Edge) -> Result<bool, Stop> {
        let whole = self.with(vec![Override::Edge(edge)]);
        let ran = self.run_briefly(&whole)?;
        if !ran.failed() {
            return Ok(false);
        }
        let edged: Vec<&Drawn> = batch::draws(&ran).filter(|it| it.takes_edges()).collect();
        let whole: Vec<Bits> = edged.iter().map(|drawn| edge.in_draw(drawn.draw)).collect();
        let needed = minimise::needed_bits(&whole, |bits| self.always_fails(bits))?;
        let needed = needed.unwrap_or_default();
        let bits = minimise::count(&needed) as i32;
        let last = edged.iter().find(|it| needed.last().is_some_and(|bits| bits.draw == it.draw));
        let Some(&drawn) = last.filter(|_| bits <= MOST_BITS) else { return Ok(false) };

        // The test fails at least as often as those bits come up and it then fails.
        let (mut given_bits, time) = (Sample::default(), chance::cost(&self.hunt.known, self.test));
        self.sample(
            &needed,
            (chance::ENOUGH_FAILURES, 4 * chance::ENOUGH_FAILURES),
            time,
            &mut given_bits,
        )?;
        let least = rate(given_bits.counts).estimate * 0.5_f64.powi(bits);
        let is_likely = least >= 0.5_f64.powi(MOST_BITS);
        let Some(suspect) = given_bits.failing.first().filter(|_| is_likely) else {
            return Ok(false);
        };
        let Some((found, _)) = self.confirm(suspect)? else { return Ok(false) };
        let place = self.locate(suspect, drawn)?;
        let mut seeds = Sample::default();
        let measured = self.measure(&mut seeds);
        let seen = rate(seeds.counts);
        // The edge may be one case of many, as two zeros are of two equal bytes. A seed says that.
        if let Some(seed) = seeds.failing.first().filter(|_| exceeds(seeds.counts, 2.0 * least))
            && measured.is_ok()
            && self.examine_seed(seed, seeds.counts)?
        {
            return Ok(true);
        }
        let rate = Rate { estimate: least, low: least, high: seen.high.max(least) };
        let draft = words::edge(&needed, drawn, place, rate, self.first_failed_run);
        self.hunt.known.record_seed(self.test, draft, found, rate);
        measured.map(|()| true)
    }

    fn with(&mut self, overrides: Vec<Override>) -> Randomness {
        Randomness { seed: self.rng.u32(..), overrides }
    }

    fn trial(&self, randomness: &Randomness) -> Trial {
        Trial { backtraces: false, ..batch::single(&self.hunt.known, self.test, randomness) }
    }

    fn run(&mut self, randomness: &Randomness) -> Result<Outcome, Stop> {
        self.hunt.run_alone(&self.trial(randomness))
    }

    /// A generator whose state is all zeros may spin for ever, and does so in many runs of a search.
    fn run_briefly(&mut self, randomness: &Randomness) -> Result<Outcome, Stop> {
        let (known, mut trial) = (&self.hunt.known, self.trial(randomness));
        if !known.is_unprotected(self.test) && !known.tests[self.test].is_slow {
            trial = Trial { overtime: Duration::ZERO, ..known.hurried(trial) };
        }
        self.hunt.run_alone(&trial)
    }

    /// Whether the test fails with `bits` whatever the seed. One hang has to do for all.
    fn always_fails(&mut self, bits: &[Bits]) -> Result<bool, Stop> {
        let first = self.with(overrides(bits));
        let first = self.run_briefly(&first)?;
        let mut left = if first.failed() && !first.hung { SEEDS_PER_STEP - 1 } else { 0 };
        while left > 0 {
            let results = self.run_batch(bits, left as u64, Duration::MAX)?;
            if results.is_empty() || results.iter().any(|(_, failed)| !failed) {
                return Ok(false);
            }
            left -= results.len();
        }
        Ok(first.failed())
    }

    /// Runs with `bits` under at most `most` new seeds, each with whether it failed.
    fn run_batch(
        &mut self,
        bits: &[Bits],
        most: u64,
        time: Duration,
    ) -> Result<Vec<(Randomness, bool)>, Stop> {
        let seeds = (0..most).map(|_| self.rng.u32(..));
        let runs = seeds.map(|seed| Randomness { seed, overrides: overrides(bits) });
        let batch = Batch::new(&self.hunt.known, self.test, runs, time);
        let ran = self.hunt.run_alone(&batch.trial(&self.hunt.known, self.test))?;
        Ok(batch.results(&mut self.hunt.known, self.test, &ran))
    }

    /// Compares `suspect` with one seed that passes, and gives that too. The control is repeated as
    /// often, so a test that merely cannot run twice with one seed fails on both sides.
    fn confirm(&mut self, suspect: &Randomness) -> Result<Option<(Confirmed, u32)>, Stop> {
        if !self.run(suspect)?.failed() || !self.run(suspect)?.failed() {
            return Ok(None);
        }
        let Some(control) = self.passing_seed()? else { return Ok(None) };
        if !self.run(&control)?.passed() {
            return Ok(None);
        }
        let fails = |is_suspect| {
            Ok::<_, Stop>(self.run(if is_suspect { suspect } else { &control })?.failed())
        };
        let comparison = compare(Significance::STRICT, 1, fails)?;
        let known = &self.hunt.known;
        // The sample has the user's backtrace setting, and the limit that tells a hang from delay.
        let with = known.patient(batch::single(known, self.test, suspect));
        let recipe = Recipe {
            limit_ms: with.limit.as_millis() as u64,
            with: with.provocations.clone(),
            without: self.trial(&control).provocations,
        };
        for _ in 0..if comparison.confirmed { runs_to_see(comparison.with) } else { 0 } {
            let sample = self.hunt.run_alone(&with)?;
            if sample.failed() {
                return Ok(Some((Confirmed { comparison, recipe, sample }, control.seed)));
            }
        }
        Ok(None)
    }

    /// Where there is none, the tracer is to blame, and the test is excused from the search.
    fn passing_seed(&mut self) -> Result<Option<Randomness>, Stop> {
        for _ in 0..CONTROLS {
            let control = self.with(Vec::new());
            let ran = self.run(&control)?;
            if ran.passed() {
                return Ok(Some(control));
            } else if ran.hung {
                break;
            }
        }
        let state = &mut self.hunt.known.tests[self.test];
        state.skip(words::SEEDS, Some(StageId::Random), words::FAILS_TRACED);
        Ok(None)
    }

    /// Gives more and more draws the suspect's bytes in place of the control's. The one with which
    /// the test begins to fail is one that matters.
    fn telling_draw(
        &mut self,
        suspect: &Randomness,
        failed: &Outcome,
        control: u32,
    ) -> Result<Option<Drawn>, Stop> {
        let draws: Vec<Drawn> = batch::draws(failed).copied().collect();
        let count = minimise::boundary(draws.len(), |count| {
            let reseed = |drawn: &Drawn| Override::Reseed { draw: drawn.draw, seed: suspect.seed };
            let overrides = draws[..count].iter().map(reseed).collect();
            let ran = self.run(&Randomness { seed: control, overrides })?;
            // One run decides, so it must not be one that a busy machine has made late.
            Ok::<_, Stop>(ran.failed() && ran.hung == failed.hung)
        })?;
        Ok(draws[..count].last().copied())
    }

    fn locate(&mut self, randomness: &Randomness, drawn: &Drawn) -> Result<Option<Excerpt>, Stop> {
        let trial = Trial { draw_to_locate: Some(drawn.draw), ..self.trial(randomness) };
        // The tracer unwinds the stack within the run's time.
        let trial = self.hunt.known.patient(trial);
        let stack = self.hunt.run_alone(&trial)?.trace.and_then(|trace| trace.draws.stack);
        Ok(stack.and_then(|stack| SourceLines::default().of_stack(&self.hunt.known, &stack)))
    }

    fn measure(&mut self, sample: &mut Sample) -> Result<(), Stop> {
        let known = &self.hunt.known;
        let times = if batch::can_fork(known, self.test) { MORE_IN_FORKS } else { 1 };
        let time = chance::cost(known, self.test) * times;
        let time = self.hunt.time_left().map_or(time, |left| time.min(left / 4));
        self.sample(&[], (chance::ENOUGH_FAILURES * u64::from(times), u64::MAX), time, sample)
    }

    /// Adds runs with `bits` under new seeds, until it has that many failures or runs.
    fn sample(
        &mut self,
        bits: &[Bits],
        (failures, runs): (u64, u64),
        time: Duration,
        sample: &mut Sample,
    ) -> Result<(), Stop> {
        let (test, ends) = (self.test, self.hunt.now() + time);
        while sample.counts.failed < failures && sample.counts.runs < runs && self.hunt.now() < ends
        {
            let results = self.run_batch(bits, runs - sample.counts.runs, time)?;
            if results.is_empty() {
                break;
            }
            // If forks trip over each other's files, the last to fail passes by itself.
            let last = results.iter().rfind(|(_, failed)| *failed).filter(|_| results.len() > 1);
            if let Some((last, _)) = last
                && !self.run(last)?.failed()
            {
                self.hunt.known.tests[test].fails_in_forks = true;
                continue;
            }
            for (randomness, failed) in results {
                sample.counts.add(failed);
                sample.failing.extend(failed.then_some(randomness));
            }
        }
        Ok(())
    }
}

fn overrides(bits: &[Bits]) -> Vec<Override> {
    bits.iter().cloned().map(Override::Bits).collect()
}

fn sum(one: Counts, other: Counts) -> Counts {
    Counts { failed: one.failed + other.failed, runs: one.runs + other.runs }
}
