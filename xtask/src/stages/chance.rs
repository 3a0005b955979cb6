//! Following up a failure that no trigger explains.

use super::random;
use crate::exec::Stop;
use crate::hunt::{Hunt, Knowledge, PlainFailure, TestId};
use crate::model::{Counts, Failure, Outcome, Provocation};
use std::time::Duration;

/// Enough to see a failure of one run in 60 again, 99 times in 100.
const MOST_RUNS: u32 = 300;

/// The time for those runs: 10 baselines, within these bounds. The machine does nothing else
/// meanwhile, and a rarer failure still has the reruns to show in.
const ALLOWANCE: (u32, Duration, Duration) = (10, Duration::from_secs(1), Duration::from_secs(20));

/// With this many failures, the interval of a rate spans about a factor of three.
pub(super) const ENOUGH_FAILURES: u64 = 12;

/// For how long a follow-up here is likely to take up the machine.
pub(super) fn cost(known: &Knowledge, test: TestId) -> Duration {
    let (baselines, least, most) = ALLOWANCE;
    (known.tests[test].took() * baselines).clamp(least, most)
}

/// It is chance if the test also fails alone, and otherwise most likely an overlap that
/// `cargo test` never has.
pub(super) fn unexplained(hunt: &mut Hunt, test: TestId, failure: &Failure) -> Result<(), Stop> {
    if !rerun_alone(hunt, test)? {
        hunt.known.note_vanished(test);
        hunt.known.tests[test].keep_failure(failure);
    }
    Ok(())
}

/// Finds out whether the test also fails by itself, and if so, enters that.
pub(super) fn rerun_alone(hunt: &mut Hunt, test: TestId) -> Result<bool, Stop> {
    if hunt.known.has_chance_finding(test) {
        return Ok(true);
    }
    if !hunt.known.collides(test) || hunt.known.tests[test].by_chance.is_some() {
        rerun(hunt, test, &[], |known, _| known.tests[test].plain.failed)?;
    }
    let fails = hunt.known.tests[test].by_chance.is_some();
    let sought = if fails { random::look_for_seed(hunt, test) } else { Ok(()) };
    hunt.known.record_chance(test);
    sought.map(|()| fails)
}

/// For a failure among other tests that they do not explain. Unless it is chance, it is too rare to
/// minimise, but if it comes again, plain `cargo test` has it too.
pub(super) fn rare_in_company(
    hunt: &mut Hunt,
    test: TestId,
    failure: &Failure,
    company: Vec<Provocation>,
    first_failed_run: u64,
) -> Result<(), Stop> {
    let in_plain_run = hunt.known.tests[test].failed_in_company.take();
    let ended = unexplained(hunt, test, failure);
    hunt.known.tests[test].failed_in_company = in_plain_run;
    if ended.map(|()| hunt.known.has_chance_finding(test))? {
        return Ok(());
    }
    let (counts, sample) = rerun(hunt, test, &company, |_, counts| counts.failed)?;
    let sample = sample.filter(|sample| !sample.hung || counts.failed > 1);
    if let Some(failure) = sample.as_ref().and_then(Outcome::failure).cloned() {
        hunt.known.record_rate(test, PlainFailure { failure, company, counts }, first_failed_run);
    } else if let Some(seen) = &mut hunt.known.tests[test].failed_in_company {
        seen.counts.runs += counts.runs;
        hunt.known.record_chance(test);
    }
    Ok(())
}

fn rerun(
    hunt: &mut Hunt,
    test: TestId,
    company: &[Provocation],
    failures: impl Fn(&Knowledge, Counts) -> u64,
) -> Result<(Counts, Option<Outcome>), Stop> {
    let ends = hunt.now() + cost(&hunt.known, test);
    let trial = hunt.known.patient(hunt.known.trial(test, company.to_vec()));
    let (mut counts, mut sample) = (Counts::default(), None);
    for _ in 0..MOST_RUNS {
        let outcome = hunt.run_alone(&trial)?;
        counts.add(outcome.failed());
        if outcome.failed() {
            sample.get_or_insert(outcome);
        }
        if failures(&hunt.known, counts) >= ENOUGH_FAILURES || hunt.now() > ends {
            break;
        }
    }
    Ok((counts, sample))
}
