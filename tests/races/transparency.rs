//! What a process sees of signals, job control and exec is the same with the tracer as without.

use crate::support::probe;
use rstest::rstest;
use steadfast_tests::hunt::{Hunter, finish};
use steadfast_tests::hunter;

#[rstest]
#[case::signals("signals", "2 caught, child ended by Some(41)")]
#[case::job_control("job control", "stopped by Some(19), stays stopped: true, continued: true")]
#[case::vfork("vfork", "Some(7), NotFound")]
#[case::exec_from_a_thread("exec from a thread", "same pid")]
#[case::a_handled_signal_interrupts("handled signal in epoll", "Interrupted, 1 caught")]
#[case::a_stop_interrupts("stop in epoll", "Interrupted, 0 caught")]
fn tracing_changes_nothing(#[case] name: &str, #[case] seen: &str) {
    let hunter = hunter!();
    let probe = probe(&hunter);
    assert_sees(&hunter, &[&probe, name], seen);
}

/// With no tracer, in a recorded run, and in one that is only followed.
#[track_caller]
fn assert_sees(hunter: &Hunter, words: &[&str], seen: &str) {
    let expected = (Some(0), format!("{seen}\n"));
    let untraced = finish(hunter.sandbox.command(words[0]).args(&words[1..]));
    assert_eq!(untraced, expected, "{words:?} with no tracer");
    for traced in ["traced --", "traced --plan {} --"] {
        assert_eq!(finish(hunter.command(traced).args(words)), expected, "{traced} {words:?}");
    }
}

#[test]
fn a_blocking_transfer_ends_early_only_where_it_does_untraced() {
    let hunter = hunter!();
    let probe = probe(&hunter);
    for call in ["write", "writev", "send", "sendmsg", "sendfile", "recv", "recvmsg"] {
        assert_sees(&hunter, &[&probe, "transfer", call, "a child's end"], "whole, intact");
    }
    for (call, event) in [
        ("write", "a handled signal"),
        ("writev", "a child's end, then a handled signal"),
        ("write", "a child's end, then the reader's"),
    ] {
        assert_sees(&hunter, &[&probe, "transfer", call, event], "short, intact");
    }
}

#[test]
fn ignored_signals_neither_end_a_timed_wait_nor_put_its_end_off() {
    let hunter = hunter!();
    let probe = probe(&hunter);
    for call in ["epoll_wait", "epoll_pwait2", "sigtimedwait", "poll", "read", "write"] {
        assert_sees(&hunter, &[&probe, "timed wait", call], "timed out, not early");
    }
}

#[test]
fn the_probes_do_run_under_a_tracer() {
    let (hunter, look) = (hunter!(), "grep TracerPid /proc/self/status; exit 3");
    let (code, printed) = finish(hunter.command("traced -- sh -c").arg(look));
    assert_eq!(code, Some(3));
    assert!(printed.starts_with("TracerPid") && !printed.ends_with("\t0\n"), "{printed}");
}
