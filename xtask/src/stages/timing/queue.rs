//! The order in which a round makes its paused runs.

use super::company::{self, Scene};
use super::rank;
use super::run::Run;
use super::setup::Setup;
use crate::hunt::{CaseId, Hunt};
use crate::model::{Place, Recording, Stage, Until};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

/// A test's runs of each kind in the plan, and in each later round. The rules put a race that they
/// recognise within the first few, so the plan has room to spare.
const IN_PLAN: usize = 20;
const IN_LATER_ROUNDS: usize = 60;
/// A site with a race's whole shape gets its run in the plan even beyond that, up to a point.
pub(super) const WHOLE_SHAPE: u32 = 70;
/// Below this a site is part of a blind sweep, which is left to later rounds.
const LEAST_IN_PLAN: u32 = 20;
/// Below this a scene only guesses that some static is shared. It costs a run of many tests, so the
/// plan has few.
const GUESS: u32 = 50;
const GUESSES_IN_PLAN: usize = 3;

pub(super) struct Job {
    pub setup: Setup,
    pub promise: u32,
    /// With the cases that its numbers stand for.
    pub scene: Option<(Scene, std::rc::Rc<[CaseId]>)>,
}

/// What makes two runs the same, whatever the lengths that their recordings suggested.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key(CaseId, Vec<CaseId>, Vec<(Place, bool, bool, bool)>);

impl Job {
    pub(super) fn key(&self) -> Key {
        let pauses = self.setup.pauses.iter().map(|pause| {
            let is_long = pause.millis >= rank::LONGEST_MILLIS;
            (pause.place.clone(), pause.take_port, pause.until == Until::Elapsed, is_long)
        });
        Key(self.setup.case, self.setup.company.clone(), pauses.collect())
    }
}

/// The runs that are not in `tried`. Each of a test's runs counts for less than the one before, so
/// that a test with thousands of sites does not starve the rest.
pub(super) fn jobs(
    hunt: &Hunt,
    recordings: &BTreeMap<CaseId, Recording>,
    tried: &HashSet<Key>,
) -> VecDeque<Job> {
    let mut offered = HashSet::new();
    let (mut queue, mut taken) = (Vec::new(), HashMap::<_, usize>::new());
    let mut offer = |job: Job| {
        let is_guess = job.scene.is_some() && job.promise < GUESS;
        let count = taken.entry((job.setup.case, job.scene.is_some(), is_guess)).or_default();
        let has_room = match hunt.is_through(job.setup.case, Stage::Timing) {
            true => *count < IN_LATER_ROUNDS,
            false if job.promise >= WHOLE_SHAPE => *count < 2 * IN_PLAN,
            false if is_guess => *count < GUESSES_IN_PLAN && job.promise >= LEAST_IN_PLAN,
            false => *count < IN_PLAN && job.promise >= LEAST_IN_PLAN,
        };
        if has_room && !tried.contains(&job.key()) && offered.insert(job.key()) {
            queue.push((job.promise as usize * 1000 / (10 + *count), job));
            *count += 1;
        }
    };
    for mut cases in hunt.by_target(&recordings.keys().copied().collect::<Vec<_>>()) {
        cases.sort_by_key(|&case| hunt.place(case));
        let mut runs = Vec::new();
        for &case in &cases {
            let run = Run::new(&recordings[&case], &hunt.test(case).name);
            let alone = if hunt.is_extra(case) { Vec::new() } else { rank::experiments(&run) };
            for rank::Experiment { promise, pauses } in alone {
                offer(Job { setup: Setup::alone(case, pauses), promise, scene: None });
            }
            runs.push(hunt.test(case).needs.is_empty().then_some(run));
        }
        let cases: std::rc::Rc<[CaseId]> = cases.into();
        for scene in company::scenes(&runs) {
            let setup = Setup::of_scene(&scene, &cases, cases[scene.host]);
            if !setup.cases().all(|case| hunt.is_extra(case)) {
                offer(Job { setup, promise: scene.promise, scene: Some((scene, cases.clone())) });
            }
        }
    }
    queue.sort_by_key(|(worth, _)| std::cmp::Reverse(*worth));
    queue.into_iter().map(|(_, job)| job).collect()
}
