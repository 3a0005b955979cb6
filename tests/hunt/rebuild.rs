//! A build in mid-hunt does not change what is hunted.

use crate::machine::{Machine, has_overlays};
use rstest::rstest;
use std::fs;
use steadfast_fixtures::{Spawn, Wait};
use steadfast_tests::hunt::{Hunted, PATIENCE, ended, finish};
use steadfast_tests::hunter;

const TEST: &str = r#"
use std::{env, fs, path::PathBuf, process::Command};

#[test]
fn uses_its_program() {
    let outside = PathBuf::from(env::var_os("OUTSIDE").unwrap());
    fs::write(outside.join("begun"), "").unwrap();
    while !outside.join("rebuilt").exists() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let profile = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    assert!(profile.join("../../Cargo.toml").exists());
    assert!(Command::new(profile.join("p")).status().unwrap().success());
    if env::var_os("BY_COMPILED_PATH").is_some() {
        assert!(Command::new(env!("CARGO_BIN_EXE_p")).status().unwrap().success());
    }
}"#;

#[rstest]
fn the_test_and_its_program_stay_as_they_were(
    #[values(Machine::Open, Machine::NoNamespaces)] machine: Machine,
) {
    let hunter = hunter!();
    let sandbox = &hunter.sandbox;
    if machine == Machine::Open && has_overlays() {
        sandbox.set_env("BY_COMPILED_PATH", "1");
    }
    sandbox.write("Cargo.toml", "[package]\nname = 'p'\nedition = '2024'\n[workspace]");
    sandbox.write("src/main.rs", "fn main() {}");
    sandbox.write("tests/t.rs", TEST);
    let mut command = machine.command(&hunter);
    command.args("flake-hunt --test t --only network --timeout 1h --report report.json".split(' '));
    let hunt = Spawn::new(command).merge_output().start();
    let begun = || hunter.outside().join("begun").exists().then_some(());
    Wait::until("the first run", begun).watching(&hunt).timeout(PATIENCE).wait();

    sandbox.write("src/main.rs", "fn main() { panic!() }");
    sandbox.write("tests/t.rs", "#[test] fn uses_its_program() { panic!() }");
    let (code, printed) = finish(sandbox.command(env!("CARGO")).args(["test", "--test", "t"]));
    assert!(code == Some(101) && printed.contains("1 failed"), "{printed}");
    fs::write(hunter.outside().join("rebuilt"), "").unwrap();

    let (code, printed) = ended(&hunt);
    Hunted { code, printed, report: hunter.report() }.assert_sound("uses_its_program");
}
