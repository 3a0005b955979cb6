//! The pidfile that came too early.
//!
//! A caller holds a flock and starts a detached runner. The runner writes its pidfile, closes what
//! it inherited and execs the program, which starts a helper. Nothing in the new session may keep
//! the caller's lock.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use steadfast_fixtures::{
    Barrier, Gate, LockFile, Process, Sandbox, Scope, Wait, assert_fails_with, wait_for,
};

const RUNNER: &str = r#"#!/usr/bin/env bash
echo $$ > job.pid
eval "$LAG"
for fd in /proc/$$/fd/*; do fd=${fd##*/}; ((fd > 2 && fd < 255)) && eval "exec $fd>&-"; done
exec ./program
"#;
const CLOSE: &str = r#"eval "exec $fd>&-""#;

const PROGRAM: &str = r#"
echo "running as $$" > "$STARTED"
sleep 600 &
read _ < "$RELEASE"
"#;

/// The trigger. The gate lets the naive leg stretch the lag over its count on the slowest machine.
const LAG: &str = r#"sleep 0.5; read _ < "$LAG_OVER""#;

struct Job {
    _caller: Process,
    lock: LockFile,
    started: Barrier,
    release: Gate,
    lag_over: Gate,
}

/// This test binary stands in for `setsid(1)`, which not every machine has.
fn sandbox_or_detach() -> Sandbox {
    if let Some(runner) = std::env::var_os("DETACH") {
        nix::unistd::setsid().unwrap();
        panic!("{}", Command::new(runner).exec());
    }
    let sandbox = Sandbox::new();
    sandbox.script("runner", RUNNER);
    sandbox.script("program", PROGRAM);
    sandbox
}

fn start(sandbox: &Sandbox, runner: &Path) -> Job {
    let lock = sandbox.lock_file("caller.lock");
    let started = sandbox.barrier("program started");
    let (release, lag_over) = (sandbox.gate("program may exit"), sandbox.gate("lag is over"));
    let mut caller = sandbox.command("sh");
    caller.args(["-c", r#""$0" --exact "$1" &"#]);
    caller.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap());
    caller.env("DETACH", runner).env("LAG", LAG).env("LAG_OVER", lag_over.path());
    caller.env("STARTED", started.path()).env("RELEASE", release.path());
    Job { _caller: lock.spawn_holding(caller), lock, started, release, lag_over }
}

fn naive(sandbox: &Sandbox, job: &Job) {
    let pid = wait_for("pidfile", || {
        std::fs::read_to_string(sandbox.path().join("job.pid")).ok()?.trim().parse().ok()
    });
    let count = job.lock.scan(&Scope::session(pid)).holders().len();
    assert!(count == 0, "expected 0, got {count}");
}

fn sound(sandbox: &Sandbox, job: &Job) {
    job.lag_over.open();
    job.started.wait();
    let session = sandbox.read("job.pid").trim().parse().unwrap();
    let helper = Wait::session_member(session, "sleep").wait();
    job.lock.assert_no_holders_in(&Scope::session(session));

    job.release.open();
    Wait::orphan(helper.pid()).wait();
    job.lock.assert_no_holders_in(&Scope::session(session));
}

#[test]
fn the_naive_test_fails_under_a_lag() {
    let sandbox = sandbox_or_detach();
    let job = start(&sandbox, "./runner".as_ref());
    assert_fails_with("expected 0, got", || naive(&sandbox, &job));
}

#[test]
fn the_sound_test_passes_under_the_lag() {
    let sandbox = sandbox_or_detach();
    sound(&sandbox, &start(&sandbox, "./runner".as_ref()));
}

#[test]
fn the_sound_test_names_the_program_once_the_close_is_removed() {
    let sandbox = sandbox_or_detach();
    let job = start(&sandbox, &sandbox.ablate("runner", CLOSE, ":"));
    let message = assert_fails_with("caller.lock is still held by 2", || sound(&sandbox, &job));
    assert!(message.contains("(program)  fd 9  flock write"), "{message}");
}

#[test]
fn a_report_that_never_comes_fails_under_the_barriers_name() {
    let sandbox = sandbox_or_detach();
    let job = start(&sandbox, "./runner".as_ref());
    let wait = Wait::arrival(&job.started).timeout(std::time::Duration::from_millis(20));
    assert_fails_with("waiting for barrier `program started`", || wait.wait());
}

#[test]
fn the_probe_reads_one_for_a_known_holder_and_zero_for_an_unheld_file() {
    let sandbox = Sandbox::new();
    let (held, unheld) = (sandbox.lock_file("held"), sandbox.lock_file("unheld"));
    let holder = held.spawn_holding(sandbox.command("sleep").arg("600"));
    let count = |lock: &LockFile| lock.scan(&Scope::session(holder.pid())).holders().len();
    assert_eq!((count(&held), count(&unheld)), (1, 0));
}
