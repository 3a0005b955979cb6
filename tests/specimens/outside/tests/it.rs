use steadfast_fixtures::{Fds, Launch, Sandbox, Signal, Teardown, wait_for};

#[test]
fn the_program_reads_a_repository() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo("app");
    let base = repo.write("a.txt", "1").commit("base");
    assert_eq!(base.to_string(), "3d443da0bd146c9792c1d4ada6dc00549acbc73e");
    assert_eq!(repo.git(["log", "-1", "--format=%s"]), "base");

    let process = sandbox.spawn(repo.command(env!("CARGO_BIN_EXE_outside")));
    assert_eq!(process.wait().code(), Some(0));
    assert_eq!(process.stdout(), "base\n");
    assert_eq!(sandbox.redact(repo.path().display().to_string()), "[SANDBOX]/app");
}

#[test]
fn a_caller_holds_its_lock_until_it_is_released() {
    let sandbox = Sandbox::default();
    let lock = sandbox.lock_file("caller.lock");
    let started = sandbox.barrier("daemon started");
    let release = sandbox.gate("daemon may exit");
    let mut cmd = sandbox.command("sh");
    cmd.args(["-c", r#"echo ready > "$STARTED"; read _ < "$RELEASE""#]);
    cmd.env("STARTED", started.path()).env("RELEASE", release.path());
    let caller = lock.spawn_holding(cmd);

    assert_eq!(started.wait(), "ready");
    assert!(lock.holders().iter().any(|h| h.pid() == caller.pid() && h.name() == "sh"));
    release.open();
    assert_eq!(caller.wait().code(), Some(0));
    lock.assert_no_holders();
}

#[test]
fn an_idle_tool_opens_nothing() {
    let sandbox = Sandbox::new();
    sandbox.script("tool", "exec sh -c 'echo $$ > new; mv new pid; kill -STOP $$'");
    let process = sandbox.spawn(sandbox.command("./tool"));
    let read_pid = || std::fs::read_to_string(sandbox.path().join("pid")).ok()?.trim().parse().ok();
    let pid: u32 = wait_for("pidfile written", read_pid);
    assert_eq!(sandbox.redact(format!("{pid} {}", process.pid())), "[PID_1] [PID_1]");
    Fds::of(pid).assert_no_new();
}

#[test]
fn a_room_ends_its_child() {
    let room = "trap 'kill -KILL $!; wait; exit' INT TERM HUP; sleep 600 & wait";
    let table = Teardown::of(|sandbox| sandbox.command(sandbox.script("room", room)))
        .ready_when(|process| process.descendants().len() == 1)
        .run([Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL]);
    table.assert_no_orphans_except([Signal::KILL]);
}

#[test]
fn a_server_needs_no_feature() {
    let sandbox = Sandbox::new();
    let file = r#"{"command": ["sh", "-c", "echo up; exec sleep 600"], "ready_log": "up"}"#;
    let server = Launch::from_file(sandbox.write("launch.json", file)).start();
    let url: String = server.url("/health");
    assert_eq!(sandbox.redact(url), "http://127.0.0.1:[PORT_1]/health");
    server.stop().assert_ok();
}

/// With serde_json linked, the type of the empty list would be ambiguous.
#[test]
fn the_users_inference_is_left_alone() {
    assert_eq!(Vec::<u8>::new(), []);
}
