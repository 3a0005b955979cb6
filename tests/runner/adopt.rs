//! `cargo steadfast adopt`, on projects that share the specimens' built dependencies.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use steadfast_fixtures::{Process, Sandbox, Signal, Wait};

use crate::specimen::{self, Ran, assert_has};
use crate::staging::{Stage, checkout};

const A_TEST: &str = "#[test]\nfn passes() {}\n";

struct Project(Stage);

impl Project {
    /// `more` ends its manifest.
    fn new(name: &str, more: &str, files: &[(&str, &str)]) -> Self {
        drop(specimen::stage());
        let stage = Stage::new(name);
        fs::remove_dir_all(&stage.directory).unwrap();
        // The same dependencies and profile, so that nothing is compiled twice.
        let theirs = fs::read_to_string(checkout().join("tests/specimens/runner/Cargo.toml"));
        let theirs = theirs.unwrap();
        let lines = theirs.lines().skip_while(|line| *line != "[dev-dependencies]");
        let lines = lines.take_while(|line| !line.starts_with('#'));
        let shared: Vec<_> = lines.filter(|line| !line.starts_with("steadfast")).collect();
        let head = format!("[workspace]\n[package]\nname = '{name}'\nedition   = '2024' # new\n");
        stage.write("Cargo.toml", &format!("{head}{}{more}", shared.join("\n")));
        stage.write("Cargo.lock", &fs::read_to_string(checkout().join("Cargo.lock")).unwrap());
        files.iter().for_each(|(file, text)| stage.write(file, text));
        Self(stage)
    }

    fn adopt(&self, words: &str) -> Command {
        let (cargo, mut adopt) = (self.0.cargo(), Command::new(env!("CARGO_BIN_EXE_xtask")));
        adopt.envs(cargo.get_envs().filter_map(|(name, value)| Some((name, value?))));
        adopt.current_dir(&self.0.directory).arg("adopt").args(words.split_whitespace());
        adopt
    }

    fn files(&self) -> Vec<(PathBuf, String)> {
        let mut files = vec![("Cargo.lock".into(), self.read("Cargo.lock"))];
        specimen::read_tree(&self.0.directory, Path::new(""), &mut files);
        files
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.directory.join(file)).unwrap()
    }
}

fn run(command: Command) -> Ran {
    Ran::of(Process::spawn(command))
}

#[test]
fn it_moves_a_project_in_after_a_dry_run_and_is_safe_to_repeat() {
    let library = r#"#[cfg(test)]
mod tests {
    #[rstest::rstest]
    fn needs_a_build(#[values(1, 2)] _n: u32) {
        static BUILD: std::sync::Once = std::sync::Once::new();
        BUILD.call_once(|| {
            let mut build = std::process::Command::new("sh");
            assert!(build.args(["-c", "echo $0 >> builds", "make"]).status().unwrap().success());
        });
    }
}
"#;
    let library = format!("//! Docs.\n{library}");
    let ambiguous = "\u{feff}use std::prelude::v1::*;\r\n#[tokio::test]\r\nasync fn a() {}\r\n\
                     #[test]\r\nfn b() {}";
    let files = [
        ("src/lib.rs", &*library),
        ("tests/ambiguous.rs", ambiguous),
        ("tests/elsewhere.rs", &format!("#![cfg(windows)]\n{A_TEST}")),
        ("tests/common.rs", "pub fn helper() {}\n"),
        ("tests/own.rs", "fn main() { std::fs::write(\"ran\", \"\").unwrap() }\n"),
    ];
    let project = Project::new("moved", "[[test]]\nname = 'own'\nharness = false\n", &files);
    let script = project.0.directory.join("tests/elsewhere.rs");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o750)).unwrap();
    let (before, manifest) = (project.files(), project.read("Cargo.toml"));

    let dry = run(project.adopt("--dry-run"));
    assert_has(&dry.stdout, &["+steadfast::main!();", "would adopt src/lib.rs: 2 tests"]);
    assert_eq!(project.files(), before);

    let ran = run(project.adopt(""));
    assert_eq!(ran.exit.code(), Some(0));
    let lines = [
        "adopted tests/ambiguous.rs: 2 tests",
        "adopted tests/elsewhere.rs: no tests on this system",
        "left tests/common.rs: it has no tests",
        "left tests/own.rs: it has a harness of its own",
    ];
    assert_has(&ran.stdout, &lines);
    assert!(!project.0.directory.join("ran").exists());
    let edited = project.read("Cargo.toml");
    let (added, kept): (Vec<_>, Vec<_>) =
        edited.split_inclusive('\n').partition(|line| line.starts_with("steadfast = { path = "));
    assert_eq!((added.len(), kept.concat()), (1, manifest));
    let one_line = format!("{ambiguous}\r\n\r\nsteadfast::main!();\r\n");
    assert_eq!(project.read("tests/ambiguous.rs"), one_line);
    assert_has(&project.read("src/lib.rs"), &["#[macro_use(test)]"]);
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o750);

    let after = project.files();
    let again = run(project.adopt(""));
    assert_has(&again.stdout, &["src/lib.rs: it is adopted already", "nothing to adopt"]);
    assert_eq!((again.exit.code(), project.files()), (Some(0), after));

    // Only the runner takes this flag.
    let mut tests = project.0.cargo();
    tests.args(["test", "--lib", "--test", "ambiguous", "--", "--timeout", "5m"]);
    assert_eq!(run(tests).named("ok").len(), 4);
    assert_eq!(project.read("builds"), "make\n");
}

#[test]
fn a_changed_listing_leaves_every_file_as_it_was() {
    // A stand-in for the runner, which adds a test and leaves libtest in charge.
    let impostor = "#[macro_export] macro_rules! main { () => { #[test] fn extra() {} } }";
    let other = Sandbox::new();
    other.write("Cargo.toml", "[package]\nname = 'steadfast'\nedition = '2024'\n[workspace]\n");
    other.write("src/lib.rs", impostor);
    let project = Project::new("refused", "", &[("src/lib.rs", A_TEST)]);
    let before = project.files();
    let ran = run(project.adopt(&format!("--path {}", other.path().display())));
    assert_has(&ran.stderr, &["extra is new", "Every file is as it was."]);
    assert_eq!((ran.exit.code(), project.files()), (Some(2), before));
}

#[test]
fn an_interrupt_leaves_every_file_as_it_was() {
    let project = Project::new("interrupted", "", &[("src/lib.rs", A_TEST)]);
    let (before, sandbox) = (project.files(), Sandbox::new());
    let edited = sandbox.barrier("the build of the edited files");
    let script = format!(
        "grep -q steadfast src/lib.rs || exec '{}' \"$@\"; echo > '{}'; exec sleep 1234",
        env!("CARGO"),
        edited.path().display()
    );
    let mut adopt = project.adopt("");
    adopt.env("CARGO", sandbox.script("cargo", &script));
    let adopt = Process::spawn(adopt);
    Wait::arrival(&edited).timeout(specimen::RUN_TIME).wait();
    adopt.signal(Signal::TERM);
    assert_has(&Ran::of(adopt).stderr, &["interrupted by SIGTERM\nEvery file is as it was."]);
    assert_eq!(project.files(), before);
}
