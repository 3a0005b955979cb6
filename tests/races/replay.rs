//! A stored pause finds its site again, and never vouches for a run that did not come to it.

use crate::support::race;
use std::fs;
use steadfast_tests::hunt::{finish, specimen};
use steadfast_tests::hunter;

#[test]
fn a_race_replays_after_a_rebuild_and_is_hunted_again_once_its_site_is_gone() {
    let hunter = hunter!();
    let sandbox = &hunter.sandbox;
    sandbox.set_env("CARGO_TARGET_DIR", sandbox.path().join("target"));
    let manifest = "[package]\nname = 'copy'\nversion = '0.0.0'\nedition = '2024'\n[workspace]\n";
    sandbox.write("copy/Cargo.toml", manifest);
    for entry in fs::read_dir(specimen("races").join("tests/planted")).unwrap().flatten() {
        let name = format!("copy/tests/planted/{}", entry.file_name().display());
        sandbox.write(name, fs::read(entry.path()).unwrap());
    }
    let hunted = hunter.hunt(hunter.command(
"flake-hunt --only timing --report report.json --manifest-path copy/Cargo.toml marker::racy"));
    let id = race(&hunted)["id"].as_str().unwrap();

    let replay_with = |from: &str, to: &str, runs: &str| {
        let source = sandbox.read("copy/tests/planted/early.rs");
        assert!(source.contains(from));
        sandbox.write("copy/tests/planted/early.rs", source.replace(from, to));
        let mut command =
            hunter.command(&format!("replay report.json --finding {id} --runs {runs}"));
        finish(command.env("TMPDIR", sandbox.home()))
    };

    let (code, printed) = replay_with("echo a > rows.csv", r": > log\necho a > rows.csv", "10");
    assert!(code == Some(1) && printed.contains("10 of 10"), "{printed}");

    let (code, printed) = replay_with("finished", "complete", "1");
    assert!(code == Some(1) && printed.contains("not reached"), "{printed}");
    assert!(printed.contains("after it creates complete"), "{printed}");

    let racy = r": > complete\necho b >> rows.csv";
    let (code, printed) = replay_with(racy, r"echo b >> rows.csv\n: > complete", "1");
    assert!(code == Some(0) && printed.contains("not reached"), "{printed}");
}
