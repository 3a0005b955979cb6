//! However a hunt ends, it claims no more than it tried and leaves nothing behind.

use crate::machine::{Machine, checkout};
use rstest::rstest;
use std::path::{Path, PathBuf};
use steadfast_fixtures::{Process, Signal, Spawn, Wait, wait_for};
use steadfast_tests::hunt::{Hunter, PATIENCE, ended};
use steadfast_tests::hunter;
use steadfast_tests::tools::interrupt_at_setsid;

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

/// The first keeper finds out which protections work. The test brings the interrupt on a later one.
#[rstest]
fn an_interrupt_does_not_kill_a_keeper_that_is_starting(#[values(true, false)] is_first: bool) {
    let hunter = hunter!();
    let hunt = |script| hunter.on_command("--only network -j2", &["sh", "-c", script]);
    let protection = hunter.hunt(hunt("true")).report["protection"].clone();
    assert!(!protection.is_null());

    let trigger = hunter.outside().join("trigger");
    if is_first {
        std::fs::write(&trigger, "").unwrap();
    }
    let mut command = hunt(r#"touch "$INTERRUPT_IF"; [ -z "$http_proxy" ] || sleep 600"#);
    interrupt_at_setsid(&hunter.sandbox, &mut command, &trigger);
    let hunted = hunter.hunt(command.env("STEADFAST_TIMEOUT_SCALE", "600"));
    assert_eq!(hunted.report["ending"], "interrupted");
    assert_eq!(hunted.report["protection"], protection);
    hunted.assert_verdict("", "incomplete");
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

/// A hunt with no protection, whose test has moved a file to its TMPDIR and waits for `$OUTSIDE/go`
/// to put it back. It has had one interrupt.
fn interrupted_with_no_protection(hunter: &Hunter) -> (Process, PathBuf) {
    let script = r#"mv untracked "$TMPDIR"; echo "$TMPDIR" > "$ARRIVED"
        until [ -e "$OUTSIDE/go" ]; do sleep 0.01; done; mv "$TMPDIR/untracked" ."#;
    let arrived = hunter.sandbox.barrier("the test has moved the file");
    let mut command = Machine::NoProtection.on_script(hunter, &checkout(hunter), "-j1", script);
    command.env("ARRIVED", arrived.path()).env("STEADFAST_TIMEOUT_SCALE", "600");
    let hunt = Spawn::new(command).merge_output().start();
    let tmpdir = Wait::arrival(&arrived).watching(&hunt).timeout(PATIENCE).wait();
    hunt.signal_group(Signal::INT);
    wait_for("the hunt's word that it waits", || {
        hunt.output().contains("waiting for").then_some(())
    });
    (hunt, tmpdir.into())
}

#[test]
fn an_interrupt_lets_a_test_with_no_protection_finish() {
    let hunter = hunter!();
    let (hunt, tmpdir) = interrupted_with_no_protection(&hunter);
    std::fs::write(hunter.outside().join("go"), "").unwrap();
    assert_eq!(ended(&hunt).0, Some(2));
    assert_eq!(hunter.sandbox.read("checkout/untracked"), "3");
    assert!(!tmpdir.exists());
}

#[rstest]
fn what_an_ended_test_with_no_protection_left_in_its_tmpdir_is_kept(
    #[values(Signal::INT, Signal::KILL)] by: Signal,
) {
    let hunter = hunter!();
    let (hunt, tmpdir) = interrupted_with_no_protection(&hunter);
    let scratch = tmpdir.ancestors().nth(2).unwrap();
    hunt.signal_group(by);
    let (_, printed) = ended(&hunt);
    assert!(
        by == Signal::KILL || printed.contains(&format!("kept {}", scratch.display())),
        "{printed}"
    );

    hunter.hunt(hunter.on_command("--only network", &["true"]));
    assert_eq!(std::fs::read_to_string(tmpdir.join("untracked")).unwrap(), "3");
    // Another test's hunt may be clearing the rest.
    let _ = std::fs::remove_dir_all(scratch);
}

#[rstest]
fn a_wrapper_that_hangs_is_left_out_within_the_budget(
    #[values(Machine::Open, Machine::NoProtection)] machine: Machine,
) {
    let hunter = hunter!();
    let repo = checkout(&hunter);
    let settings = "[[condition]]\nname = 'stuck'\nwrapper = ['sh', '-c', 'sleep 900']\n";
    repo.write(".config/steadfast.toml", settings);
    let words = "--only custom,network --budget 2s --partial";
    let hunted = hunter.hunt(machine.on_script(&hunter, &repo, words, "true"));
    assert!(hunted.printed.contains("did not run `true` within 0."), "{}", hunted.printed);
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
