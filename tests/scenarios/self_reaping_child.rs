//! The child that reaped itself.
//!
//! With SIGCHLD ignored the kernel reaps children, and a plain `wait` fails with ECHILD.

use std::path::Path;
use steadfast_fixtures::{Exit, Sandbox, Signal, SignalGuard, Spawn, assert_fails_with, is_echild};

const CHECK: &str = "echo ok > result\nexit 0\n";

/// Runs `leg` in a second run of this test, which starts with SIGCHLD ignored as under the deploy
/// gate. In this process that would reach the other tests.
fn under_the_trigger(leg: impl FnOnce(&Sandbox, &Path)) {
    let sandbox = Sandbox::new();
    if std::env::var_os("UNDER_THE_TRIGGER").is_some() {
        return leg(&sandbox, &sandbox.script("check", CHECK));
    }
    let mut again =
        sandbox.pass_env("STEADFAST_TIMEOUT_SCALE").command(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]).env("UNDER_THE_TRIGGER", "1");
    let run = sandbox.spawn(Spawn::new(again).ignore(Signal::CHLD));
    assert!(run.wait().success() && run.stdout().contains("1 passed"), "{}", run.output());
}

fn naive(sandbox: &Sandbox, check: &Path) {
    assert!(sandbox.command(check).status().unwrap().success());
}

fn sound(sandbox: &Sandbox, check: &Path) {
    let exit = sandbox.spawn(sandbox.command(check)).wait();
    assert!(exit.success(), "the check failed: {exit}");
}

#[test]
fn the_naive_test_fails_with_sigchld_ignored() {
    under_the_trigger(|sandbox, check| {
        assert_fails_with("code: 10", || naive(sandbox, check));
        let _default = SignalGuard::reset(Signal::CHLD);
        naive(sandbox, check);
    });
}

#[test]
fn the_sound_test_passes_with_sigchld_ignored() {
    under_the_trigger(sound);
}

#[test]
fn the_sound_test_has_the_true_status_once_the_check_fails() {
    under_the_trigger(|sandbox, check| {
        let failing = sandbox.ablate(check, "exit 0", "exit 3");
        assert_fails_with("the check failed: exit code 3", || sound(sandbox, &failing));
    });
}

#[test]
fn a_plain_child_reads_as_unknown_and_not_as_success() {
    under_the_trigger(|sandbox, check| {
        let waited = sandbox.command(check).status();
        assert!(waited.as_ref().is_err_and(is_echild));
        let exit = Exit::from_wait(waited).unwrap();
        assert!(exit.is_unknown() && !exit.success());
    });
}
