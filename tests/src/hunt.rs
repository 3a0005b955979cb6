//! Running flake-hunt as a user would, in a sandbox.

use serde_json::Value;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use steadfast_fixtures::{Process, Sandbox, Spawn, scaled};

/// Only a hang takes this long, even with a build of a specimen on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// A new [`Hunter`]. It is a macro because cargo tells only tests and benchmarks where things are.
#[macro_export]
macro_rules! hunter {
    () => {
        $crate::hunt::Hunter::new(env!("CARGO_BIN_EXE_xtask"), env!("CARGO_TARGET_TMPDIR"))
    };
}

/// The folder of a bundled project.
pub fn specimen(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("specimens").join(name)
}

/// A sandbox in which cargo works.
pub fn cargo_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let home = env::home_dir().unwrap_or_default();
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        sandbox.set_env(name, env::var_os(name).unwrap_or_else(|| home.join(usual).into()));
    }
    sandbox.pass_env("RUSTUP_TOOLCHAIN").pass_env("STEADFAST_TIMEOUT_SCALE");
    sandbox
}

/// The exit code of `command`, and all that it printed.
#[track_caller]
pub fn finish(command: &mut Command) -> (Option<i32>, String) {
    ended(&Spawn::new(command).merge_output().start())
}

/// Likewise for a process that has been started.
#[track_caller]
pub fn ended(process: &Process) -> (Option<i32>, String) {
    let exit = process.wait_timeout(scaled(PATIENCE));
    let Some(exit) = exit else { panic!("it hung:\n{}", process.output()) };
    (exit.code(), process.output())
}

/// Checks that `text`, or its JSON, has `part` in it.
#[track_caller]
pub fn assert_has(text: &Value, part: &str) {
    let text = text.as_str().map_or_else(|| text.to_string(), String::from);
    assert!(text.contains(part), "no `{part}` in: {text}");
}

/// The program, and a sandbox to run it in.
pub struct Hunter {
    /// Where it runs, and writes `report.json`.
    pub sandbox: Sandbox,
    /// Its path.
    pub program: &'static str,
    builds: &'static Path,
}

/// What a hunt left.
pub struct Hunted {
    /// Its exit code.
    pub code: Option<i32>,
    /// Its stdout and stderr.
    pub printed: String,
    /// Its report.
    pub report: Value,
}

impl Hunter {
    /// See [`hunter!`](crate::hunter).
    pub fn new(program: &'static str, builds: &'static str) -> Hunter {
        let hunter = Hunter { sandbox: cargo_sandbox(), program, builds: Path::new(builds) };
        std::fs::create_dir(hunter.outside()).unwrap();
        hunter.sandbox.set_env("OUTSIDE", hunter.outside());
        hunter
    }

    /// A folder that no hunt protects, so what a hunted test writes there stays. It is `$OUTSIDE`.
    pub fn outside(&self) -> PathBuf {
        self.sandbox.path().with_file_name("outside")
    }

    /// What hunted tests have written to `$OUTSIDE/name`.
    #[track_caller]
    pub fn witnessed(&self, name: &str) -> String {
        std::fs::read_to_string(self.outside().join(name)).unwrap()
    }

    /// The program with these words, split at spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = self.sandbox.command(self.program);
        command.args(words.split_whitespace());
        command
    }

    /// `flake-hunt` with these words, on a specimen that is built once for all tests.
    pub fn on_specimen(&self, name: &str, words: &str) -> Command {
        self.sandbox.set_env("CARGO_TARGET_DIR", self.builds.join(name));
        let mut command = self.command(&format!("flake-hunt --report report.json {words}"));
        command.arg("--manifest-path").arg(specimen(name).join("Cargo.toml"));
        command
    }

    /// `flake-hunt` with these words, on any command.
    pub fn on_command(&self, words: &str, hunted: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.command(&format!("flake-hunt --report report.json {words} --"));
        command.args(hunted);
        command
    }

    /// Runs a hunt, which must get as far as a verdict, though it need not cover every test.
    #[track_caller]
    pub fn hunt(&self, mut command: impl std::borrow::BorrowMut<Command>) -> Hunted {
        let (code, printed) = finish(command.borrow_mut());
        let is_partial = code == Some(2) && printed.contains("not a pass: ");
        assert!(matches!(code, Some(0 | 1)) || is_partial, "{printed}");
        Hunted { code, printed, report: self.report() }
    }

    /// The report as it is now.
    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.sandbox.read("report.json")).unwrap()
    }

    /// Runs a line as if it were pasted into a shell.
    #[track_caller]
    pub fn paste(&self, line: &Value) -> (Option<i32>, String) {
        finish(self.sandbox.command("sh").args(["-c", line.as_str().unwrap()]))
    }
}

impl Hunted {
    /// Every test.
    pub fn tests(&self) -> &[Value] {
        self.report["tests"].as_array().unwrap()
    }

    /// The test whose name ends so.
    #[track_caller]
    pub fn test(&self, name: &str) -> &Value {
        let is_it = |test: &&Value| test["name"].as_str().unwrap().ends_with(name);
        self.tests().iter().find(is_it).expect(&self.printed)
    }

    /// Its findings.
    #[track_caller]
    pub fn findings(&self, name: &str) -> &[Value] {
        self.test(name)["findings"].as_array().unwrap()
    }

    /// Its only finding.
    #[track_caller]
    pub fn finding(&self, name: &str) -> &Value {
        let [finding] = self.findings(name) else {
            panic!("{name} should have one finding:\n{}", self.printed)
        };
        finding
    }

    /// Checks the test's verdict.
    #[track_caller]
    pub fn assert_verdict(&self, name: &str, verdict: &str) {
        assert_eq!(self.test(name)["verdict"], verdict, "{name}:\n{}", self.printed);
    }

    /// Checks that the test has been through everything, with no finding at all.
    #[track_caller]
    pub fn assert_sound(&self, name: &str) {
        self.assert_verdict(name, "steady");
        assert!(self.findings(name).is_empty(), "{name}:\n{}", self.printed);
        assert_eq!(self.test(name)["not_tried"], Value::Null, "{}", self.printed);
    }
}
