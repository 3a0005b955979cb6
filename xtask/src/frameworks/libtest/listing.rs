//! Asking a test binary for its tests.

use crate::frameworks::command::AnyCommand;
use crate::frameworks::{Ask, Filter, Target};
use anyhow::Result;
use std::collections::BTreeSet;

/// Fills in the target's tests, and returns how many ignored ones were passed over.
pub(super) fn list(target: &mut Target, filter: &Filter, ask: Ask) -> Result<usize> {
    let Some((all, ignored)) = listed(target, ask)? else {
        target.framework = &AnyCommand;
        target.tests.extend(filter.admits(&target.name).then(|| target.name.clone()));
        return Ok(0);
    };
    let runs = |test: &String| filter.include_ignored || ignored.contains(test) == filter.ignored;
    target.unfiltered = all.into_iter().filter(runs).collect();
    target.tests = target.unfiltered.iter().filter(|test| filter.admits(test)).cloned().collect();
    target.args.extend(filter.ignored.then(|| "--ignored".into()));
    target.args.extend(filter.include_ignored.then(|| "--include-ignored".into()));
    Ok(ignored.iter().filter(|test| !runs(test) && filter.admits(test)).count())
}

type Names = BTreeSet<String>;

/// All tests and the ignored ones, or `None` for a harness that cannot list.
fn listed(target: &Target, ask: Ask) -> Result<Option<(Names, Names)>> {
    let mut list = |more: &[&str]| {
        let arguments: Vec<String> =
            ["--list"].iter().chain(more).map(|&word| word.into()).collect();
        ask(target, &arguments).map(Option::unwrap_or_default)
    };
    let all = names(&list(&["--format", "terse"])?);
    if !all.is_empty() {
        return Ok(Some((all, names(&list(&["--format", "terse", "--ignored"])?))));
    }
    // A `main` that ignores its arguments prints no names either, but only libtest counts them.
    Ok(list(&[])?.contains("0 tests, 0 benchmarks").then(Default::default))
}

fn names(listing: &str) -> Names {
    let name = |line: &str| {
        let (name, kind) = line.rsplit_once(": ")?;
        ["test", "bench", "benchmark"].contains(&kind).then(|| name.to_owned())
    };
    listing.lines().filter_map(name).collect()
}
