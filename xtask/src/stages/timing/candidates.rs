//! Which paused runs each pass makes, of all that the recordings suggest.

use super::company::Overlap;
use super::rank::{self, ScoredRun};
use super::record::Group;
use super::schedule::Schedule;
use super::score::WHOLE_SHAPE;
use super::sites::Sites;
use super::test_run::TestRun;
use crate::hunt::{Cost, Knowledge, Pass, TestId};
use crate::model::Until;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::Duration;

/// Below this a site is part of a blind sweep, which is left to a budget's later passes.
const BLIND: u32 = 20;

/// Below this a run of several tests only guesses that some static is shared.
const GUESS: u32 = 50;

/// In the plan, a group's runs of several tests may hold this many tests in all.
const TOGETHER_IN_PLAN: usize = 32;

/// In the plan, a test's paused runs may take about this much processor time, though it gets two
/// in any case. That is eight for a small test, and two for one that starts several programs.
const PAUSES_IN_PLAN: (Duration, usize) = (Duration::from_millis(160), 2);

/// A paused run that is worth making.
pub(crate) struct Candidate {
    pub(super) schedule: Schedule,
    pub(super) score: u32,
    /// Its score, less for each better run of its test, so that no test starves the rest.
    pub(super) rank: u32,
    /// Its recording may show windows that only its pause opens.
    pub(super) is_recorded: bool,
    /// With the tests that its numbers stand for.
    pub(super) overlap: Option<(Overlap, Rc<[TestId]>)>,
}

/// The runs that have been offered, whatever the lengths that their recordings suggested.
#[derive(Default)]
pub(super) struct Tried(HashSet<u64>);

impl Tried {
    fn is_new(&mut self, schedule: &Schedule, is_recorded: bool) -> bool {
        let mut hasher = DefaultHasher::new();
        (schedule.test, &schedule.company, is_recorded).hash(&mut hasher);
        for pause in &schedule.pauses {
            let is_long = pause.millis >= rank::LONGEST_MILLIS;
            (&pause.place, pause.take_port, pause.until == Until::Elapsed, is_long)
                .hash(&mut hasher);
        }
        self.0.insert(hasher.finish())
    }
}

/// How many runs with this score or a better one a test gets. The rules put a race that they
/// recognise within the first few: the corpus's median is the first.
fn room(pass: Pass, score: u32, is_together: bool) -> usize {
    let is_guess = is_together && score < GUESS;
    match pass {
        Pass::Again(_) => 60,
        _ if score < BLIND => 0,
        Pass::Plan if is_guess => 0,
        Pass::Plan if score >= WHOLE_SHAPE => 8,
        Pass::Plan => 4,
        Pass::Thorough if is_guess => 3,
        Pass::Thorough if score >= WHOLE_SHAPE => 36,
        Pass::Thorough => 16,
    }
}

fn candidate(schedule: Schedule, score: u32, taken: &mut usize) -> Candidate {
    *taken += 1;
    Candidate {
        schedule,
        score,
        rank: score * 1000 / (9 + *taken as u32),
        is_recorded: false,
        overlap: None,
    }
}

/// The pauses within one test.
pub(super) fn alone(
    (test, recorded): (TestId, Cost),
    runs: Vec<ScoredRun>,
    pass: Pass,
    tried: &mut Tried,
) -> Vec<Candidate> {
    let (mut found, mut taken) = (Vec::new(), 0);
    let affordable = PAUSES_IN_PLAN.0.div_duration_f64(recorded.cpu) as usize;
    let most = if pass == Pass::Plan { affordable.max(PAUSES_IN_PLAN.1) } else { usize::MAX };
    for scored_run in runs {
        let (score, schedule) = (scored_run.score, Schedule::alone(test, scored_run.pauses));
        let is_recorded =
            pass != Pass::Plan && matches!(&schedule.pauses[..], [only] if only.is_in_memory());
        if taken < room(pass, score, false).min(most) && tried.is_new(&schedule, is_recorded) {
            found.push(Candidate { is_recorded, ..candidate(schedule, score, &mut taken) });
        }
    }
    found
}

/// The pauses that bring tests of the group together.
pub(super) fn together<S: Sites>(
    known: &Knowledge,
    group: &Group,
    pass: Pass,
    tried: &mut Tried,
) -> Vec<Candidate> {
    let tests: Rc<[TestId]> = group.recordings.keys().copied().collect();
    let runs = group.recordings.iter().map(|(&test, recording)| {
        let state = &known.tests[test];
        let is_plain =
            state.needs.is_empty() && state.protection.is_none() && known.may_force_overlap(test);
        is_plain.then(|| TestRun::new(recording, &state.name))
    });
    let mut left = if pass == Pass::Plan { TOGETHER_IN_PLAN } else { usize::MAX };
    let (mut found, mut taken) = (Vec::new(), HashMap::<_, usize>::new());
    for overlap in S::between(&runs.collect::<Vec<_>>()) {
        let (host, score) = (tests[overlap.host], overlap.score);
        let taken = taken.entry((host, score < GUESS)).or_default();
        if *taken >= room(pass, score, true) || overlap.guests.len() >= left {
            continue;
        }
        let schedule = Schedule::of_overlap(&overlap, &tests, host);
        let is_hunted = schedule.tests().any(|test| group.hunted.binary_search(&test).is_ok());
        if is_hunted && tried.is_new(&schedule, false) {
            left -= schedule.company.len();
            let overlap = Some((overlap, tests.clone()));
            found.push(Candidate { overlap, ..candidate(schedule, score, taken) });
        }
    }
    found
}
