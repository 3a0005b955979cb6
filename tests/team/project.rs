//! A checkout of the `team` specimen that a test may edit, and hunts of it.

use crate::sample::read;
use serde_json::Value;
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use steadfast::Repo;
use steadfast_tests::hunt::{cargo_sandbox, specimen};

pub(crate) const KINDS: &str = "tests/kinds.rs";

/// The tests whose findings need no luck, and the families that find them quickly.
pub(crate) const SURE: &str = "adds is_quiet reaps turns --only signals,company";

pub(crate) fn checkout() -> Repo {
    let repo = cargo_sandbox().repo("team");
    for file in ["Cargo.toml", "Cargo.lock", "src/lib.rs", KINDS] {
        repo.write(file, std::fs::read(specimen("team").join(file)).unwrap());
    }
    repo.write(".gitignore", "target\n").commit("Begin");
    repo
}

/// `flake-hunt` with these words, into `report.json` beside the checkout.
pub(crate) fn hunt(repo: &Repo, words: &str) -> Command {
    let mut command = repo.command(env!("CARGO_BIN_EXE_xtask"));
    command.args(["flake-hunt", "--report"]).arg(repo.sandbox().path().join("report.json"));
    command.args(words.split_whitespace());
    command
}

pub(crate) fn report(repo: &Repo) -> Value {
    read(repo.sandbox(), "report.json")
}

pub(crate) fn tests(report: &Value) -> impl Iterator<Item = &Value> {
    report["tests"].as_array().unwrap().iter()
}

pub(crate) fn names(report: &Value) -> Vec<&str> {
    tests(report).map(|test| test["name"].as_str().unwrap()).collect()
}

/// Each finding as `test kind id`.
pub(crate) fn findings(report: &Value) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for test in tests(report) {
        for finding in test["findings"].as_array().unwrap() {
            let words = [&test["name"], &finding["kind"], &finding["id"]];
            all.insert(words.map(|word| word.as_str().unwrap()).join(" "));
        }
    }
    all
}

/// What a hunt of [`SURE`] finds. Projects store these ids, so no release may change them.
pub(crate) fn sure_findings() -> BTreeSet<String> {
    ["is_quiet_by_default order b841b71c10", "reaps_a_child environment 6628837629"]
        .map(String::from)
        .into()
}

pub(crate) fn on_path(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|folder| folder.join(program.as_ref())).find(|file| file.is_file())
}
