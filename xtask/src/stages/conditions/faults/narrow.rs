//! From a fault at every call that can have it to the one call that the test does not cope with.

use super::{faults_in, provocations};
use crate::exec::Stop;
use crate::hunt::{Confirmed, Hunt, TestId};
use crate::model::{Altered, Call, Calls, Fault, FaultKind, ListingOrder, Outcome, Recipe, Trial};
use crate::stats::{Significance, compare};

/// How many targets are tried one by one, the latest first: a failure mostly follows its cause.
const MOST_TARGETS: usize = 6;

/// `found` with the narrowest fault that fails the test in the same way every time.
pub(super) fn to_one_call(
    hunt: &mut Hunt,
    test: TestId,
    found: Confirmed,
) -> Result<Confirmed, Stop> {
    let [wide] = Vec::from_iter(faults_in(found.culprits()))[..] else { return Ok(found) };
    // Each try at a hang takes its whole limit, and an address is refused to every call alike.
    if found.sample.hung || matches!(wide.kind, FaultKind::PortTaken { .. } | FaultKind::NoIpv6) {
        return Ok(found);
    }
    let with = |fault: &Fault| {
        [found.recipe.without.clone(), provocations(std::slice::from_ref(fault))].concat()
    };
    let mut run = |provocations| {
        let trial = Trial { provocations, backtraces: false, ..hunt.known.trial(test, []) };
        hunt.run_alone(&trial)
    };
    let fails_alike = |ran: &Outcome| {
        ran.failure().zip(found.sample.failure()).is_some_and(|(it, like)| it.has_root_of(like))
    };
    let narrow = narrowest(wide, found.sample.altered(), |fault| {
        let ran = run(with(fault))?;
        Ok::<_, Stop>(fails_alike(&ran).then(|| ran.altered().to_vec()))
    })?;
    if narrow == *wide {
        return Ok(found);
    }
    let mut sample = None;
    let comparison = compare(Significance::EXPECTED, 1, |is_on| {
        let ran = run(if is_on { with(&narrow) } else { found.recipe.without.clone() })?;
        let failed = ran.failed();
        if is_on && fails_alike(&ran) {
            sample = Some(ran);
        }
        Ok::<_, Stop>(failed)
    })?;
    let is_sure = comparison.confirmed && comparison.with.failed == comparison.with.runs;
    let Some(sample) = sample.filter(|_| is_sure) else { return Ok(found) };
    Ok(Confirmed { comparison, recipe: Recipe { with: with(&narrow), ..found.recipe }, sample })
}

/// `altered` is from a run that `wide` has failed. `fails` gives the same for another fault, if that
/// fails the test too.
fn narrowest<E>(
    wide: &Fault,
    altered: &[Altered],
    mut fails: impl FnMut(&Fault) -> Result<Option<Vec<Altered>>, E>,
) -> Result<Fault, E> {
    let (mut best, mut altered) = (wide.clone(), altered.to_vec());
    let mut improve = |best: &mut Fault, altered: &mut Vec<Altered>, fault: Fault| {
        let Some(now) = fails(&fault)? else { return Ok(false) };
        (*best, *altered) = (fault, now);
        Ok(true)
    };
    // An order by name is the same on every file system, and easier to picture.
    let by_name = [ListingOrder::Ascending, ListingOrder::Descending];
    if matches!(wide.kind, FaultKind::DirectoryOrder { order } if !by_name.contains(&order)) {
        for order in by_name {
            let fault = Fault::everywhere(FaultKind::DirectoryOrder { order });
            if improve(&mut best, &mut altered, fault)? {
                break;
            }
        }
    }
    let kind = best.kind;
    let from = |call: &Call, occurrence, onwards| {
        let first = Call { occurrence, ..call.clone() };
        Fault { kind, at: Some(Calls { first, onwards }) }
    };

    let mut targets: Vec<Call> = Vec::new();
    for Altered { call, .. } in altered.iter().rev() {
        if targets.len() < MOST_TARGETS && !targets.iter().any(|it| it.repeats(call)) {
            targets.push(call.clone());
        }
    }
    for target in targets {
        if !improve(&mut best, &mut altered, from(&target, 1, true))? {
            continue;
        }
        // A fault adds calls, and so changes the numbers of all later ones. Those before the first
        // fault keep theirs, so the search is for the latest call from which it still fails.
        let numbers = || altered.iter().map(|it| it.call.occurrence);
        let (mut low, mut high) = (numbers().min().unwrap_or(1), numbers().max().unwrap_or(1));
        while low < high {
            let middle = (low + high).div_ceil(2);
            match improve(&mut best, &mut altered, from(&target, middle, true))? {
                true => low = middle,
                false => high = middle - 1,
            }
        }
        improve(&mut best, &mut altered, from(&target, low, false))?;
        break;
    }
    Ok(best)
}

/// The first call that the finding's faults alter, with its stack where a recorded run gets there.
pub(super) fn first_altered(
    hunt: &mut Hunt,
    test: TestId,
    found: &Confirmed,
) -> Result<Option<Altered>, Stop> {
    let (provocations, plain) = (found.recipe.with.clone(), hunt.known.trial(test, []));
    let trial = Trial { provocations, record: true, backtraces: false, ..plain };
    let ran = hunt.run_alone(&hunt.known.impatient(trial))?;
    Ok(ran.altered().first().or(found.sample.altered().first()).cloned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Act, Actor, Stack};

    /// What a test does that reads a pipe and a socket nine times each. A short read makes it read
    /// again, but for the one at `careless`, which fails it.
    fn run(fault: &Fault, careless: (&str, u32)) -> Option<Vec<Altered>> {
        let (mut altered, mut has_failed) = (Vec::new(), false);
        for target in ["<pipe>", "<socket>"] {
            let mut occurrence = 0;
            for read in 1..=9 {
                occurrence += 1;
                let (actor, act) = (Actor::default(), Act::Read);
                let call = Call { actor, act, target: target.into(), occurrence };
                if fault.covers(&call) {
                    has_failed |= careless == (target, read);
                    occurrence += 1;
                    let (kind, syscall, stack) = (fault.kind, "read".into(), Stack::default());
                    let (program, bytes, signal) = (None, None, None);
                    altered.push(Altered { kind, call, syscall, program, bytes, signal, stack });
                }
            }
        }
        has_failed.then_some(altered)
    }

    #[test]
    fn the_one_call_is_found_though_faults_renumber_the_calls() {
        let wide = Fault::everywhere(FaultKind::ShortReads);
        for careless in (1..=9).flat_map(|read| [("<pipe>", read), ("<socket>", read)]) {
            let altered = run(&wide, careless).unwrap();
            let found = narrowest(&wide, &altered, |it| Ok::<_, ()>(run(it, careless)));
            let Calls { first, onwards } = found.unwrap().at.unwrap();
            assert_eq!(((first.target.as_str(), first.occurrence), onwards), (careless, false));
        }
    }
}
