//! Test libraries and output that need more than libtest's plain form.

use super::{Results, assert_agrees, cargo, package, under_cargo};
use steadfast_tests::hunt::{Hunted, Hunter, specimen};
use steadfast_tests::hunter;

/// What cargo and a hunt of these families make of one target of the specimen's member.
fn both(hunter: &Hunter, target: &str, families: &str) -> (Hunted, Results) {
    let flags = format!("-p member --test {target}");
    let hunted =
        hunter.hunt(hunter.on_specimen("harnesses", &format!("{flags} --only {families}")));
    let mut cargo = cargo(hunter, ".", &format!("test {flags} --manifest-path"));
    (hunted, under_cargo(cargo.arg(specimen("harnesses").join("Cargo.toml"))))
}

#[test]
fn a_members_snapshots_are_found_under_conditions_that_break_cargo() {
    let (hunted, expected) = both(&hunter!(), "snapshots", "signals");
    assert_eq!(expected.values().collect::<Vec<_>>(), [&false, &true]);
    assert_agrees(&hunted, &expected);
}

#[test]
fn trials_with_kinds_fare_as_under_cargo_alone_and_in_company() {
    let (hunted, expected) = both(&hunter!(), "kinds", "company");
    assert_eq!(expected.len(), 7);
    assert_agrees(&hunted, &expected);
    assert_eq!(hunted.test("[file] parse")["failures"][0]["message"], "a bad file");
}

#[test]
fn an_unfinished_escape_sequence_hides_no_result() {
    let (hunted, expected) = both(&hunter!(), "titles", "company");
    assert_eq!(expected.values().collect::<Vec<_>>(), [&true, &false, &true]);
    assert_agrees(&hunted, &expected);
    assert_eq!(hunted.test("b_fails")["failures"][0]["message"], "after the title");
}

#[test]
fn names_that_do_not_fit_on_a_command_line_are_run_together() {
    let hunter = hunter!();
    // Five of these are more than the 256 KiB that a stack of 1 MiB leaves for arguments, whether
    // they are named or the other five are skipped.
    let long = "n".repeat(60_000);
    let pair =
        |at| format!("#[test] fn wanted_{at}{long}() {{}} #[test] fn other_{at}{long}() {{}}");
    package(&hunter, "w", "p", "[workspace]", &(0..5).map(pair).collect::<String>());
    let expected = under_cargo(&mut cargo(&hunter, "w", "test --lib wanted"));
    let hunt = "flake-hunt --only company --lib wanted --report ../report.json";
    let script = format!("cd w && ulimit -s 1024 && exec \"$0\" {hunt}");
    let hunted = hunter.hunt(hunter.sandbox.command("sh").args(["-c", &script, hunter.program]));
    assert_eq!(expected.len(), 5);
    assert_agrees(&hunted, &expected);
}
