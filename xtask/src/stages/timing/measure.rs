//! The further runs of a confirmed race, which tell its smallest pause and its nature.

use super::classify::{Bisection, Observations};
use super::rank::LONGEST_MILLIS;
use super::runner::{Patience, Runner, recording};
use super::schedule::Schedule;
use super::test_run::TestRun;
use crate::exec::Stop;
use crate::model::{Act, Outcome, Pause, Place, Recording, Side, Step, Until};
use crate::tracer::target;

/// The pause that is set across a second's boundary.
const BOUNDARY_MILLIS: u64 = 100;
/// Reads this far apart fit into one second with that pause, and with room for a slower run.
const ONE_SECOND_HOLDS_US: u64 = 600_000;
/// How much sooner or later than in a recorded run a task may get from its start to a site.
const LEAD_MILLIS: u64 = 150;

/// A closer figure for the smallest pause is sought only while the budget holds this many more runs.
const WORTH_REFINING: u32 = 40;

/// `None` if the budget ran out first, which must not cost a race that is already confirmed.
pub(super) fn within_budget<T>(work: impl FnOnce() -> Result<T, Stop>) -> Result<Option<T>, Stop> {
    match work() {
        Err(Stop::BudgetSpent) => Ok(None),
        other => other.map(Some),
    }
}

/// `fails_when_short` is what one run showed at the tolerance, and stands if there is no time left.
pub(super) fn measure(
    runner: &mut Runner,
    schedule: &Schedule,
    failing: &Outcome,
    fails_when_short: bool,
) -> Result<Observations, Stop> {
    let short = if fails_when_short { runner.tolerance_millis() } else { u64::MAX };
    let (smallest_ms, takes_port) = (schedule.millis().min(short), schedule.pauses[0].take_port);
    let mut seen = Observations { smallest_ms, takes_port, ..Observations::default() };
    seen.catches_a_fork = schedule.catches_a_fork();
    seen.is_pair = schedule.company.is_empty() && schedule.pauses.len() > 1;
    if !takes_port {
        within_budget(|| observe(runner, schedule, failing, &mut seen))?;
    }
    if let Some(failing) = recording(failing).filter(|_| schedule.pauses_everywhere()) {
        let held_us: u64 = failing.holds.iter().map(|hold| hold.ended - hold.began).sum();
        seen.in_all_ms = Some(held_us / 1000 * seen.smallest_ms / schedule.millis().max(1));
    }
    Ok(seen)
}

fn observe(
    runner: &mut Runner,
    schedule: &Schedule,
    failing: &Outcome,
    seen: &mut Observations,
) -> Result<(), Stop> {
    if hangs_on_a_second(runner, schedule, failing)? {
        (seen.smallest_ms, seen.across_a_second_ms) = (BOUNDARY_MILLIS, Some(BOUNDARY_MILLIS));
        return Ok(());
    }
    let (tolerance, cost) = (runner.tolerance_millis(), runner.cost_of_failing(schedule, failing));
    // The severity hangs on the tolerance and on the run at the start; the rest only refines.
    let refines =
        |runner: &Runner| runner.hunt.time_left().is_none_or(|left| left > cost * WORTH_REFINING);
    let mut bisection = Bisection::new(schedule.millis(), tolerance);
    while let Some(millis) = bisection.next()
        && (millis == tolerance || refines(runner))
    {
        let shorter = schedule.with_exactly(millis);
        // One stall of the machine must not turn a note into an error, nor an error into a note.
        let failed = match (runner.fails(&shorter)?, millis == tolerance && !failing.hung) {
            (once, true) if runner.fails(&shorter)? != once => runner.fails(&shorter)?,
            (once, _) => once,
        };
        bisection.note(millis, failed);
        seen.smallest_ms = bisection.fails;
    }
    match (&schedule.pauses[..], schedule.pauses[0].site(), recording(failing)) {
        // An expiry counts from an earlier read, so a pause at the start says nothing.
        ([_], Some(site), Some(failing)) if site.call.act != Act::Clock => {
            at_start(runner, schedule, failing, seen)
        }
        _ => Ok(()),
    }
}

/// Moves the pause to where the held task's side begins: the start of the thread or the program
/// that the test itself started, or else the start of the test.
fn at_start(
    runner: &mut Runner,
    schedule: &Schedule,
    failing: &Recording,
    seen: &mut Observations,
) -> Result<(), Stop> {
    let Some(held) = failing.holds.first().map(|hold| &failing.steps[hold.step]) else {
        return Ok(());
    };
    let run = TestRun::new(failing, runner.name(schedule.test));
    let lineage = std::iter::successors(Some(held.task), |&task| failing.tasks[task].parent);
    let side = lineage.take_while(|&task| task != run.thread.unwrap_or(0));
    let first = side.filter(|&task| !run.is_launching(task)).last().unwrap_or(held.task);
    let Some(start) = run.of_task(first).iter().find(|step| step.act() == Act::Start) else {
        return Ok(());
    };
    if start.call == held.call {
        seen.fails_at_start = Some(true);
        return Ok(());
    }
    let mut moved = schedule.with_millis(schedule.millis().min(seen.smallest_ms + LEAD_MILLIS));
    moved.pauses[0].place = Place::Site(start.site(Side::After));
    let outcome = runner.alone(&moved, Patience::Short, true)?;
    // On a busy machine the window can also be hit by chance.
    seen.fails_at_start = Some(outcome.failed() && runner.fails(&moved)?);
    let steps = recording(&outcome).into_iter().flat_map(|recording| &recording.steps);
    let vain = steps.filter(|step| step.failed() && step.object.is_some());
    seen.polled = vain.map(|step| step.call.target.clone()).collect();
    Ok(())
}

/// Whether a short pause fails just when a new second begins in it. An earlier pause sets the run's
/// phase.
fn hangs_on_a_second(
    runner: &mut Runner,
    schedule: &Schedule,
    failing: &Outcome,
) -> Result<bool, Stop> {
    let Some(recording) = recording(failing) else { return Ok(false) };
    let ([main], Some(hold)) = (&schedule.pauses[..], recording.holds.first()) else {
        return Ok(false);
    };
    let held = &recording.steps[hold.step];
    if main.until != Until::Elapsed
        || (held.act() == Act::Clock && held.call.target != target::WALL_CLOCK)
    {
        return Ok(false);
    }
    let earlier = || recording.steps[..hold.step].iter();
    let mut reads: Vec<_> =
        earlier().filter(|step| step.call.target == target::WALL_CLOCK).collect();
    if reads.is_empty() {
        // The earlier time may be a file's.
        reads.extend(earlier().filter(|step| step.act() == Act::Create));
    }
    let Some(&last) = reads.last() else { return Ok(false) };
    let first = reads.into_iter().find(|read| last.began - read.began < ONE_SECOND_HOLDS_US);
    let at_phase = |anchor: &Step, phase: u32| {
        let wait = |site, phase| Pause {
            place: Place::Site(site),
            millis: LONGEST_MILLIS,
            until: Until::WallMillis(phase),
            ..main.clone()
        };
        let mut schedule = schedule.with_exactly(BOUNDARY_MILLIS);
        schedule.pauses.push(wait(anchor.site(Side::Before), phase));
        // In mid-test, a wait of up to a second could use up a time budget by itself. So most of it
        // comes before the test begins.
        if let Some(start) = earlier().find(|step| step.act() == Act::Start) {
            let lead = ((anchor.began - start.began) / 1000 + LEAD_MILLIS) % 1000;
            schedule
                .pauses
                .push(wait(start.site(Side::After), (phase + 1000 - lead as u32) % 1000));
        }
        schedule
    };
    let late = at_phase(last, 1000 - BOUNDARY_MILLIS as u32 * 3 / 4);
    let early = at_phase(first.unwrap_or(last), BOUNDARY_MILLIS as u32 / 4);
    // A stall can carry either run over the boundary, so each gets a second chance.
    Ok((runner.fails(&late)? || runner.fails(&late)?)
        && !(runner.fails(&early)? && runner.fails(&early)?))
}
