//! The time that it takes to find where threads can be paused in a test binary of over 100 MB.
//!
//! The binary holds flake-hunt's own unit tests, built with full debug information.

use serde_json::Value;
use std::path::Path;
use std::process::Command;
use steadfast_tests::bench::{medians, only_under_cargo_bench, row, time};
use steadfast_tests::hunt::finish;

const ROUNDS: usize = 5;

fn main() {
    only_under_cargo_bench();
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let run = |command: &mut Command| {
        let (code, printed) = finish(command.current_dir(&checkout));
        assert_eq!(code, Some(0), "{printed}");
        printed
    };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--no-run", "--lib", "--package=cargo-steadfast", "--message-format=json"]);
    let parts = ["", ".package.'*'", ".package.cargo-steadfast"];
    cargo.args(parts.map(|part| format!("--config=profile.dev{part}.debug=2")));
    let built =
        run(cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("big")));
    let mut messages = built.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let binary: String = messages.find_map(|it| Some(it["executable"].as_str()?.into())).unwrap();
    let megabytes = std::fs::metadata(&binary).unwrap().len() / 1_000_000;
    assert!(megabytes >= 100, "{megabytes} MB");

    let points = || run(Command::new(env!("CARGO_BIN_EXE_xtask")).args(["points", &binary]));
    let symbols = || run(Command::new("nm").args(["--demangle", &binary]));
    let [ours, peer] = medians(ROUNDS, [&mut || time(points), &mut || time(symbols)]);
    let work = format!("{} points in {megabytes} MB", points().lines().count());
    row(&work, ours, "nm, listing its symbols", peer);
}
