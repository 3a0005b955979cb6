//! From a failure among other tests to the test that causes it.

use super::MANY_THREADS;
use crate::exec::Stop;
use crate::hunt::{Agenda, Draft, Hunt, Knowledge, Stage, TestId};
use crate::model::Provocation::{self, After, Beside, Shuffle, Threads, WholeBinary};
use crate::model::{Failure, Kind, Outcome, StageId, count};
use crate::stages::chance;
use crate::stages::investigate::investigate;

/// Finding a seed that runs the victim last takes as many tries as there are tests, so a longer
/// list of suspects is first thinned by shuffling.
const FEW: usize = 8;

/// A shuffle puts one polluter first every other time, so this many misses mean there is none.
const MOST_MISSES: u32 = 10;

/// A trigger names this many tests, and counts the rest.
const MOST_NAMED: usize = 3;

/// A lock would not help here, since the other test has ended by then.
const LEFT_BEHIND: &str = "The earlier test leaves something changed: a static, an environment \
    variable, the directory or a file. Have it restore that, or give each test a value of its own. \
    One that cannot be undone, such as a global logger, needs a test file of its own.";

const SHARED_STATE: &str = "The tests use something at the same time: a static, an environment \
    variable, the directory, a file or a port. Give each its own, or have both hold one \
    `static Mutex` while they use it.";

/// Halving the company and confirming what is left takes about this many runs of all of it.
const WHOLE_RUNS: u32 = 4;

/// A test that failed in a run of several.
pub(crate) struct Suspect {
    test: TestId,
    failure: Failure,
    /// Which of its runs in company it was.
    number: u64,
    others: Others,
}

enum Others {
    /// They ran before it, on one thread.
    Before(Vec<String>),
    /// They ran on threads: what brings them into a run, with the number of threads if it was set.
    Beside(Vec<Provocation>),
}

impl Suspect {
    /// It failed in a run with `company`, on as many threads as its binary takes.
    pub(crate) fn beside(
        known: &Knowledge,
        test: TestId,
        company: Vec<Provocation>,
        failure: &Failure,
    ) -> Suspect {
        let others = if known.binary(test).target.is_single_threaded() {
            let mut names = names_in(known, test, &company);
            names.retain(|other| *other < known.tests[test].name);
            Others::Before(names)
        } else {
            Others::Beside(company)
        };
        let number = known.tests[test].runs_in(StageId::Company).max(1);
        Suspect { test, failure: failure.clone(), number, others }
    }
}

/// Offers a lead for each hunted test that failed in a run of several.
pub(crate) fn offer_leads<S: Stage<Lead: From<Suspect>>>(
    known: &Knowledge,
    subject: TestId,
    provocations: &[Provocation],
    ran: &Outcome,
    agenda: &mut Agenda<S>,
) {
    let own_name = &known.tests[subject].name;
    let all = ran.others.iter().map(|(name, status)| (name, status));
    for (name, status) in all.chain([(own_name, &ran.status)]) {
        let Some(failure) = status.failure() else { continue };
        let is_judged = |&test: &TestId| known.tests[test].is_sociable();
        let Some(test) = known.named(subject, name).filter(is_judged) else { continue };
        let trade_places = |one: &Provocation| match one {
            Beside(other) if other == name => Beside(own_name.clone()),
            one => one.clone(),
        };
        let mut suspect =
            Suspect::beside(known, test, provocations.iter().map(trade_places).collect(), failure);
        if provocations.contains(&Threads(1)) {
            let before = ran.order.iter().take_while(|other| *other != name);
            suspect.others = Others::Before(before.cloned().collect());
        }
        let cost = ran.took * WHOLE_RUNS + chance::cost(known, test);
        agenda.lead(test, suspect.into(), cost).about(failure);
    }
}

pub(crate) fn follow_up(hunt: &mut Hunt, suspect: Suspect) -> Result<(), Stop> {
    match &suspect.others {
        Others::Before(before) => after_others(hunt, &suspect, before.clone()),
        Others::Beside(company) => beside_others(hunt, &suspect, company),
    }
}

/// The other tests that `company` brings into a run of `test`.
fn names_in(known: &Knowledge, test: TestId, company: &[Provocation]) -> Vec<String> {
    if !company.contains(&WholeBinary) {
        return company.iter().filter_map(Provocation::companion).cloned().collect();
    }
    let others = known.binary(test).tests.clone().filter(|&other| other != test);
    let others = others.map(|other| &known.tests[other]).filter(|other| !other.is_disruptive);
    others.map(|other| other.name.clone()).collect()
}

/// Drops from `others` the tests that its findings already blame, and tells whether there were any.
fn without_known(known: &Knowledge, test: TestId, others: &mut Vec<String>) -> bool {
    let recipes = known.tests[test].findings.iter().map(|finding| &finding.recipe.with);
    let blamed: Vec<_> =
        recipes.filter_map(|it| it.iter().find_map(Provocation::companion)).collect();
    others.extract_if(.., |other| blamed.contains(&&*other)).count() > 0
}

fn after_others(hunt: &mut Hunt, suspect: &Suspect, mut before: Vec<String>) -> Result<(), Stop> {
    let mut is_explained = without_known(&hunt.known, suspect.test, &mut before);
    while !before.is_empty() && find_polluter(hunt, suspect, before.clone(), is_explained)? {
        is_explained = without_known(&hunt.known, suspect.test, &mut before);
    }
    if is_explained { Ok(()) } else { chance::unexplained(hunt, suspect.test, &suspect.failure) }
}

/// Records the ones of `before` that make the test fail by running first, if there are any.
fn find_polluter(
    hunt: &mut Hunt,
    &Suspect { test, number, .. }: &Suspect,
    mut before: Vec<String>,
    is_unlikely: bool,
) -> Result<bool, Stop> {
    let name = hunt.known.tests[test].name.clone();
    let is_shuffled = |before: &[String]| before.iter().any(|other| *other > name);
    let mut rng = fastrand::Rng::with_seed(hunt.known.options.seed);
    let mut misses = 0;
    while is_shuffled(&before) && before.len() > FEW {
        let way = [Threads(1), Shuffle(rng.u32(..).into())];
        let trial = hunt.known.trial(test, before.iter().cloned().map(Beside).chain(way));
        let ran = hunt.run_alone(&trial)?;
        if ran.failed() {
            let earlier = ran.order.iter().take_while(|other| **other != name);
            (before, misses) = (earlier.cloned().collect(), 0);
        } else if misses == MOST_MISSES {
            return Ok(false);
        } else {
            misses += 1;
        }
    }
    // Shuffling sets a variable that the tests can see, so the control must have it too.
    let base = Vec::from_iter(is_shuffled(&before).then_some(Shuffle(0)));
    let suspects: Vec<Provocation> = before.into_iter().map(After).collect();
    let with_all = hunt.known.trial(test, [&base[..], &suspects].concat());
    if suspects.is_empty() || is_unlikely && !hunt.run_alone(&with_all)?.failed() {
        return Ok(false);
    }
    let Some(found) = investigate(hunt, test, &base, &suspects)? else { return Ok(false) };
    let (cause, names) = named(found.culprits());
    let trigger = format!("it runs after {names}, in the same process");
    hunt.known.record(
        test,
        Draft::error(Kind::Order, &cause, &trigger, LEFT_BEHIND, number),
        found,
    );
    Ok(true)
}

fn beside_others(hunt: &mut Hunt, suspect: &Suspect, company: &[Provocation]) -> Result<(), Stop> {
    let &Suspect { test, number, .. } = suspect;
    let mut others = names_in(&hunt.known, test, company);
    if without_known(&hunt.known, test, &mut others) || hunt.known.has_chance_finding(test) {
        return Ok(());
    }
    // A replay must overlap them on a machine with one core as well.
    let threads = company.iter().find(|one| matches!(one, Threads(_))).cloned();
    let base = [threads.unwrap_or(Threads(MANY_THREADS))];
    let suspects: Vec<Provocation> = others.iter().cloned().map(Beside).collect();
    let Some(found) = investigate(hunt, test, &base, &suspects)? else {
        // Some of them had ended before it began: in a big binary, only those that sort earlier.
        if others.len() > FEW {
            others.retain(|other| *other < hunt.known.tests[test].name);
        }
        if find_polluter(hunt, suspect, others, true)? {
            return Ok(());
        }
        return chance::rare_in_company(hunt, test, &suspect.failure, company.to_vec(), number);
    };
    // Running first is the simpler story, and the surer replay.
    let culprits: Vec<String> =
        found.culprits().iter().filter_map(Provocation::companion).cloned().collect();
    if culprits.len() <= FEW && find_polluter(hunt, suspect, culprits, true)? {
        return Ok(());
    }
    let (cause, names) = named(found.culprits());
    let trigger = format!("it runs at the same time as {names}, on threads of one process");
    let draft = Draft::error(Kind::Concurrency, &cause, &trigger, SHARED_STATE, number);
    hunt.known.record(test, draft, found);
    Ok(())
}

/// The finding for a test that passes only with the tests among `needs`.
pub(crate) fn draft_for_need(needs: &[Provocation]) -> Draft {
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
