//! Asking a test binary for its tests.

use super::dialect::{Dialect, split_kind};
use crate::frameworks::command::AnyCommand;
use crate::frameworks::{Ask, Filter, Target, escapes};
use anyhow::Result;
use std::collections::BTreeSet;

/// Fills in the target's tests, and returns how many ignored ones were passed over.
pub(super) fn list(target: &mut Target, filter: &Filter, ask: Ask) -> Result<usize> {
    let Some((all, ignored)) = listed(target, ask)? else {
        target.framework = &AnyCommand;
        target.tests.extend(filter.admits(&target.name).then(|| target.name.clone()));
        return Ok(0);
    };
    target.dialect = dialect(target, &all, ask)?;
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

/// Tries its filters on a listing, which runs no test.
fn dialect(target: &Target, all: &Names, ask: Ask) -> Result<Dialect> {
    let mut lists = |tests: &[&String]| -> Result<bool> {
        let flags = ["--list", "--format", "terse", "--exact"].map(String::from);
        let arguments: Vec<_> = flags.iter().chain(tests.iter().copied()).cloned().collect();
        let found = names(&ask(target, &arguments)?.unwrap_or_default());
        Ok(tests.iter().all(|test| found.contains(*test)))
    };
    let with_kind = all.iter().find(|test| split_kind(test).is_some());
    let filters_lack_kinds = !with_kind.map_or(Ok(true), |test| lists(&[test]))?;
    let two: Vec<_> = all.iter().filter(|test| !test.starts_with('-')).take(2).collect();
    let one_filter = filters_lack_kinds || two.len() == 2 && !lists(&two)?;
    Ok(Dialect { one_filter, filters_lack_kinds })
}

fn names(listing: &str) -> Names {
    let name = |line: &str| {
        let (name, kind) = line.rsplit_once(": ")?;
        ["test", "bench", "benchmark"].contains(&kind).then(|| name.to_owned())
    };
    // A runner or a constructor may have set a colour or a title. A name's own tabs stay.
    let plain = |line: &str| if line.contains('\x1b') { escapes::strip(line) } else { line.into() };
    listing.lines().filter_map(|line| name(&plain(line))).collect()
}
