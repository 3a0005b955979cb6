//! A selection of tests, as libtest's arguments.

use crate::frameworks::{CommandLine, Selection, Target};

pub(super) fn command_line(target: &Target, selection: &Selection) -> CommandLine {
    let mut line = CommandLine::default();
    line.arguments.extend(selection.threads.map(|count| format!("--test-threads={count}")));
    if let Some(seed) = selection.shuffle {
        let shuffle = ["-Zunstable-options", "--shuffle-seed", &seed.to_string()];
        line.arguments.extend(shuffle.map(String::from));
        // On stable Rust, libtest shuffles only where it finds this at run time.
        line.env.push(("RUSTC_BOOTSTRAP", "1"));
    }
    line.arguments.extend(filters(target, selection));
    line
}

/// Names the tests to run, or those to skip if they are fewer.
fn filters(target: &Target, selection: &Selection) -> Vec<String> {
    let wanted = selection.tests.len();
    if wanted == 1 || 2 * wanted <= target.unfiltered.len() {
        let dashed = selection.tests.iter().any(|test| test.starts_with('-'));
        let flags = ["--exact"].into_iter().chain(dashed.then_some("--"));
        return flags.chain(selection.tests.iter().copied()).map(String::from).collect();
    }
    let others = target.unfiltered.iter().filter(|test| !selection.has(test));
    let skips: Vec<String> = others.map(|test| format!("--skip={test}")).collect();
    (!skips.is_empty()).then(|| "--exact".to_owned()).into_iter().chain(skips).collect()
}
