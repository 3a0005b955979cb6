//! Nothing survives the runner.

use std::fs::File;
use std::time::{Duration, Instant};

use rstest::rstest;
use steadfast_fixtures::{LockFile, Member, Process, Signal, Spawn, Wait};
use steadfast_tests::tools::interrupt_at_setsid;

use crate::specimen::{Ran, Specimen, assert_has};

/// A runner whose test has a daemon that ignores SIGTERM, and a shell that notes it. Every process
/// of the run inherits the lock, so a free lock proves that all are gone.
fn stuck_runner(specimen: &Specimen) -> (Process, LockFile) {
    let (lock, ready) = (specimen.sandbox.lock_file("run.lock"), specimen.sandbox.barrier("ready"));
    // The grace is long enough for a shell's handler on a stalled machine.
    let mut command = specimen.command("with_a_tree STEADFAST_TIMEOUT_SCALE=3");
    command.env("READY", ready.path());
    let runner = lock.spawn_holding(command);
    ready.wait();
    (runner, lock)
}

/// Asks the kernel, since a scan for holders passes over our own supervising forks.
fn is_free(lock: &LockFile) -> bool {
    let file = File::open(lock.path()).unwrap();
    file.try_lock().is_ok() && file.unlock().is_ok()
}

fn until_free(lock: &LockFile) -> Wait<'_, ()> {
    Wait::until("the end of every process of the run", || is_free(lock).then_some(()))
}

fn assert_got_sigterm(specimen: &Specimen) {
    assert!(specimen.sandbox.path().join("terminated").exists());
}

#[rstest]
fn an_interrupted_runner_ends_its_tests_before_it_dies_of_the_signal(
    #[values(Signal::INT, Signal::TERM, Signal::HUP)] signal: Signal,
) {
    let specimen = Specimen::new("processes");
    let (runner, lock) = stuck_runner(&specimen);
    runner.signal_group(signal);
    let ran = Ran::of(runner);
    assert!(is_free(&lock));
    assert_got_sigterm(&specimen);
    assert_eq!(ran.exit.signal(), Some(signal));
    assert_has(ran.output_of("stuck::with_a_tree"), &["interrupted", "`sleep 1234`"]);
}

#[test]
fn an_interrupt_as_the_runner_starts_is_blamed_on_no_test() {
    let specimen = Specimen::new("processes");
    let (trigger, ready) =
        (specimen.sandbox.path().join("trigger"), specimen.sandbox.barrier("ready"));
    File::create(&trigger).unwrap();
    let mut command = specimen.command("with_a_tree");
    interrupt_at_setsid(&specimen.sandbox, &mut command, &trigger);
    let runner = Spawn::new(command.env("READY", ready.path())).merge_output().start();
    assert_eq!(runner.wait().signal(), Some(Signal::INT));
    let printed = runner.output();
    assert!(trigger.is_dir(), "the warden died:\n{printed}");
    assert!(!printed.contains("parent process was killed"), "{printed}");
}

#[rstest]
fn a_killed_runner_leaves_nothing(#[values(false, true)] whole_group: bool) {
    let specimen = Specimen::new("processes");
    let (runner, lock) = stuck_runner(&specimen);
    if whole_group {
        runner.signal_group(Signal::KILL)
    } else {
        runner.signal(Signal::KILL)
    }
    until_free(&lock).wait();
    assert_got_sigterm(&specimen);
}

/// The runner's forks from the top down: the warden, and the keeper.
fn forks(runner: &Process) -> [u32; 2] {
    let child = |parent| steadfast_sys::proc::children(parent)[0].pid;
    [child(runner.pid()), child(child(runner.pid()))]
}

#[rstest]
#[case::keeper([false, false, true])]
#[case::keeper_and_warden([false, true, true])]
#[case::keeper_and_runner([true, false, true])]
#[case::warden_and_runner([true, true, false])]
fn any_one_survivor_of_the_runners_three_processes_cleans_up(#[case] killed: [bool; 3]) {
    let specimen = Specimen::new("processes");
    let (runner, lock) = stuck_runner(&specimen);
    let [warden, keeper] = forks(&runner);
    let victims = [runner.pid(), warden, keeper].into_iter().zip(killed).filter(|it| it.1);
    let victims: Vec<_> =
        victims.map(|it| steadfast_sys::pidfd::Pidfd::open(it.0).unwrap()).collect();
    for victim in victims {
        let _ = victim.signal(Signal::KILL.number());
    }
    until_free(&lock).wait();
    assert!(!runner.wait().success());
}

#[test]
fn a_signal_that_the_runner_inherits_as_ignored_stays_so() {
    let specimen = Specimen::new("processes");
    let ready = specimen.sandbox.barrier("ready");
    let mut command = specimen.command("with_a_tree");
    let runner =
        specimen.sandbox.spawn(Spawn::new(command.env("READY", ready.path())).ignore(Signal::HUP));
    ready.wait();
    runner.signal(Signal::HUP);
    runner.signal(Signal::TERM);
    assert_eq!(Ran::of(runner).exit.signal(), Some(Signal::TERM));
}

#[test]
fn a_child_that_the_runner_did_not_start_is_left_alone() {
    let specimen = Specimen::new("processes");
    let mut shell = specimen.sandbox.command("sh");
    shell.args(["-c", "sleep 4321 & echo $! > other; exec \"$0\" with_its_parent"]);
    let ran = specimen.run_command(shell.arg(specimen.command("").get_program()));
    let left: Vec<_> = ran.process.descendants().iter().map(Member::pid).collect();
    assert_eq!(left, [specimen.sandbox.read("other").trim().parse::<u32>().unwrap()]);
}

/// `STEADFAST_KILLS=1000` is the full trial.
#[test]
fn kills_at_random_moments_leave_no_process() {
    let kills = std::env::var("STEADFAST_KILLS").map_or(20, |kills| kills.parse().unwrap());
    let specimen = Specimen::new("processes");
    let lock = specimen.sandbox.lock_file("run.lock");
    let start = || lock.spawn_holding(specimen.command("churns --test-threads 3"));
    let mut random = fastrand::Rng::with_seed(1);
    for kill in 0..kills {
        let runner = start();
        // Evenly spread over the orders of magnitude, from the exec to the first leak's end.
        let moment = Duration::from_micros(100).mul_f64(4000f64.powf(random.f64()));
        let began = Instant::now();
        runner.wait_timeout(moment);
        let signal =
            random.choice([Signal::KILL, Signal::KILL, Signal::TERM, Signal::INT]).unwrap();
        if random.bool() {
            runner.signal_group(signal)
        } else {
            runner.signal(signal)
        }
        let what = format!("no process after kill {kill}, {signal} at {:?}", began.elapsed());
        until_free(&lock).named(what).wait();
    }
}
