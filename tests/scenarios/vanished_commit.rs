//! The commit that vanished.
//!
//! A suite makes its fixture repository look like a CI checkout for a moment, and a `git gc` from
//! outside arrives in that moment. Each test here plays the machine: it starts copies of the suite
//! in a hostile environment, holds them in the window, and runs the gc.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use steadfast_fixtures::{Barrier, Gate, Process, Repo, Sandbox};

/// The program under test: it lists the commits since a release, and refuses a shallow checkout.
const CHANGELOG: &str = r#"#!/bin/sh
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then echo "shallow checkout"; exit; fi
git log --format=%s "$1..HEAD" 2>&1
"#;

// The suite, in three versions.

/// Plain git calls, in one repository at a fixed path.
fn naive_suite() {
    let repo = env::temp_dir().join("changelog-fixture");
    let _ = fs::remove_dir_all(&repo);
    fs::create_dir(&repo).unwrap();
    let run = |program: &Path, args: &[&str]| {
        let output = Command::new(program).args(args).current_dir(&repo).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let git = |args: &[&str]| run(Path::new("git"), args);
    let commit = |message| {
        git(&["commit", "--allow-empty", "--message", message]);
        git(&["rev-parse", "HEAD"])
    };
    git(&["init"]);
    let (release, head) = (commit("release"), commit("fix"));

    let shallow = repo.join(".git/shallow");
    fs::write(&shallow, head + "\n").expect("the fixture has no .git");
    assert_eq!(run(&given("CHANGELOG"), &[&release]), "shallow checkout");
    let_the_machine_in(&repo);
    fs::remove_file(&shallow).expect("the shallow file is gone");
    assert_eq!(run(&given("CHANGELOG"), &[&release]), "fix");
}

/// With the fixtures. `in_window` is there to take their protection away.
fn sound_suite(in_window: impl FnOnce(&Repo)) {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo("app");
    let release = repo.commit("release");
    repo.commit("fix");
    let changelog = || {
        let process = sandbox.spawn(repo.command(given("CHANGELOG")).arg(&release));
        process.wait();
        process.stdout()
    };

    let window = repo.shallow_window();
    in_window(&repo);
    assert_eq!(changelog(), "shallow checkout\n", "a shallow checkout must be refused");
    let_the_machine_in(repo.path());
    drop(window);

    assert_eq!(repo.rev("HEAD~"), release);
    assert_eq!(changelog(), "fix\n");
}

fn unprotect(repo: &Repo) {
    repo.git(["config", "--remove-section", "gc"]);
    repo.git(["config", "--remove-section", "extensions"]);
}

fn given(name: &str) -> PathBuf {
    env::var_os(name).unwrap().into()
}

fn let_the_machine_in(repo: &Path) {
    std::os::unix::fs::symlink(repo, given("REPO_LINK")).unwrap();
    fs::write(given("IN_WINDOW"), "\n").unwrap();
    let mut gate = std::io::BufReader::new(fs::File::open(given("GO_ON")).unwrap());
    std::io::BufRead::read_line(&mut gate, &mut String::new()).unwrap();
}

// The machine.

struct Machine {
    sandbox: Sandbox,
    changelog: PathBuf,
    decoy: Repo,
}

struct Suite {
    process: Process,
    in_window: Barrier,
    go_on: Gate,
    repo_link: PathBuf,
}

impl Machine {
    /// In a copy of the suite, which is this same test run again, it runs `suite` instead.
    fn or_run(suite: impl FnOnce()) -> Option<Self> {
        if env::var_os("IN_WINDOW").is_some() {
            suite();
            return None;
        }
        let sandbox = Sandbox::new();
        let decoy = sandbox.pass_env("STEADFAST_TIMEOUT_SCALE").repo("decoy");
        decoy.write("work.txt", "somebody's").commit("real work");
        decoy.git(["config", "--global", "gc.pruneExpire", "now"]);
        decoy.git(["config", "--global", "gc.reflogExpire", "now"]);
        Some(Self { changelog: sandbox.script("changelog", CHANGELOG), decoy, sandbox })
    }

    fn start(&self, name: &str, aimed_at_decoy: bool) -> Suite {
        let in_window = self.sandbox.barrier(format!("the {name} suite is in its window"));
        let go_on = self.sandbox.gate(format!("the {name} suite may go on"));
        let repo_link = self.sandbox.path().join(name);
        let mut suite = self.sandbox.command(env::current_exe().unwrap());
        suite.args(["--exact", std::thread::current().name().unwrap()]);
        suite.env("CHANGELOG", &self.changelog).env("REPO_LINK", &repo_link);
        suite.env("IN_WINDOW", in_window.path()).env("GO_ON", go_on.path());
        // The machine's template would protect the naive suite's repository too.
        suite.env_remove("GIT_TEMPLATE_DIR");
        if aimed_at_decoy {
            suite.env("GIT_DIR", self.decoy.path().join(".git"));
        }
        Suite { process: self.sandbox.spawn(suite), in_window, go_on, repo_link }
    }

    fn gc_in_window_of(&self, suite: &Suite) {
        suite.in_window.wait();
        self.sh("git -C \"$0\" gc", &suite.repo_link);
    }

    fn decoy_state(&self) -> String {
        self.sh("find \"$0\" -type f -exec cksum {} + | sort", self.decoy.path())
    }

    fn sh(&self, script: &str, path: &Path) -> String {
        let process = self.sandbox.spawn(self.sandbox.command("sh").args(["-c", script]).arg(path));
        assert!(process.wait().success(), "{}", process.output());
        process.stdout()
    }
}

impl Suite {
    #[track_caller]
    fn ends(&self, result: &str, saying: &[&str]) {
        self.go_on.open();
        self.process.wait();
        let output = self.process.output();
        for text in saying.iter().chain([&result]) {
            assert!(output.contains(text), "no {text:?} in:\n{output}");
        }
    }
}

#[test]
fn the_naive_suite_passes_on_a_quiet_machine() {
    let Some(machine) = Machine::or_run(naive_suite) else { return };
    machine.start("only", false).ends("1 passed", &[]);
}

#[test]
fn the_naive_suite_loses_its_commit_to_an_outside_gc() {
    let Some(machine) = Machine::or_run(naive_suite) else { return };
    let suite = machine.start("only", false);
    machine.gc_in_window_of(&suite);
    suite.ends("1 failed", &["Invalid revision range"]);
}

#[test]
fn the_naive_suite_commits_to_the_decoy() {
    let Some(machine) = Machine::or_run(naive_suite) else { return };
    machine.start("only", true).ends("1 failed", &["the fixture has no .git"]);
    assert_eq!(machine.decoy.git(["log", "--format=%s"]), "fix\nrelease\nreal work");
}

#[test]
fn two_naive_suites_trip_over_each_other() {
    let Some(machine) = Machine::or_run(naive_suite) else { return };
    let first = machine.start("first", false);
    first.in_window.wait();
    machine.start("second", false).ends("1 passed", &[]);
    first.ends("1 failed", &["the shallow file is gone"]);
}

#[test]
fn two_sound_suites_pass_under_every_trigger_and_spare_the_decoy() {
    let Some(machine) = Machine::or_run(|| sound_suite(|_| ())) else { return };
    let decoy = machine.decoy_state();
    let suites = ["first", "second"].map(|name| machine.start(name, true));
    suites.iter().for_each(|suite| machine.gc_in_window_of(suite));
    suites.iter().for_each(|suite| suite.ends("1 passed", &[]));
    assert_eq!(machine.decoy_state(), decoy);
}

#[test]
fn without_its_protection_the_sound_suite_names_the_lost_commit() {
    let Some(machine) = Machine::or_run(|| sound_suite(unprotect)) else { return };
    let release = machine.sandbox.repo("twin").commit("release");
    let suite = machine.start("only", true);
    machine.gc_in_window_of(&suite);
    let lost = format!("missing objects:\n    commit {release}");
    suite.ends("1 failed", &["HEAD: refs/heads/main at", "shallow: no", &lost]);
}

#[test]
fn without_the_programs_check_the_sound_suite_says_so() {
    let Some(mut machine) = Machine::or_run(|| sound_suite(|_| ())) else { return };
    machine.changelog = machine.sandbox.ablate("changelog", "= true", "= never");
    machine.start("only", true).ends("1 failed", &["a shallow checkout must be refused"]);
}
