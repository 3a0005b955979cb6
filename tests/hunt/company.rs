//! Tests that depend on what else runs.

use steadfast_tests::hunt::assert_has;
use steadfast_tests::hunter;

#[test]
fn an_order_finding_names_the_polluter_or_the_test_that_is_needed() {
    let hunter = hunter!();
    let hunted = hunter.hunt(hunter.on_specimen("hunt", "--test company --only company --seed 1"));

    let victim = hunted.finding("a_quiet_default");
    assert_eq!(victim["kind"], "order");
    assert_eq!(victim["trigger"], "it runs after `e_turns_verbose_on`, in the same process");
    assert_eq!(hunter.paste(&victim["shell"]).0, Some(101));

    let dependant = hunted.finding("c_reads_the_table");
    assert_eq!(dependant["trigger"], "it runs without `b_loads_the_table`, which it needs");
    for finding in [victim, dependant] {
        assert_eq!(hunter.paste(&finding["replay"]).0, Some(1));
    }
    for test in ["b_loads_the_table", "d_innocent", "e_turns_verbose_on"] {
        hunted.assert_sound(test);
    }
}

#[test]
fn a_polluter_is_found_though_the_first_eleven_shuffles_all_put_it_after_its_victim() {
    let hunter = hunter!();
    let unlucky = "adds is_quiet reaps turns --only company --seed 245180";
    let hunted = hunter.hunt(hunter.on_specimen("team", unlucky));
    assert_has(&hunted.finding("is_quiet_by_default")["trigger"], "after `turns_verbose_on`");
}

#[test]
fn an_overlap_that_cargo_test_never_has_is_a_note_at_most() {
    let hunter = hunter!();
    hunter.sandbox.set_env("DATABASE", hunter.outside().join("database"));
    let hunted =
        hunter.hunt(hunter.on_specimen("hunt", "--test overlap -j4 --only company,signals"));
    for test in ["serial_one", "serial_two", "uses_a_fixed_name"] {
        hunted.assert_verdict(test, "steady");
    }
    let note = hunted.finding("uses_a_fixed_name");
    assert_eq!((&note["severity"], &note["kind"]), (&"note".into(), &"concurrency".into()));
    assert_has(&note["trigger"], "two copies");
    assert_eq!(hunted.code, Some(0));
}
