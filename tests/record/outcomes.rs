//! What the report and the exit code say.

use crate::{Project, is_gone};
use serde_json::{Value, json};
use std::io::ErrorKind;
use std::net::TcpListener;
use steadfast::Signal;

/// A client's GET, with no curl.
const GET: &str = r#"
    get() {
        address=${BASE_URL#http://}
        exec 3<> "/dev/tcp/${address/://}"
        printf 'GET %s HTTP/1.1\r\n\r\n' "$1" >&3
        tail -n 1 <&3
    }"#;

#[test]
fn a_good_run_lists_its_artifacts_with_their_digests() {
    let project = Project::toy();
    let client = format!(
        r#"{GET}
        set -e
        get / > served-by; echo said-out; echo said-err >&2
        cd "$ARTIFACT_DIR"; test -z "$(ls -A)"
        mkdir -p 'a b/empty'; printf abc > 'a b/é.txt'
        head -c 1000000 /dev/zero | tr '\0' a > million
        mkfifo pipe; ln -s million link"#
    );
    let output = project.run(&mut project.record_program(&["bash", "-c", &client]), 0);
    for expected in ["said-out\n", "said-err\n", "passed with 2 artifacts; see out/report.json"] {
        assert!(output.contains(expected), "{output}");
    }

    let mut report = project.report();
    let server = report["server"].take();
    assert_eq!(server["pid"].to_string(), project.0.read("served-by"));
    assert!(is_gone(&server["pid"]));
    assert!(report["client"]["duration_s"].take().as_f64().unwrap() > 0.0);
    let dir = report["artifact_dir"].as_str().unwrap();
    assert_eq!(project.0.read(format!("out/{dir}/a b/é.txt")), "abc");
    // The digests are test vectors of the SHA-256 standard.
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let million = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";
    let expected = json!({
        "format": 1,
        "status": "passed",
        "reason": null,
        "detail": null,
        "signal": null,
        "artifact_dir": dir,
        "artifacts": [
            { "path": format!("{dir}/a b/é.txt"), "bytes": 3, "sha256": abc },
            { "path": format!("{dir}/million"), "bytes": 1_000_000, "sha256": million },
        ],
        "skipped": [
            { "path": format!("{dir}/link"), "why": "not a regular file" },
            { "path": format!("{dir}/pipe"), "why": "not a regular file" },
        ],
        "client": { "program": "bash", "duration_s": null, "exit_code": 0, "exit_signal": null },
        "server": null,
    });
    assert_eq!(report, expected);
}

#[track_caller]
fn assert_failed(report: &Value, reason: &str) {
    assert_eq!(report["status"], "failed");
    assert!(report["reason"].as_str().unwrap().starts_with(reason), "{report:#}");
}

#[test]
fn a_failed_client_fails_the_run_and_its_artifacts_are_listed() {
    let project = Project::toy();
    let output = project.run(&mut project.record(r#": > "$ARTIFACT_DIR/video"; exit 7"#), 1);
    assert!(output.contains("| toy is listening") && output.contains("failed with 1 artifact;"));
    let report = project.report();
    assert_failed(&report, "client_failed: ");
    assert_eq!(report["reason"], report["server"]["reason"]);
    assert_eq!(report["client"]["exit_code"], 7);

    project.run(&mut project.record("kill -USR1 $$"), 1);
    assert_eq!(project.report()["client"]["exit_signal"], "SIGUSR1");

    project.run(&mut project.record_program(&["./missing"]), 1);
    assert_failed(&project.report(), r#"client_failed: cannot run "./missing""#);
}

#[test]
fn the_client_does_not_run_unless_the_app_gets_ready() {
    let unhealthy = json!({ "ready_path": "/status/503", "ready_timeout_s": 0.3 });
    for (project, reason, code) in [
        (Project::new(r#"exec "$TOY""#, unhealthy), "server_not_ready", 1),
        (Project::new("exit 3", json!({})), "server_exited_before_ready", 1),
        (Project::new("", json!({ "command": ["./missing"] })), "server_not_started", 2),
    ] {
        let output = project.run(&mut project.record(": > ran"), code);
        assert!(output.contains(reason) && !project.has("ran"), "{output}");
        let report = project.report();
        assert_failed(&report, reason);
        assert!(output.contains(report["detail"].as_str().unwrap()) && report["client"].is_null());
        assert_eq!(report["server"].is_null(), code == 2);
    }
}

#[test]
fn a_taken_port_is_a_job_that_cannot_be_done() {
    let stale = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", stale.local_addr().unwrap());
    let project = Project::new(": > ran", json!({ "base_url": url }));
    let output = project.run(&mut project.record(": > ran"), 2);
    assert!(output.contains(&format!("pid {} ", std::process::id())), "{output}");
    assert_failed(&project.report(), "port_in_use");
    assert!(!project.has("ran"));
}

#[test]
fn bad_input_is_refused_before_anything_starts() {
    let project = Project::new(": > ran", json!({ "ready_timeout": 1 }));
    let output = project.run(&mut project.record(": > ran"), 2);
    assert!(output.contains("launch.json: line 1") && !project.has("out"), "{output}");

    let project = Project::new(": > ran", json!({}));
    project.0.write("out", "mine");
    let output = project.run(&mut project.record(": > ran"), 2);
    assert!(output.contains("cannot use out for --out") && !project.has("ran"), "{output}");
    assert_eq!(project.0.read("out"), "mine");
}

#[test]
fn an_app_that_dies_fails_the_run_and_the_client_may_finish() {
    let project = Project::new(r#"exec "$TOY""#, json!({ "stop_grace_s": 3600 }));
    let client = format!(r#"{GET}; get /exit/4; sleep 0.1; : > "$ARTIFACT_DIR/video""#);
    project.run(&mut project.record_program(&["bash", "-c", &client]), 1);
    let report = project.report();
    assert_failed(&report, "server_exited_during_run");
    assert_eq!(
        (&report["server"]["exit_code"], &report["client"]["exit_code"]),
        (&json!(4), &json!(0))
    );
}

#[test]
fn a_client_that_hangs_after_the_app_died_is_stopped() {
    let project = Project::new(r#"exec "$TOY""#, json!({ "stop_grace_s": 0.05 }));
    let client = format!("{GET}; get /exit/4; exec sleep 1000");
    project.run(&mut project.record_program(&["bash", "-c", &client]), 1);
    assert_failed(&project.report(), "server_exited_during_run");
}

#[test]
fn what_the_client_leaves_running_is_ended_before_the_digests_are_taken() {
    let project = Project::toy();
    project.0.script(
        "encoder",
        r#"trap 'printf abc > "$ARTIFACT_DIR/video"; exit' TERM
        echo $$ > pid
        echo
        while :; do sleep 1 & wait; done"#,
    );
    project.run(&mut project.record("(./encoder &) | head -n 1"), 0);
    assert_eq!(project.report()["artifacts"][0]["bytes"], 3);
    assert!(is_gone(project.0.read("pid")));
}

#[test]
fn runs_at_the_same_moment_get_a_folder_each() {
    let project = Project::toy();
    let client = r#": > "$ARTIFACT_DIR/$$""#;
    steadfast::together(4, |_| project.run(&mut project.record(client), 0));
    assert_eq!(project.report()["artifacts"].as_array().unwrap().len(), 1);
    assert_eq!(project.0.path().join("out").read_dir().unwrap().count(), 5);
}

#[test]
fn a_killed_run_leaves_no_process_and_no_report_of_an_earlier_run() {
    let project = Project::toy();
    project.run(&mut project.record("true"), 0);
    let running = project.0.barrier("client running");
    let mut command = project.record(r#"echo > "$RUNNING"; exec sleep 1000"#);
    let record = project.0.spawn(command.env("RUNNING", running.path()));
    running.wait();
    record.signal(Signal::KILL);
    steadfast::wait_for("app and client gone", || record.members().is_empty().then_some(()));
    assert!(!project.has("out/report.json"));
}

#[test]
fn the_probe_uses_no_proxy() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let project = Project::toy();
    let names = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
    project.run(project.record("true").envs(names.map(|name| (name, &url))), 0);
    proxy.set_nonblocking(true).unwrap();
    assert_eq!(proxy.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn python_is_the_variable_or_the_virtual_environments_or_the_one_on_path() {
    let project = Project::new("", json!({ "command": ["$PYTHON", "$PYTHONPATH"], "cwd": "web" }));
    project.0.write("web/app.py", "");
    project.0.write("bin/python3", "not executable");
    let install = |path: &str| project.0.script(path, format!(r#"echo "{path} $1"; exec "$TOY""#));
    let mut command = project.record_program(&["/bin/sh", "-c", ":"]);
    command.env("PATH", project.0.path().join("bin"));
    assert!(project.run(&mut command, 2).contains("no python3 on PATH for $PYTHON"));

    let mut variables = vec![("PYTHON", "")];
    for (interpreter, variable) in [
        ("bin/python", None),
        ("bin/python3", None),
        ("venv/bin/python", Some(("VIRTUAL_ENV", "venv"))),
        ("chosen/python", Some(("PYTHON", "chosen/python"))),
    ] {
        install(interpreter);
        variables.extend(variable);
        let mut command = project.record_program(&["/bin/sh", "-c", ":"]);
        project.run(command.env("PATH", project.0.path().join("bin")).envs(variables.clone()), 0);
        let server = &project.report()["server"];
        assert!(
            server["log"].as_str().unwrap().starts_with(&format!("{interpreter} $PYTHONPATH\n"))
        );
        assert_eq!(server["command"][0], "$PYTHON");
    }
}
