//! Empty tests with capture and leak checks on, beside nextest and beside a bare fork for each.
//!
//! All are debug builds, as test targets are. cargo's own start is left out on every side.

#[path = "../runner/staging.rs"]
mod staging;

use std::fmt::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use staging::{Stage, checkout};
use steadfast_tests::bench::{medians, row, time};

const ROUNDS: usize = 11;

/// The least that a process per test can cost: each job forks, and the fork exits as a test must.
const BARE_FORK: &str = r#"
unsafe extern "C" { fn fork() -> i32; fn wait(status: *mut i32) -> i32; }
fn in_a_fork(work: impl Fn()) {
    if unsafe { fork() } == 0 { work(); std::process::exit(0); }
}
fn main() {
    let jobs: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    for _ in 0..jobs {
        in_a_fork(|| for _ in 0..1000 / jobs { in_a_fork(|| ()); unsafe { wait(&mut 0) }; });
    }
    while unsafe { wait(&mut 0) } > 0 {}
}
"#;

fn main() {
    steadfast_tests::bench::only_under_cargo_bench();
    let stage = stage();
    let binaries = stage.build();
    let jobs = std::thread::available_parallelism().unwrap().to_string();
    let target = |name: &str, flags: &[&str]| {
        let mut command = Command::new(&binaries[name]);
        command.args(flags).arg(&jobs);
        move || timed(&mut command)
    };
    let mut thousand = target("ours_1000", &["--test-threads"]);

    match nextest(&stage, &jobs) {
        Some(mut nextest) => {
            let [ours, peer] = medians(ROUNDS, [&mut thousand, &mut || timed(&mut nextest)]);
            row("1,000 empty tests", ours, "cargo-nextest", peer);
        }
        None => println!("cargo-nextest is not installed, so its row is left out"),
    }
    let [ours, peer] = medians(ROUNDS, [&mut thousand, &mut target("bare_fork", &[])]);
    row("1,000 empty tests", ours, "a bare fork for each", peer);
    let mut ten_thousand = target("ours_10000", &["--test-threads"]);
    let [large, small] = medians(ROUNDS, [&mut ten_thousand, &mut thousand]);
    row("10,000 empty tests", large, "1,000 of them", small);
}

fn stage() -> Stage {
    let stage = Stage::new("runner-bench");
    let mut manifest = format!(
        "[package]\nname = \"empty\"\nedition = \"2024\"\n[workspace]\n\
         [profile.dev]\ndebug = false\nincremental = false\n\
         [dev-dependencies]\nsteadfast = {{ path = {:?} }}\n",
        checkout().join("harness")
    );
    let tests =
        |count| (0..count).map(|n| format!("#[test]\nfn t{n}() {{}}\n")).collect::<String>();
    let ours = |count| {
        format!("#[macro_use]\nextern crate steadfast;\nsteadfast::main!();\n{}", tests(count))
    };
    for (name, harness, source) in [
        ("ours_1000", true, ours(1000)),
        ("ours_10000", true, ours(10_000)),
        ("libtest_1000", true, tests(1000)),
        ("bare_fork", false, BARE_FORK.into()),
    ] {
        let _ = write!(manifest, "[[test]]\nname = \"{name}\"\nharness = {harness}\n");
        stage.write(format!("tests/{name}.rs"), &source);
    }
    stage.write("Cargo.toml", &manifest);
    stage
}

/// nextest on the same tests under libtest, with its build step done beforehand.
fn nextest(stage: &Stage, jobs: &str) -> Option<Command> {
    let list = "nextest list --test libtest_1000 --list-type binaries-only --message-format json";
    for (file, words) in
        [("binaries.json", list), ("cargo.json", "metadata --format-version 1 --no-deps")]
    {
        let output = stage.cargo().args(words.split(' ')).output().ok()?;
        stage.write(file, str::from_utf8(&output.stdout).ok().filter(|_| output.status.success())?);
    }
    let mut nextest = stage.cargo();
    nextest.args(
        "nextest run --binaries-metadata binaries.json --cargo-metadata cargo.json -j".split(' '),
    );
    nextest.arg(jobs);
    Some(nextest)
}

fn timed(command: &mut Command) -> Duration {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    time(|| assert!(command.status().unwrap().success(), "{command:?} failed"))
}
