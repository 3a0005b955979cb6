//! What a process sees of signals, job control and exec is the same with the tracer as without.

use crate::support::probe;
use rstest::rstest;
use steadfast_tests::hunt::finish;
use steadfast_tests::hunter;

#[rstest]
#[case::signals("signals", "2 caught, child ended by Some(41)")]
#[case::job_control("job control", "stopped by Some(19), stays stopped: true, continued: true")]
#[case::vfork("vfork", "Some(7), NotFound")]
#[case::exec_from_a_thread("exec from a thread", "same pid")]
#[case::an_ignored_signal_leaves_epoll_its_timeout("ignored signal in epoll", "timed out")]
#[case::an_ignored_signal_leaves_a_read_its_timeout("ignored signal in a timed read", "WouldBlock")]
#[case::a_handled_signal_interrupts("handled signal in epoll", "Interrupted, 1 caught")]
#[case::a_stop_interrupts("stop in epoll", "Interrupted, 0 caught")]
fn tracing_changes_nothing(#[case] name: &str, #[case] seen: &str) {
    let hunter = hunter!();
    let probe = probe(&hunter);
    let expected = (Some(0), format!("{seen}\n"));
    assert_eq!(finish(hunter.sandbox.command(&probe).arg(name)), expected, "with no tracer");
    assert_eq!(finish(hunter.command("traced --").args([&probe, name])), expected);
}

#[test]
fn the_probes_do_run_under_a_tracer() {
    let (hunter, look) = (hunter!(), "grep TracerPid /proc/self/status; exit 3");
    let (code, printed) = finish(hunter.command("traced -- sh -c").arg(look));
    assert_eq!(code, Some(3));
    assert!(printed.starts_with("TracerPid") && !printed.ends_with("\t0\n"), "{printed}");
}
