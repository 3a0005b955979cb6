//! What tracing costs on the test suites of three published crates, and that they pass under it.
//!
//! Cargo fetches the crates, and they are built in the target directory.

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use steadfast_fixtures::Process;
use steadfast_tests::bench::{medians, only_under_cargo_bench, row, time};
use steadfast_tests::hunt::ended;

const HUNTER: &str = env!("CARGO_BIN_EXE_xtask");
const CRATES: [(&str, &str); 3] =
    [("shared_child", "1.1.2"), ("wait-timeout", "0.2.1"), ("duct", "1.1.2")];
const ROUNDS: usize = 10;

/// Its standard output. The suites look for their helper programs in their own `target`.
fn run(command: &mut Command, directory: &Path) -> String {
    command.current_dir(directory).env_remove("CARGO_TARGET_DIR");
    // As cargo does for a dependency: these crates deny warnings that are newer than they are.
    command.env("RUSTFLAGS", "--cap-lints=allow");
    // duct's tests leave processes behind, which hold the output open until this is dropped.
    let process = Process::spawn(&mut *command);
    assert_eq!(ended(&process).0, Some(0), "{command:?} failed:\n{}", process.output());
    process.stdout()
}

/// A copy of the crate that is a workspace of its own.
fn fetch(name: &str, version: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tracing");
    let copy = root.join(format!("{name}-{version}"));
    if copy.exists() {
        return copy;
    }
    fs::create_dir_all(&root).unwrap();
    let asking = tempfile::tempdir_in(&root).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = 'asking'\n[lib]\npath = 'lib.rs'\n\
         [dependencies]\n{name} = '={version}'\n"
    );
    fs::write(asking.path().join("Cargo.toml"), manifest).unwrap();
    run(Command::new(env!("CARGO")).args(["vendor", "--respect-source-config"]), asking.path());
    let fetched = asking.path().join("vendor").join(name);
    let manifest = fs::read_to_string(fetched.join("Cargo.toml")).unwrap();
    fs::write(fetched.join("Cargo.toml"), manifest + "\n[workspace]\n").unwrap();
    fs::rename(fetched, &copy).unwrap();
    copy
}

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
        let directory = fetch(name, version);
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
