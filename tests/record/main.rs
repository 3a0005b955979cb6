//! `record`, end to end.

#[macro_use]
extern crate steadfast;
steadfast::main!();

mod browser;
mod outcomes;
mod signals;

use serde_json::{Value, json};
use std::process::Command;
use steadfast::Sandbox;

const XTASK: &str = env!("CARGO_BIN_EXE_xtask");

/// A project with a launch file. Its scripts find the toy server in `$TOY`.
struct Project(Sandbox);

impl Project {
    /// The app is the shell script `app`; `keys` are added to its launch file.
    fn new(app: &str, keys: Value) -> Self {
        let sandbox = Sandbox::new();
        sandbox.set_env("TOY", env!("CARGO_BIN_EXE_toy-server")).write(".git", "");
        let mut launch =
            json!({ "command": ["sh", "-c", app], "env": { "TOY_LISTEN": "127.0.0.1:$PORT" } });
        launch.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        sandbox.write("launch.json", launch.to_string());
        Self(sandbox)
    }

    fn toy() -> Self {
        Self::new(r#"exec "$TOY""#, json!({}))
    }

    /// `record` with a shell script as its client.
    fn record(&self, client: &str) -> Command {
        self.record_program(&["sh", "-c", client])
    }

    fn record_program(&self, client: &[&str]) -> Command {
        let mut command = self.0.command(XTASK);
        command.args(["record", "--launch", "launch.json", "--out", "out", "--"]).args(client);
        command
    }

    /// Runs it, checks its exit code, and returns what it printed.
    #[track_caller]
    fn run(&self, command: &mut Command, code: i32) -> String {
        let record = self.0.spawn(command);
        assert_eq!(record.wait().code(), Some(code), "{}", record.output());
        record.output()
    }

    fn report(&self) -> Value {
        serde_json::from_str(&self.0.read("out/report.json")).unwrap()
    }

    fn has(&self, file: &str) -> bool {
        self.0.path().join(file).exists()
    }
}

fn is_gone(pid: impl ToString) -> bool {
    steadfast_sys::proc::stat(pid.to_string().trim().parse().unwrap()).is_err()
}
