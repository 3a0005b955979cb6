//! A crate outside the workspace uses the fixtures alone, with their default features.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use steadfast_fixtures::{Process, Wait};

#[test]
fn the_fixtures_work_alone_and_bring_few_crates() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (specimen, workspace) = (tests.join("specimens/outside"), tests.parent().unwrap());
    // A copy keeps cargo's files out of the sources. It stays, so that the next run builds nothing,
    // and a second copy of this test takes its turn with it.
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    fs::create_dir_all(&copy).unwrap();
    let turn = File::create(copy.join("turn.lock")).unwrap();
    turn.lock().unwrap();
    let fixtures = serde_json::to_string(&workspace.join("fixtures")).unwrap();
    for file in ["Cargo.toml", "src/main.rs", "tests/it.rs"] {
        let text = fs::read_to_string(specimen.join(file)).unwrap();
        update(&copy.join(file), &text.replace("\"../../../fixtures\"", &fixtures));
    }
    // These versions are on disk already, since this test was built from them.
    update(&copy.join("Cargo.lock"), &fs::read_to_string(workspace.join("Cargo.lock")).unwrap());

    let cargo = |args: &str| {
        // Not in a sandbox: cargo needs the user's toolchain and registry.
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(args.split(' ')).arg("--offline").current_dir(&copy);
        // The runner's specimens have built most of the dependencies there, with this profile.
        cargo.env("CARGO_TARGET_DIR", copy.with_file_name("runner-target"));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        let process = Process::spawn(cargo);
        // A clean build on a busy machine takes minutes.
        let exit = Wait::exit(&process).timeout(Duration::from_secs(900)).wait();
        assert!(exit.success(), "{}", process.output());
        process.stdout()
    };
    let results = cargo("test --color=never --test it");
    assert!(results.contains("6 passed"), "{results}");

    let tree = cargo("tree --prefix=none --edges=normal,build,dev");
    let crates: BTreeSet<_> =
        tree.lines().skip(1).map(|line| line.trim_end_matches(" (*)")).collect();
    assert!(crates.len() <= 25, "{crates:#?}");
}

fn update(path: &Path, text: &str) {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}
