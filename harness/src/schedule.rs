//! Which tests run, and in what order.

use crate::arguments::Arguments;
use crate::registry::{TESTS, Target, Test};
use crate::{Trial, vanished};

pub(crate) struct Schedule {
    pub(crate) tests: Vec<&'static Test>,
    pub(crate) filtered_out: usize,
}

impl Schedule {
    pub(crate) fn new(
        target: &Target,
        trials: Vec<Trial>,
        arguments: &Arguments,
    ) -> Result<Self, String> {
        let mut tests: Vec<&'static Test> = TESTS.iter().collect();
        if !target.written.is_empty() {
            tests.sort_by_cached_key(|test| test.name());
            tests.extend(vanished::stand_ins(target, &tests).into_iter().map(Trial::register));
        }
        for trial in trials.into_iter().map(Trial::register) {
            check_name(trial.name())?;
            tests.push(trial);
        }

        let all = tests.len();
        tests.retain(|test| is_selected(test, arguments));
        tests.sort_by_cached_key(|test| test.name());
        let twins = |pair: &&[&Test]| {
            pair[0].name() == pair[1].name() && pair.iter().any(|test| test.file.is_empty())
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
