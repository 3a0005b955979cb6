use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use steadfast_fixtures::{Process, Sandbox, Spawn, scaled};

/// Only a hang takes this long, even with a build of the specimen on a busy machine.
const PATIENCE: Duration = Duration::from_secs(600);

pub(crate) const HUNTER: &str = env!("CARGO_BIN_EXE_xtask");

pub(crate) fn specimen() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("specimens/races")
}

/// A sandbox in which cargo works, and builds the specimen once for all tests.
pub(crate) fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let home = std::env::home_dir().unwrap_or_default();
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        sandbox.set_env(name, std::env::var_os(name).unwrap_or(home.join(usual).into()));
    }
    sandbox.pass_env("RUSTUP_TOOLCHAIN");
    sandbox.set_env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("races"));
    sandbox
}

/// The exit code, and all that it printed.
pub(crate) fn finish(command: &mut Command) -> (Option<i32>, String) {
    let process: Process = Spawn::new(command).merge_output().start();
    let exit = process.wait_timeout(scaled(PATIENCE));
    (exit.unwrap_or_else(|| panic!("it hung:\n{}", process.output())).code(), process.output())
}

pub(crate) struct Hunted {
    pub code: Option<i32>,
    pub printed: String,
    pub report: Value,
}

pub(crate) fn hunt_command(sandbox: &Sandbox, project: &Path, arguments: &[&str]) -> Command {
    let mut command = sandbox.command(HUNTER);
    command.args(["flake-hunt", "--report", "report.json", "--manifest-path"]);
    command.arg(project.join("Cargo.toml")).args(arguments);
    command
}

pub(crate) fn hunted(sandbox: &Sandbox, command: &mut Command) -> Hunted {
    let (code, printed) = finish(command);
    assert!(matches!(code, Some(0 | 1)), "{printed}");
    Hunted { code, printed, report: serde_json::from_str(&sandbox.read("report.json")).unwrap() }
}

/// Pauses the planted tests whose names have `filter` in them.
pub(crate) fn hunt_planted(
    sandbox: &Sandbox,
    project: &Path,
    filter: &str,
    flags: &[&str],
) -> Hunted {
    let mut command =
        hunt_command(sandbox, project, &["--only", "timing", "--test", "planted", filter]);
    hunted(sandbox, command.args(flags))
}

impl Hunted {
    pub(crate) fn test(&self, name: &str) -> &Value {
        let mut tests = self.report["tests"].as_array().unwrap().iter();
        tests.find(|test| test["name"].as_str().unwrap().ends_with(name)).expect(&self.printed)
    }

    /// The one race of the test. On a busy machine a planted bug may also fail by chance.
    pub(crate) fn race(&self, name: &str) -> &Value {
        let findings = self.test(name)["findings"].as_array().unwrap();
        match findings.iter().filter(|finding| finding["kind"] == "timing").collect::<Vec<_>>()[..]
        {
            [race] => race,
            _ => panic!("{name} should have one race:\n{}", self.printed),
        }
    }

    #[track_caller]
    pub(crate) fn assert_sound(&self, name: &str) {
        let test = self.test(name);
        assert_eq!(test["verdict"], "steady", "{}", self.printed);
        assert_eq!(test["findings"], serde_json::json!([]), "{}", self.printed);
        assert_eq!(test["not_tried"], Value::Null, "{}", self.printed);
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &Value, part: &str) {
    let text = text.as_str().map_or_else(|| text.to_string(), String::from);
    assert!(text.contains(part), "no `{part}` in: {text}");
}

/// Builds the specimen, and gives the path of its probe.
pub(crate) fn probe(sandbox: &Sandbox) -> String {
    let mut cargo = sandbox.command(env!("CARGO"));
    let (code, printed) =
        finish(cargo.args(["test", "--no-run", "--message-format=json"]).current_dir(specimen()));
    assert_eq!(code, Some(0), "{printed}");
    let mut messages = printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let built = messages
        .find(|message| message["target"]["name"] == "probe" && message["executable"].is_string());
    built.unwrap()["executable"].as_str().unwrap().into()
}
