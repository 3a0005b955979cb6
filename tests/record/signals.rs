//! Signals that reach `record` are held until the app is gone, and then raised again.

use crate::{Project, is_gone};
use rstest::rstest;
use serde_json::json;
use steadfast::{Signal, Spawn};

#[derive(Clone, Copy, Debug, PartialEq)]
enum While {
    Starting,
    Running,
    Stopping,
}

#[rstest]
fn a_signal_waits_for_the_app_and_the_report(
    #[values(Signal::INT, Signal::TERM, Signal::HUP)] signal: Signal,
    #[values(While::Starting, While::Running, While::Stopping)] moment: While,
) {
    // The trap comes after the fork, whose child could catch SIGTERM in it and lose it.
    let app = r#"
        "$TOY" &
        trap 'echo > "$STOPPING"; read _ < "$MAY_END"; echo ended in order; exit' TERM
        echo $$ > "$STARTED"
        wait"#;
    let ready_path = if moment == While::Starting { "/status/503" } else { "/" };
    let keys = json!({ "ready_path": ready_path, "ready_timeout_s": 3600, "stop_grace_s": 3600 });
    let project = Project::new(app, keys);
    let [started, running, stopping] =
        ["started", "running", "stopping"].map(|it| project.0.barrier(it));
    let [client_may_end, may_end] = ["client may end", "app may end"].map(|it| project.0.gate(it));
    let mut command = project.record(r#"echo $$ > "$RUNNING"; read _ < "$CLIENT_MAY_END""#);
    command.env("STARTED", started.path()).env("RUNNING", running.path());
    command.env("STOPPING", stopping.path()).env("MAY_END", may_end.path());
    let record = project.0.spawn(command.env("CLIENT_MAY_END", client_may_end.path()));

    let app = started.wait();
    let client = (moment != While::Starting).then(|| running.wait());
    if moment == While::Stopping {
        client_may_end.open();
    } else {
        record.signal(signal);
    }
    stopping.wait();
    record.signal(signal);
    may_end.open();

    assert_eq!(record.wait().signal(), Some(signal), "{}", record.output());
    assert!(is_gone(app) && client.is_none_or(is_gone));
    let report = project.report();
    assert!(report["server"]["log"].as_str().unwrap().contains("ended in order"), "{report:#}");
    assert_eq!(report["signal"], signal.to_string());
    let reason = match moment {
        While::Starting => json!("server_not_ready"),
        While::Running => json!(format!("client_failed: interrupted by {signal}")),
        While::Stopping => json!(null),
    };
    assert_eq!(report["reason"], reason);
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let project = Project::toy();
    let (running, may_end) = (project.0.barrier("running"), project.0.gate("client may end"));
    let mut command = project.record(r#"echo > "$RUNNING"; read _ < "$MAY_END""#);
    command.env("RUNNING", running.path()).env("MAY_END", may_end.path());
    let record = Spawn::new(command).ignore(Signal::HUP).start();
    running.wait();
    record.signal(Signal::HUP);
    may_end.open();
    assert!(record.wait().success(), "{}", record.output());
    assert!(project.report()["signal"].is_null());
}

#[test]
fn the_app_and_the_client_do_not_inherit_the_hold() {
    let project = Project::new(r#"exec "$TOY""#, json!({}));
    let output = project.run(&mut project.record_program(&["cat", "/proc/self/status"]), 0);
    assert!(output.contains("SigBlk:\t0000000000000000"), "{output}");
    assert_eq!(project.report()["server"]["exit_signal"], "SIGTERM");
}

#[test]
fn an_ignored_sigchld_does_not_hide_the_clients_failure() {
    let project = Project::toy();
    let record = Spawn::new(project.record("exit 7")).ignore(Signal::CHLD).start();
    assert_eq!(record.wait().code(), Some(1), "{}", record.output());
    assert_eq!(project.report()["client"]["exit_code"], 7);
}
