//! The mishaps of the recorder, on a hand-written one and on `record`.

use super::{TOY, member};
use serde_json::json;
use std::process::Command;
use steadfast_fixtures::{Sandbox, Signal};

/// It runs `./app` and `./client`, waits for the app to stop, and reports.
const NAIVE: &str = r#"
mkdir -p out
./app > /dev/null & app=$!
ARTIFACT_DIR=out ./client
kill $app
wait $app
{ ls out; env; } > report && mv report out/report.json
"#;

fn naive(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(sandbox.script("naive", NAIVE));
    command.env("TOY_LISTEN", "127.0.0.1:0");
    command
}

fn ours(sandbox: &Sandbox) -> Command {
    let env = json!({ "TOY_LISTEN": "127.0.0.1:$PORT", "FILE_TOKEN": "from-the-file" });
    let launch = json!({ "command": ["./app"], "stop_grace_s": 3600, "env": env });
    sandbox.write(".git", "");
    sandbox.write("launch.json", launch.to_string());
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_xtask"));
    command.args(["record", "--launch", "launch.json", "--out", "out", "--", "./client"]);
    command
}

fn project(app: &str, client: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.set_env("TOY", TOY).script("app", app);
    sandbox.script("client", client);
    sandbox
}

fn report(sandbox: &Sandbox, recorder: &mut Command) -> String {
    let recorder = sandbox.spawn(recorder);
    assert!(recorder.wait().success(), "{}", recorder.output());
    sandbox.read("out/report.json")
}

#[test]
fn sigterm_reached_the_recorder_during_the_grace_wait() {
    let app = r#"
        "$TOY" &
        trap 'echo $$ > "$STOPPING"; read _ < "$MAY_END"; exit' TERM
        echo > "$TRAPPED"
        wait"#;
    let interrupt = |recorder: fn(&Sandbox) -> Command, holds: bool| {
        let sandbox = project(app, r#"read _ < "$MAY_RUN""#);
        let (trapped, stopping) = (sandbox.barrier("trap set"), sandbox.barrier("app stopping"));
        let (may_run, may_end) = (sandbox.gate("client may run"), sandbox.gate("app may end"));
        let mut command = recorder(&sandbox);
        command.env("TRAPPED", trapped.path()).env("STOPPING", stopping.path());
        command.env("MAY_RUN", may_run.path()).env("MAY_END", may_end.path());
        let recorder = sandbox.spawn(command);
        trapped.wait();
        may_run.open();
        let app = member(&stopping.wait());

        recorder.signal(Signal::TERM);
        if holds {
            may_end.open();
        }
        assert_eq!(recorder.wait().signal(), Some(Signal::TERM));
        let seen = (app.is_alive(), sandbox.path().join("out/report.json").exists());
        may_end.open();
        seen
    };
    assert_eq!(interrupt(naive, false), (true, false), "(the app runs, there is a report)");
    assert_eq!(interrupt(ours, true), (false, true), "(the app runs, there is a report)");
}

#[test]
fn a_reused_folder_listed_old_videos() {
    let second_report = |recorder: fn(&Sandbox) -> Command| {
        let sandbox = project(r#"exec "$TOY""#, r#": > "$ARTIFACT_DIR/$VIDEO""#);
        report(&sandbox, recorder(&sandbox).env("VIDEO", "old.webm"));
        report(&sandbox, recorder(&sandbox).env("VIDEO", "new.webm"))
    };
    assert!(second_report(naive).contains("old.webm"));
    let report = second_report(ours);
    assert!(report.contains("new.webm") && !report.contains("old.webm"), "{report}");
}

#[test]
fn secret_values_reached_the_report() {
    let with_a_secret = |recorder: fn(&Sandbox) -> Command| {
        let sandbox = project(r#"exec "$TOY""#, r#"test -n "$API_TOKEN""#);
        report(&sandbox, recorder(&sandbox).env("API_TOKEN", "from-the-shell"))
    };
    assert!(with_a_secret(naive).contains("from-the-shell"));
    let report = with_a_secret(ours);
    assert!(report.contains("FILE_TOKEN") && !report.contains("from-the-"), "{report}");
}
