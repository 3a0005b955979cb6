//! However a hunt ends, it claims no more than it tried and leaves nothing behind.

use rstest::rstest;
use std::path::{Path, PathBuf};
use steadfast_fixtures::{Process, Signal, Spawn, Wait, wait_for};
use steadfast_tests::hunt::{Hunter, PATIENCE, ended};
use steadfast_tests::hunter;

/// Passes until a proxy is set. Then it starts a daemon that ignores SIGTERM, and waits.
const STUBBORN: &str = r#"
    [ "$http_proxy" ] || exit 0
    trap '' TERM
    (setsid sleep 600 &)
    echo "$TMPDIR" > "$ARRIVED"
    sleep 600
"#;

/// A hunt in the middle of a run, and its scratch folder.
fn in_mid_run(hunter: &Hunter) -> (Process, PathBuf) {
    let arrived = hunter.sandbox.barrier("the test has its daemon");
    let mut command = hunter.on_command("--only network", &["sh", "-c", STUBBORN]);
    command.env("ARRIVED", arrived.path()).env("STEADFAST_TIMEOUT_SCALE", "600");
    let hunt = Spawn::new(command).merge_output().start();
    let tmpdir = Wait::arrival(&arrived).watching(&hunt).timeout(PATIENCE).wait();
    (hunt, Path::new(&tmpdir).ancestors().nth(2).unwrap().to_owned())
}

#[rstest]
fn an_interrupt_still_writes_the_report(
    #[values(Signal::INT, Signal::TERM, Signal::HUP)] by: Signal,
) {
    let hunter = hunter!();
    let (hunt, scratch) = in_mid_run(&hunter);
    hunt.signal_group(by);
    let (code, printed) = ended(&hunt);

    assert!(code == Some(2) && printed.contains("1 incomplete"), "{code:?}: {printed}");
    let report = hunter.report();
    assert_eq!(report["ending"], "interrupted");
    assert_eq!(report["tests"][0]["verdict"], "incomplete");
    assert_eq!(hunt.descendants(), []);
    assert!(!scratch.exists());
}

#[test]
fn a_killed_hunt_leaves_no_process_and_the_next_one_clears_its_files() {
    let hunter = hunter!();
    let (hunt, scratch) = in_mid_run(&hunter);
    hunt.signal_group(Signal::KILL);
    hunt.wait();
    wait_for("the end of all that the hunt started", || {
        hunt.descendants().is_empty().then_some(())
    });

    hunter.hunt(hunter.on_command("--only network", &["true"]));
    // Another test's hunt may have got there first, and still be at it.
    wait_for("the end of the scratch folder", || (!scratch.exists()).then_some(()));
}

#[test]
fn a_hunt_leaves_the_files_of_a_running_one_alone() {
    let hunter = hunter!();
    let (hunt, scratch) = in_mid_run(&hunter);
    hunter.hunt(hunter.on_command("--only network", &["true"]));
    assert!(scratch.exists());
    hunt.stop();
}

#[test]
fn a_test_that_the_budget_did_not_cover_is_never_steady() {
    let hunter = hunter!();
    let script = r#"[ -z "$http_proxy" ] || sleep 600"#;
    let mut command = hunter.on_command("--only network --budget 500ms", &["sh", "-c", script]);
    let hunted = hunter.hunt(command.env("STEADFAST_TIMEOUT_SCALE", "600"));
    assert_eq!(hunted.tests()[0]["verdict"], "incomplete");
}

#[test]
fn a_terminal_gets_a_bar_and_a_log_gets_lines() {
    let hunter = hunter!();
    let hunt = || hunter.on_command("--only network", &["sleep", "0.05"]);
    let logged = hunter.hunt(hunt()).printed;
    assert!(logged.contains("] conditions: 1 test\n") && !logged.contains('\r'), "{logged}");

    let (_, shown) = ended(&Spawn::new(hunt().env("TERM", "xterm")).terminal().start());
    assert!(shown.contains("s left") && !shown.contains("] conditions: 1 test"), "{shown}");
}
