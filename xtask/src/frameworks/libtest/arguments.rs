//! A selection of tests, as libtest's arguments.

use super::dialect::{split_kind, without_kind};
use crate::frameworks::parts::size;
use crate::frameworks::{CommandLine, Selection, Target};
use std::collections::HashSet;

pub(super) fn command_line(target: &Target, selection: &Selection) -> CommandLine {
    let mut line = CommandLine::default();
    line.arguments.extend(selection.threads.map(|count| format!("--test-threads={count}")));
    if let Some(seed) = selection.shuffle {
        let shuffle = ["-Zunstable-options", "--shuffle-seed", &seed.to_string()];
        line.arguments.extend(shuffle.map(String::from));
        // On stable Rust, libtest shuffles only where it finds this at run time.
        line.env.push(("RUSTC_BOOTSTRAP", "1".to_owned()));
    }
    line.arguments.extend(filters(target, selection));
    line
}

/// Names the tests to run, or those to skip if that is shorter or is all that the harness takes.
fn filters(target: &Target, selection: &Selection) -> Vec<String> {
    let filter = |test| target.dialect.filter(test);
    let names: Vec<&str> = selection.tests.iter().copied().map(filter).collect();
    let others = || target.unfiltered.iter().filter(|test| !selection.has(test));
    let skip = |test: &str| format!("--skip={test}");
    let exact = ["--exact".to_owned()];

    let skipping_is_shorter = || {
        let room = size(&names);
        let mut used = others().scan(0, |sum, test| {
            *sum += size([skip(test)]);
            Some(*sum)
        });
        used.all(|sum| sum < room)
    };
    if names.len() > 1 && (target.dialect.one_filter || skipping_is_shorter()) {
        // Skipping `a` also skips `[kind] a`. Better a test too many than one too few.
        let wanted: HashSet<&str> = selection.tests.iter().map(|it| without_kind(it)).collect();
        let skipped = others().map(|test| filter(test)).filter(|it| !wanted.contains(it));
        let skips: Vec<String> = skipped.map(skip).collect();
        return if skips.is_empty() { skips } else { exact.into_iter().chain(skips).collect() };
    }
    // Likewise, asking for `a` also runs `[kind] a`.
    let is_namesake = |test: &&String| split_kind(test).is_some_and(|(_, it)| selection.has(it));
    let namesakes = others().filter(is_namesake).map(|test| skip(test));
    let dashes = names.iter().any(|name| name.starts_with('-')).then_some("--");
    let names = dashes.into_iter().chain(names).map(String::from);
    exact.into_iter().chain(namesakes).chain(names).collect()
}
