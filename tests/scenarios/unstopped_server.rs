//! The server that nobody stopped. Each mishap is shown on a hand-written launcher, then on ours.

#[cfg(feature = "xtask")]
mod recorder;
#[path = "../../fixtures/tests/it/server/toy/client.rs"]
mod toy;

use nix::sys::signal::{Signal::SIGKILL, kill, killpg};
use nix::unistd::Pid;
use std::env;
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;
use steadfast_fixtures::{
    Launch, Member, Process, Sandbox, Server, Signal, assert_fails_with, together, wait_for,
};

const TOY: &str = env!("CARGO_BIN_EXE_toy-server");

/// The app: a worker in the background, a warm-up, and a server. It is healthy once it is warm.
const APP: &str = r#"
(sh -c 'trap "$ON_TERM" TERM; echo $$ > "$WORKER"; exec sleep 1000' &)
: > warm
exec "$TOY"
"#;

fn launch(sandbox: &Sandbox, script: &str) -> Launch {
    let launch = sandbox.launch(["sh", "-c", script]).env("TOY", TOY);
    launch.env("TOY_LISTEN", "127.0.0.1:$PORT")
}

/// The launcher of the incident: any answer on the port is readiness, and a stop is SIGTERM to the
/// leader. Our `Process` is only the net under it.
struct Naive(Process);

impl Naive {
    fn start(sandbox: &Sandbox, script: &str, port: u16) -> Self {
        let mut command = sandbox.command("sh");
        command.args(["-c", script]).env("TOY", TOY).env("TOY_LISTEN", format!("127.0.0.1:{port}"));
        let process = sandbox.spawn(command);
        wait_for("an answer", || toy::get(&format!("http://127.0.0.1:{port}/if/warm")).ok());
        Self(process)
    }

    fn stop(&self) {
        self.0.signal(Signal::TERM);
        self.0.wait();
    }
}

/// A port that nobody else will take while the returned server, which does not listen, runs.
fn spare_port(sandbox: &Sandbox) -> Server {
    launch(sandbox, "echo up; exec sleep 1000").ready_log("up").start()
}

fn member(pid: &str) -> Member {
    Member::of(pid.parse().unwrap()).unwrap()
}

#[test]
fn a_stale_server_on_the_port() {
    let sandbox = Sandbox::new();
    let stale = launch(&sandbox, r#"exec "$TOY""#).start();

    let naive = Naive::start(&sandbox, r#"exec "$TOY""#, stale.port());
    assert!(!naive.0.wait().success(), "the new one cannot have bound the port");
    assert_eq!(toy::get(&stale.url("/")).unwrap(), stale.pid().to_string(), "it took the old one");

    let ours = launch(&sandbox, r#"exec "$TOY""#).base_url(stale.base_url());
    let refusal = format!("port_in_use: pid {} (toy-server) already listens", stale.pid());
    assert_fails_with(&refusal, || ours.start());
    stale.stop().assert_ok();
    assert_ne!(ours.start().pid(), stale.pid());
}

#[test]
fn a_503_while_it_warms_up() {
    // It gets warm only after it has been asked twice.
    let slow = r#"
        : > log
        (until [ "$(grep -c GET log)" -ge 2 ]; do sleep 0.01; done; : > warm) &
        exec "$TOY" >> log"#;
    let is_warm = |sandbox: &Sandbox| sandbox.path().join("warm").exists();

    let sandbox = Sandbox::new();
    let port = spare_port(&sandbox);
    let _naive = Naive::start(&sandbox, slow, port.port());
    assert!(!is_warm(&sandbox), "the naive launcher is meant to go on too early");

    let sandbox = Sandbox::new();
    let _server = launch(&sandbox, slow).ready_path("/if/warm").start();
    assert!(is_warm(&sandbox));
}

/// Runs the app with a worker that does `on_term`, under both launchers, and tells how many
/// processes ours had to kill.
fn stop_with_a_worker(on_term: &str, grace: Duration, before_stop: fn(&str)) -> usize {
    let sandbox = Sandbox::new();
    sandbox.set_env("ON_TERM", on_term);
    let port = spare_port(&sandbox);

    let started = sandbox.barrier("the naive launcher's worker");
    sandbox.set_env("WORKER", started.path());
    let naive = Naive::start(&sandbox, APP, port.port());
    let worker = member(&started.wait());
    before_stop(&port.url(""));
    naive.stop();
    assert!(worker.is_alive(), "the naive launcher is meant to leave the worker");
    naive.0.stop_within(Duration::ZERO);

    let started = sandbox.barrier("our worker");
    sandbox.set_env("WORKER", started.path());
    let server = launch(&sandbox, APP).stop_grace(grace).start();
    let worker = member(&started.wait());
    before_stop(&server.url(""));
    let report = server.stop();
    assert!(!worker.is_alive(), "{report}");
    report.stopped().killed()
}

/// Longer than any test takes, so that only SIGTERM can explain an end.
const ENDLESS: Duration = Duration::from_secs(3600);

#[test]
fn only_the_leader_was_signalled() {
    assert_eq!(stop_with_a_worker("-", ENDLESS, |_| {}), 0);
}

#[test]
fn a_child_ignored_sigterm() {
    assert_ne!(stop_with_a_worker("", Duration::from_millis(50), |_| {}), 0);
}

#[test]
fn a_child_outlived_the_leader() {
    let end_the_leader = |url: &str| drop(toy::get(&format!("{url}exit/0")));
    assert_eq!(stop_with_a_worker("-", ENDLESS, end_the_leader), 0);
}

/// The test that the incident's project needed: the app gets healthy, serves, and ends on SIGTERM.
fn check_the_app(sandbox: &Sandbox, app: &std::path::Path, patience: Duration, grace: Duration) {
    let started = sandbox.barrier("worker");
    let launch = sandbox.launch([app]).env("TOY", TOY).env("TOY_LISTEN", "127.0.0.1:$PORT");
    let launch = launch.env("WORKER", started.path()).ready_path("/if/warm");
    let server = launch.ready_timeout(patience).stop_grace(grace).start();
    started.wait();
    let report = server.stop();
    report.assert_ok();
    assert_eq!(report.stopped().killed(), 0, "processes outlasted SIGTERM");
}

#[test]
fn the_test_of_the_app_still_fails_when_the_app_is_broken() {
    const SHORT: Duration = Duration::from_millis(200);
    let run = |from: &str, to: &str, patience, grace| {
        let sandbox = Sandbox::new();
        let app = sandbox.script("app", APP.replace("$ON_TERM", "-"));
        check_the_app(&sandbox, &sandbox.ablate(app, from, to), patience, grace);
    };
    run(": > warm", "echo > warm", ENDLESS, ENDLESS);
    assert_fails_with("server_not_ready", || run(": > warm", "", SHORT, SHORT));
    assert_fails_with("server_exited_before_ready", || run(r#"exec "$TOY""#, "", ENDLESS, SHORT));
    assert_fails_with("outlasted SIGTERM", || run(r#"trap "-""#, r#"trap """#, ENDLESS, SHORT));
}

const OWNER_TEST: &str = "unstopped_server::a_timeout_killed_the_tests_group";

/// This binary as a libtest process in one of the roles of [`play_role`].
fn role(mut command: Command, role: &str) -> Command {
    command.args(["--exact", OWNER_TEST, "--nocapture"]).env("ROLE", role);
    command
}

/// An owner starts a server, which double-forks a daemon, which takes a session of its own and
/// reports once the server listens. None of them ends by itself.
fn play_role() {
    let Ok(name) = env::var("ROLE") else { return };
    let me = env::current_exe().unwrap();
    let script = format!(r#"(ROLE=daemon "$ME" --exact {OWNER_TEST} &); exec "$TOY""#);
    let mut _server = None;
    match name.as_str() {
        "daemon" => {
            nix::unistd::setsid().unwrap();
            std::fs::write(env::var_os("DAEMON").unwrap(), format!("{}\n", std::process::id()))
                .unwrap();
        }
        "naive owner" => {
            let mut command = Command::new("sh");
            command.args(["-c", &script]).env("ME", me).env("TOY", TOY);
            let _ = command.env("TOY_LISTEN", "127.0.0.1:0").status();
        }
        _ => {
            let launch = Launch::new(["sh", "-c", &script]).env("ME", me).env("TOY", TOY);
            let server = launch.env("TOY_LISTEN", "127.0.0.1:$PORT").stop_grace(ENDLESS).start();
            let report = format!("{} {}\n", server.pid(), server.port());
            std::fs::write(env::var_os("SERVER").unwrap(), report).unwrap();
            _server = Some(server);
        }
    }
    loop {
        std::thread::park();
    }
}

/// Kills a test process that owns a server, with `how`, and waits until nothing of it is left.
fn kill_an_owner(how: fn(Pid)) {
    let sandbox = Sandbox::new();
    let (daemon, server) = (sandbox.barrier("daemon"), sandbox.barrier("server"));
    let mut command = role(sandbox.command(env::current_exe().unwrap()), "owner");
    let owner = sandbox.spawn(command.env("DAEMON", daemon.path()).env("SERVER", server.path()));
    let report = server.wait();
    let (leader, port) = report.split_once(' ').unwrap();
    let tree = [member(leader), member(&daemon.wait())];
    drop(TcpStream::connect(format!("127.0.0.1:{port}")).unwrap());

    how(Pid::from_raw(owner.pid().cast_signed()));
    assert_eq!(owner.wait().signal(), Some(Signal::KILL));
    // `owner` has not been dropped, so it is not our own clean-up that ends them.
    let gone = || !tree.iter().any(Member::is_alive) && owner.members().is_empty();
    wait_for("the server and its daemon gone", || gone().then_some(()));
}

#[test]
fn a_timeout_killed_the_tests_group() {
    play_role();
    let kill_group = |pid| killpg(pid, SIGKILL).unwrap();

    let sandbox = Sandbox::new();
    let started = sandbox.barrier("daemon");
    let mut command = role(sandbox.command(env::current_exe().unwrap()), "naive owner");
    let naive = sandbox.spawn(command.env("DAEMON", started.path()));
    let daemon = member(&started.wait());
    kill_group(Pid::from_raw(naive.pid().cast_signed()));
    wait_for("all but the daemon gone", || (naive.members().len() == 1).then_some(()));
    assert!(daemon.is_alive(), "the naive owner is meant to leave the session");

    kill_an_owner(kill_group);
}

#[test]
fn nothing_survives_a_hundred_killed_owners() {
    together(4, |_| (0..25).for_each(|_| kill_an_owner(|pid| kill(pid, SIGKILL).unwrap())));
}
