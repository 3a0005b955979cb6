//! Whatever a test does, it gets a verdict and the hunt goes on.

use rstest::rstest;
use steadfast_fixtures::Spawn;
use steadfast_tests::hunt::{Hunted, assert_has, ended};
use steadfast_tests::hunter;

#[rstest]
#[case("hangs --timeout 3s", "broken", "it hung: no end after")]
#[case("deadlocks --timeout 1h", "broken", "it hung: every thread is blocked")]
#[case("forks_500_children", "steady", "null")]
#[case("prints_a_gibibyte", "steady", "null")]
#[case("prints_invalid_utf8", "broken", "after the bytes")]
#[case("kills_its_parent", "broken", "it killed or stopped its parent")]
#[case("exits_early_with_success", "broken", "it exited with status 0 in mid-test")]
#[case("deletes_its_tmpdir", "steady", "null")]
fn a_hostile_test_gets_a_verdict(#[case] words: &str, #[case] verdict: &str, #[case] says: &str) {
    let hunter = hunter!();
    let all = format!("--test hostile --only network is_ordinary {words}");
    let hunt = Spawn::new(hunter.on_specimen("hunt", &all)).merge_output().start();
    let (code, printed) = ended(&hunt);
    let hunted = Hunted { code, printed, report: hunter.report() };

    let name = words.split(' ').next().unwrap();
    hunted.assert_verdict(name, verdict);
    assert_has(&hunted.test(name)["failures"][0]["message"], says);
    hunted.assert_sound("is_ordinary");
    assert!(hunter.sandbox.read("report.json").len() < 100_000);
    assert!(!hunted.printed.contains('\x1b'));
    assert_eq!(hunt.descendants(), []);
}
