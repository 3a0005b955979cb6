//! Which tests run, and in what order.

use crate::arguments::Arguments;
use crate::registry::{Body, TESTS, Target, Test};
use crate::vanished::Vanished;
use crate::{Trial, libtest};

pub(crate) struct Schedule {
    pub(crate) tests: Vec<&'static Test>,
    pub(crate) filtered_out: usize,
}

impl Schedule {
    pub(crate) fn new(
        target: &'static Target,
        trials: Vec<Trial>,
        arguments: &Arguments,
    ) -> Result<Self, String> {
        if !target.unexpanded.is_empty() {
            return Err(format!(
                "the compiler did not expand this target for `steadfast::main!`, so tests or their \
                 `#[serial]` keys could be lost: {}",
                target.unexpanded
            ));
        }
        let (mut tests, unlisted) = if target.has_libtest {
            libtest::tests(arguments)?
        } else {
            (TESTS.iter().collect(), 0)
        };
        // Two attributes may each have made the same function a test.
        let vanished = target.vanished.chunk_by(|a, b| a.name == b.name).map(|same| &same[0]);
        tests.extend(vanished.map(Vanished::stand_in).map(Trial::register));
        for trial in trials.into_iter().map(Trial::register) {
            check_name(trial.name())?;
            tests.push(trial);
        }

        let all = tests.len() + unlisted;
        tests.retain(|test| is_selected(test, arguments));
        tests.sort_by_cached_key(|test| test.name());
        let twins = |pair: &&[&Test]| {
            pair[0].name() == pair[1].name()
                && pair.iter().any(|test| matches!(test.body, Body::Trial(_)))
        };
        if let Some(pair) = tests.windows(2).find(twins) {
            return Err(format!("two tests are called {:?}: rename the trial", pair[0].name()));
        }
        if let Some(seed) = arguments.shuffle_seed.filter(|_| !arguments.list) {
            fastrand::Rng::with_seed(seed).shuffle(&mut tests);
        }
        Ok(Self { filtered_out: all - tests.len(), tests })
    }
}

/// Listings and results have one line for each test, and other tools read them.
fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name.contains(char::is_control) {
        return Err(format!("{name:?} cannot name a trial: use one line of printable text"));
    }
    Ok(())
}

fn is_selected(test: &Test, arguments: &Arguments) -> bool {
    let name = test.name();
    let matches =
        |filter: &String| if arguments.exact { name == filter } else { name.contains(filter) };
    (arguments.filters.is_empty() || arguments.filters.iter().any(matches))
        && !arguments.skip.iter().any(matches)
        && (!arguments.ignored || test.options.ignore.is_some())
        && (!arguments.exclude_should_panic || test.options.should_panic.is_none())
}

/// Why a selected test is reported and not run. The reason may be empty.
pub(crate) fn ignored(test: &Test, arguments: &Arguments) -> Option<&'static str> {
    if arguments.bench && !arguments.test {
        return Some(test.options.ignore.unwrap_or_default());
    }
    test.options.ignore.filter(|_| !arguments.ignored && !arguments.include_ignored)
}
