//! From a failure among other tests to the test that causes it.

use super::company::MANY_THREADS;
use super::{CaseId, Draft, Hunt, chance::RANDOM};
use crate::exec::Stop;
use crate::model::Provocation::{self, After, Beside, Shuffle, Threads, WholeBinary};
use crate::model::{Failure, Kind, Outcome, Trial, count};

/// Finding a seed that runs the victim last takes as many tries as there are tests, so a longer
/// list of suspects is first thinned by shuffling.
const FEW: usize = 8;

/// A shuffle puts one polluter first every other time, so this many misses mean there is none.
const MOST_MISSES: u32 = 10;

/// A trigger names this many tests, and counts the rest.
const MOST_NAMED: usize = 3;

const SHARED_STATE: &str = "The tests share something in the process: a static, a variable, the \
    directory or a file. Give each its own, or give each a process with `steadfast::main!()`.";

impl Hunt {
    /// Follows up each hunted test that failed in a run of several.
    pub(crate) fn take_up_company(&mut self, trial: &Trial, outcome: &Outcome) -> Result<(), Stop> {
        let (target, subject) = trial.subject;
        let subject = self.targets[target].tests[subject].clone();
        let all = outcome.others.iter().map(|(test, status)| (test, status));
        for (test, status) in all.chain([(&subject, &outcome.status)]) {
            let Some(failure) = status.failure() else { continue };
            let is_open = |&case: &CaseId| self.is_live(case) && self.test(case).needs.is_empty();
            let Some(case) = self.case_of(target, test).filter(is_open) else { continue };
            if trial.has(&Threads(1)) || self.is_single_threaded(case) {
                let before = outcome.order.iter().take_while(|other| *other != test);
                self.after_others(case, before.cloned().collect(), failure)?;
            } else {
                let threads = trial.provocations.iter().filter(|one| matches!(one, Threads(_)));
                self.beside_others(case, threads.cloned().collect(), failure)?;
            }
        }
        Ok(())
    }

    /// The tests that its findings already blame.
    fn polluters(&self, case: CaseId) -> Vec<String> {
        let recipes = self.test(case).findings.iter().map(|finding| &finding.recipe.with);
        recipes.filter_map(|with| with.iter().find_map(Provocation::companion)).cloned().collect()
    }

    /// Drops the known polluters from `others`, and tells whether the failure is explained by them.
    fn without_known(&self, case: CaseId, others: &mut Vec<String>) -> bool {
        let (known, before) = (self.polluters(case), others.len());
        others.retain(|other| !known.contains(other));
        others.len() < before
    }

    fn after_others(
        &mut self,
        case: CaseId,
        mut before: Vec<String>,
        failure: &Failure,
    ) -> Result<(), Stop> {
        let first = self.runs_in_stage(case);
        let mut explained = self.without_known(case, &mut before);
        while !before.is_empty() && self.find_polluter(case, before.clone(), explained, first)? {
            explained = self.without_known(case, &mut before);
        }
        if explained { Ok(()) } else { self.not_from_company(case, failure) }
    }

    /// Records the ones of `before` that make the test fail by running first, if there are any.
    fn find_polluter(
        &mut self,
        case: CaseId,
        mut before: Vec<String>,
        unlikely: bool,
        first: u64,
    ) -> Result<bool, Stop> {
        let name = self.test(case).name.clone();
        let shuffled = |before: &[String]| before.iter().any(|other| *other > name);
        let mut rng = fastrand::Rng::with_seed(self.options.seed);
        let mut misses = 0;
        while shuffled(&before) && before.len() > FEW {
            let way = [Threads(1), Shuffle(rng.u32(..).into())];
            let outcome =
                self.run_alone(self.trial(case, before.iter().cloned().map(Beside).chain(way)))?;
            let earlier = outcome.order.iter().take_while(|other| **other != name);
            if outcome.failed() {
                (before, misses) = (earlier.cloned().collect(), 0);
            } else if misses == MOST_MISSES {
                return Ok(false);
            } else {
                misses += 1;
            }
        }
        // Shuffling sets a variable that the tests can see, so the control must have it too.
        let base = Vec::from_iter(shuffled(&before).then_some(Shuffle(0)));
        let suspects: Vec<Provocation> = before.into_iter().map(After).collect();
        let with_all = self.trial(case, [&base[..], &suspects].concat());
        if suspects.is_empty() || unlikely && !self.run_alone(with_all)?.failed() {
            return Ok(false);
        }
        let Some(found) = self.investigate(case, &base, &suspects)? else { return Ok(false) };
        let (cause, names) = named(found.culprits());
        let trigger = format!("it runs after {names}, in the same process");
        self.record(case, Draft::error(Kind::Order, &cause, &trigger, SHARED_STATE, first), found)?;
        Ok(true)
    }

    fn beside_others(
        &mut self,
        case: CaseId,
        threads: Vec<Provocation>,
        failure: &Failure,
    ) -> Result<(), Stop> {
        let first = self.runs_in_stage(case);
        let mut others: Vec<String> = self.companions(case).collect();
        if self.without_known(case, &mut others) || self.has_finding(case, RANDOM) {
            return Ok(());
        }
        // A replay must overlap them on a machine with one core as well.
        let base = if threads.is_empty() { vec![Threads(MANY_THREADS)] } else { threads.clone() };
        let suspects: Vec<Provocation> = others.into_iter().map(Beside).collect();
        let Some(found) = self.investigate(case, &base, &suspects)? else {
            self.not_from_company(case, failure)?;
            if !self.has_finding(case, RANDOM) {
                self.rare_in_company(case, &[vec![WholeBinary], threads].concat())?;
            }
            return Ok(());
        };
        // Running first is the simpler story, and the surer replay.
        let culprits: Vec<String> =
            found.culprits().iter().filter_map(Provocation::companion).cloned().collect();
        if culprits.len() <= FEW && self.find_polluter(case, culprits, true, first)? {
            return Ok(());
        }
        let (cause, names) = named(found.culprits());
        let trigger = format!("it runs at the same time as {names}, on threads of one process");
        self.record(
            case,
            Draft::error(Kind::Concurrency, &cause, &trigger, SHARED_STATE, first),
            found,
        )
    }

    fn not_from_company(&mut self, case: CaseId, failure: &Failure) -> Result<(), Stop> {
        self.unexplained(case, failure)?;
        self.binaries[self.cases[case].place.0].exclusive |= !self.fails_by_chance(case);
        Ok(())
    }
}

/// The finding for a test that passes only with the tests among `needs`.
pub(super) fn draft_for_need(needs: &[Provocation]) -> Draft {
    const FIX: &str = "Make the test do for itself the set-up that the other one does for it.";
    let (cause, names) = named(needs);
    let trigger = format!("it runs without {names}, which it needs");
    Draft::error(Kind::Order, &format!("not {cause}"), &trigger, FIX, 1)
}

/// The cause, and the words, for the other tests among `provocations`.
fn named(provocations: &[Provocation]) -> (String, String) {
    let mut names: Vec<&str> =
        provocations.iter().filter_map(Provocation::companion).map(|n| &**n).collect();
    names.sort_unstable();
    if names.len() > MOST_NAMED {
        return (
            "with many".to_owned(),
            format!("{}, such as `{}`", count(names.len(), "other test"), names[0]),
        );
    }
    (format!("with {}", names.join(" ")), format!("`{}`", names.join("` and `")))
}
