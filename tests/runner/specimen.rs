//! The specimens' binaries, and what a run of one said.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use steadfast_fixtures::{Exit, Process, Sandbox, Spawn, Wait};

use crate::staging::{Stage, checkout};

/// A whole specimen, on a machine that is busy with the rest of this suite.
pub(crate) const RUN_TIME: Duration = Duration::from_secs(120);

const STAGE: &str = "runner-specimens";

static BINARIES: LazyLock<Result<BTreeMap<String, PathBuf>, ()>> =
    LazyLock::new(|| std::panic::catch_unwind(build).map_err(drop));

/// The specimens' crate, built.
pub(crate) fn stage() -> Stage {
    binaries();
    Stage::new(STAGE)
}

fn binaries() -> &'static BTreeMap<String, PathBuf> {
    BINARIES.as_ref().expect("the specimens did not build")
}

fn build() -> BTreeMap<String, PathBuf> {
    let stage = Stage::new(STAGE);
    let mut files = Vec::new();
    read_tree(&checkout().join("tests/specimens/runner"), Path::new(""), &mut files);
    // This binary is linked again whenever the runner changes, so between them the two tell
    // whether an earlier process of the same suite has done the work.
    let linked = std::env::current_exe().unwrap().metadata().unwrap().modified().unwrap();
    let (stamp, record) = (format!("{linked:?} {files:?}"), stage.directory.join("built.json"));
    if let Ok(record) = fs::read(&record)
        && let Ok((built, binaries)) = serde_json::from_slice::<(String, _)>(&record)
        && built == stamp
    {
        return binaries;
    }
    let harness = checkout().join("harness").display().to_string().escape_debug().to_string();
    for (file, text) in files {
        let text = text.replace("../../../../harness", &harness);
        stage.write(file, &text.replace("../../../harness", &harness));
    }
    let binaries = stage.build();
    fs::write(record, serde_json::to_vec(&(stamp, &binaries)).unwrap()).unwrap();
    binaries
}

pub(crate) fn read_tree(root: &Path, directory: &Path, files: &mut Vec<(PathBuf, String)>) {
    let entries = fs::read_dir(root.join(directory)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.retain(|name| name != "target" && name != "Cargo.lock");
    names.sort();
    for path in names.iter().map(|name| directory.join(name)) {
        if root.join(&path).is_dir() {
            read_tree(root, &path, files);
        } else {
            files.push((path.clone(), fs::read_to_string(root.join(path)).unwrap()));
        }
    }
}

/// One target, with a sandbox to run in.
pub(crate) struct Specimen {
    pub(crate) sandbox: Sandbox,
    binary: PathBuf,
}

impl Specimen {
    pub(crate) fn new(target: &str) -> Self {
        let binary = binaries()[target].clone();
        let sandbox = Sandbox::new();
        sandbox.set_env("RUST_BACKTRACE", "0");
        Self { sandbox, binary }
    }

    /// `words` are split at spaces. Those like `NAME=value` are variables, as in a shell.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = self.sandbox.command(&self.binary);
        for word in words.split_whitespace() {
            match word.split_once('=').filter(|_| word.starts_with(char::is_uppercase)) {
                Some((name, value)) => command.env(name, value),
                None => command.arg(word),
            };
        }
        command
    }

    #[track_caller]
    pub(crate) fn run(&self, words: &str) -> Ran {
        self.run_command(self.command(words))
    }

    #[track_caller]
    pub(crate) fn run_command<'a>(&self, command: impl Into<Spawn<'a>>) -> Ran {
        Ran::of(self.sandbox.spawn(command))
    }
}

/// A finished run. Whatever it left is still running.
pub(crate) struct Ran {
    pub(crate) exit: Exit,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) process: Process,
}

impl Ran {
    #[track_caller]
    pub(crate) fn of(process: Process) -> Self {
        let exit = Wait::exit(&process).timeout(RUN_TIME).wait();
        let (stdout, stderr) = (process.stdout(), process.stderr());
        // libtest shows this only if the test fails.
        println!("{exit}\n{}\n{stderr}", stdout.chars().take(20_000).collect::<String>());
        Self { exit, stdout, stderr, process }
    }

    /// Each test's name and result, in the order printed.
    pub(crate) fn results(&self) -> Vec<(&str, &str)> {
        let lines = self.stdout.lines().filter_map(|line| line.strip_prefix("test "));
        let results = lines.filter_map(|line| line.split_once(" ... "));
        results.map(|(name, result)| (name.trim_end_matches(" - should panic"), result)).collect()
    }

    /// The names of the tests with this result, sorted.
    pub(crate) fn named(&self, result: &str) -> Vec<&str> {
        let mut names: Vec<_> =
            self.results().into_iter().filter(|it| it.1 == result).map(|it| it.0).collect();
        names.sort_unstable();
        names
    }

    /// What is shown under `---- name stdout ----`.
    #[track_caller]
    pub(crate) fn output_of(&self, name: &str) -> &str {
        let heading = format!("---- {name} stdout ----\n");
        let (_, rest) = self.stdout.split_once(&heading).expect("no output for this test");
        let ends = ["\n---- ", "\nfailures:\n", "\nsuccesses:\n"].map(|end| rest.find(end));
        &rest[..ends.into_iter().flatten().min().unwrap()]
    }

    #[track_caller]
    pub(crate) fn assert_passed(&self, count: usize) {
        assert!(self.stdout.contains(&format!("test result: ok. {count} passed; 0 failed")));
        assert_eq!(self.exit.code(), Some(0));
    }

    #[track_caller]
    pub(crate) fn assert_left_nothing(&self) {
        let left = self.process.descendants();
        assert!(left.is_empty(), "still running: {left:?}");
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
