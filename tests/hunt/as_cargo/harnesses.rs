//! Test libraries and output that need more than libtest's plain form.

use super::{Results, assert_agrees, cargo, under_cargo};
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
