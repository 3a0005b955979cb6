//! A hunt runs the tests that cargo runs, in the way that cargo runs them.

mod archive;
mod config;
mod features;
mod harnesses;

use std::collections::BTreeMap;
use std::process::Command;
use steadfast_tests::hunt::{Hunted, Hunter, finish};

/// Whether each test passes, by name.
type Results = BTreeMap<String, bool>;

/// Writes a package in `folder`, with `more` at the end of its manifest.
fn package(hunter: &Hunter, folder: &str, name: &str, more: &str, source: &str) {
    let manifest =
        format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n{more}");
    hunter.sandbox.write(format!("{folder}/Cargo.toml"), manifest);
    hunter.sandbox.write(format!("{folder}/src/lib.rs"), source);
}

/// Cargo with these words, started in `folder`.
fn cargo(hunter: &Hunter, folder: &str, words: &str) -> Command {
    let mut cargo = hunter.sandbox.command("cargo");
    cargo.args(words.split_whitespace()).current_dir(hunter.sandbox.path().join(folder));
    cargo
}

/// A hunt with these words, started in `folder`.
fn hunt(hunter: &Hunter, folder: &str, words: &str) -> Command {
    let mut hunt = hunter.command(&format!("flake-hunt {words} --report"));
    hunt.arg(hunter.sandbox.path().join("report.json"));
    hunt.current_dir(hunter.sandbox.path().join(folder));
    hunt
}

/// What `cargo test` says of the tests that it runs.
#[track_caller]
fn under_cargo(cargo_test: &mut Command) -> Results {
    let (_, printed) = finish(cargo_test.args(["--no-fail-fast", "--", "--test-threads=1"]));
    let result = |line: &str| {
        let (label, said) = line.strip_prefix("test ")?.split_once(" ... ")?;
        Some((label.split_whitespace().collect::<Vec<_>>().join(" "), said.ends_with("ok")))
    };
    let results: Results = printed.lines().filter_map(result).collect();
    assert!(!results.is_empty(), "{printed}");
    results
}

/// Checks that the tests which pass under cargo are steady, and that the others are broken.
#[track_caller]
fn assert_agrees(hunted: &Hunted, under_cargo: &Results) {
    let verdicts = hunted.tests().iter().map(|it| (it["name"].as_str(), it["verdict"].as_str()));
    let verdict = |passes| if passes { "steady" } else { "broken" };
    let expected = under_cargo.iter().map(|(name, &passes)| (Some(&**name), Some(verdict(passes))));
    let (verdicts, expected): (BTreeMap<_, _>, BTreeMap<_, _>) =
        (verdicts.collect(), expected.collect());
    assert_eq!(verdicts, expected, "{}", hunted.printed);
}
