//! Asking libtest which tests the target has.

use std::collections::{HashMap, HashSet};
use std::process::Stdio;

use crate::arguments::Arguments;
use crate::registry::{Body, Options, TESTS, Test};

/// libtest's tests, and how many more it has that the filters rule out anyway.
pub(crate) fn tests(arguments: &Arguments) -> Result<(Vec<&'static Test>, usize), String> {
    // With SIGCHLD ignored, the kernel would discard libtest's status.
    #[cfg(target_os = "linux")]
    let _ = steadfast_sys::signal::set_default(steadfast_sys::signal::SIGCHLD);
    // nextest starts the binary for each test, and must not pay for a whole listing every time.
    let names = if arguments.exact { &arguments.filters[..] } else { &[] };
    let listing = ask(&["--list"], names)?;
    let listed = listed(&listing);
    let others = if names.is_empty() { 0 } else { total()?.saturating_sub(listed.len()) };

    let mut registered: Vec<&'static Test> = TESTS.iter().collect();
    registered.sort_by_cached_key(|test| test.name());
    // Both are in order, so a whole listing is matched in one pass.
    let mut registered = registered.into_iter().peekable();
    let (mut tests, mut unseen) = (Vec::<&Test>::new(), Vec::new());
    for name in listed {
        while registered.next_if(|test| test.name() < name).is_some() {}
        match registered.next_if(|test| test.name() == name) {
            Some(test) => tests.push(test),
            // Another attribute has made the same function a test once more.
            None if tests.last().is_some_and(|test| test.name() == name) => {}
            None => unseen.push(name),
        }
    }
    if !unseen.is_empty() {
        let has_benchmarks = listing.lines().any(|line| line.ends_with(": benchmark"));
        tests.extend(describe(&unseen, names, has_benchmarks)?);
    }
    Ok((tests, others))
}

/// Finds out the `#[ignore]` and `#[should_panic]` of tests that only libtest knows.
fn describe(
    tests: &[&str],
    names: &[String],
    has_benchmarks: bool,
) -> Result<Vec<&'static Test>, String> {
    let ignored = ask(&["--list", "--ignored"], names)?;
    let ignored: HashSet<&str> = listed(&ignored).into_iter().collect();
    // This runs benchmarks alone, and shows each test as ignored, with what a listing leaves out.
    let shown =
        if has_benchmarks { String::new() } else { ask(&["--bench", "--include-ignored"], names)? };
    let details = shown.lines().filter_map(|line| {
        let (test, reason) = line.strip_prefix("test ")?.split_once(" ... ignored")?;
        let panicking = test.strip_suffix(" - should panic");
        Some((panicking.unwrap_or(test), (panicking.is_some(), reason.trim_start_matches(", "))))
    });
    let details: HashMap<_, _> = details.collect();
    let describe = |&name: &&str| {
        let (should_panic, reason) = details.get(name).copied().unwrap_or_default();
        let options = Options {
            ignore: ignored.contains(name).then(|| &*reason.to_owned().leak()),
            should_panic: should_panic.then_some(""),
            ..Options::NONE
        };
        Test::made(name, options, Body::Libtest)
    };
    Ok(tests.iter().map(describe).collect())
}

/// The names in a listing, sorted. `cargo test` runs a benchmark once, as a test.
fn listed(listing: &str) -> Vec<&str> {
    let name = |line| {
        let (name, kind) = str::rsplit_once(line, ": ")?;
        matches!(kind, "test" | "benchmark").then_some(name)
    };
    let mut names: Vec<_> = listing.lines().filter_map(name).collect();
    names.sort();
    names
}

/// How many tests there are, from the summary of a run that selects none.
fn total() -> Result<usize, String> {
    let summary = ask(&[], &["-".into()])?;
    let count = summary.rsplit_once(" filtered out").and_then(|it| it.0.rsplit(' ').next());
    Ok(count.and_then(|count| count.parse().ok()).unwrap_or_default())
}

/// What libtest prints for these flags and these whole names.
fn ask(flags: &[&str], names: &[String]) -> Result<String, String> {
    let mut libtest = super::command()?;
    libtest.args(flags).args(["--color=never", "--test-threads=1", "--exact", "--"]).args(names);
    let problem = |why| format!("cannot get the list of tests from libtest: {why}");
    let output =
        libtest.stdin(Stdio::null()).output().map_err(|error| problem(error.to_string()))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(problem(format!("it ended with {}\n{complaint}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
