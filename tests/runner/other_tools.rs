//! The runner under the real cargo-nextest and cargo-insta.

use std::fs;
use std::path::Path;

use steadfast_fixtures::{Process, Sandbox};
use steadfast_tests::tools;

use crate::specimen::{self, Ran, Specimen, assert_has};
use crate::staging::checkout;

#[test]
fn nextest_lists_and_judges_the_tests_and_serial_ones_do_not_overlap() {
    if !tools::found(&["cargo-nextest"]) {
        return;
    }
    let stage = specimen::stage();
    let (mut nextest, sandbox) = (stage.cargo(), Sandbox::new());
    // serial_test leaves a lock file there, which the next user could not open.
    nextest.env("TMPDIR", sandbox.path());
    // This suite may itself be running under nextest.
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"NEXTEST") {
            nextest.env_remove(name);
        }
    }
    let tests = "binary(serial) - test(together) + binary(no_macro_use) + test(=leaves::a_daemon)";
    nextest.args("nextest run --workspace --no-fail-fast --color never -j 8 -E".split(' '));
    nextest.arg(tests);
    let ran = Ran::of(Process::spawn(nextest));
    assert_has(&ran.stderr, &["24 tests run: 22 passed", "2 failed"]);
    assert_has(&ran.stderr, &["`built_in` (tests/no_macro_use.rs", "the test leaked 1 process"]);
    ran.assert_left_nothing();
}

#[test]
fn cargo_insta_accepts_the_inline_snapshots_of_every_process() {
    if !tools::found(&["cargo-insta"]) {
        return;
    }
    let specimen = Specimen::new("snapshots");
    let (sandbox, source) = (&specimen.sandbox, "tests/snapshots.rs");
    let original = checkout().join("tests/specimens/runner").join(source);
    sandbox.write(source, fs::read(original).unwrap());
    sandbox.set_env("INSTA_WORKSPACE_ROOT", sandbox.path());
    specimen.run("INSTA_FORCE_PASS=1 pending").assert_passed(3);

    sandbox.write("Cargo.toml", "[package]\nname = \"specimens\"\n[workspace]\n");
    let (mut accept, cargo) = (sandbox.command("cargo-insta"), Path::new(env!("CARGO")));
    accept.env("CARGO", cargo).env("RUSTC", cargo.with_file_name("rustc"));
    accept.args(["accept", "--workspace-root"]).arg(sandbox.path());
    assert!(specimen.run_command(accept).exit.success());
    assert_has(&sandbox.read(source), &[r#""1", @"1""#, r#""2", @"2""#, r#""3", @"3""#]);
}
