//! What tracing costs on the test suites of three published crates, and that they pass under it.
//!
//! Cargo fetches the crates, and they are built in the target directory.

use serde_json::Value;
use std::path::Path;
use std::process::Command;
use steadfast_tests::bench::{medians, only_under_cargo_bench, row, time};
use steadfast_tests::published::{fetch, run};

const HUNTER: &str = env!("CARGO_BIN_EXE_xtask");
const CRATES: [(&str, &str); 3] =
    [("shared_child", "1.1.2"), ("wait-timeout", "0.2.1"), ("duct", "1.1.2")];
const ROUNDS: usize = 10;

fn test_binaries(directory: &Path) -> Vec<String> {
    let mut cargo = Command::new(env!("CARGO"));
    let built = run(cargo.args(["test", "--no-run", "--message-format=json"]), directory);
    let messages = built.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    // The helper programs have no tests.
    let is_suite =
        |one: &Value| one["profile"]["test"] == true && one["target"]["kind"][0] != "bin";
    messages.filter(is_suite).filter_map(|one| Some(one["executable"].as_str()?.into())).collect()
}

fn main() {
    only_under_cargo_bench();
    for (name, version) in CRATES {
        let directory = fetch(env!("CARGO_TARGET_TMPDIR"), name, version);
        let binaries = test_binaries(&directory);
        assert!(!binaries.is_empty(), "{name} has no tests");
        let suite = |command: &dyn Fn(&str) -> Command| {
            time(|| binaries.iter().for_each(|binary| drop(run(&mut command(binary), &directory))))
        };
        let traced = |binary: &str| {
            let mut command = Command::new(HUNTER);
            command.args(["traced", "--", binary]);
            command
        };
        let plain = |binary: &str| Command::new(binary);
        let [traced, plain] = medians(ROUNDS, [&mut || suite(&traced), &mut || suite(&plain)]);
        row(&format!("{name}, traced: passed {ROUNDS} of {ROUNDS}"), traced, "untraced", plain);
    }
}
