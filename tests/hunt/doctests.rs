//! Doctests, built alone and merged.

use crate::blamed;
use steadfast_tests::hunt::{assert_has, finish, specimen};
use steadfast_tests::hunter;

#[test]
fn each_doctest_fares_as_under_cargo_and_is_replayed_after_it_has_moved() {
    let hunter = hunter!();
    let mut copy = hunter.sandbox.command("cp");
    assert_eq!(finish(copy.arg("-R").arg(specimen("doctests").join(".")).arg(".")).0, Some(0));
    let hunted = hunter.hunt(hunter.command("flake-hunt --only locale --report report.json"));
    let name =
        |package: &str, line: u32| format!("{package}/src/lib.rs - has_colours (line {line})");

    for (package, line, fails_at) in
        [("alone", 3, Some(5)), ("merged", 8, Some(10)), ("merged", 13, None)]
    {
        let finding = hunted.finding(&name(package, line));
        assert_eq!(blamed(finding), "colour-off");
        assert_eq!(finding["location"]["line"].as_u64(), fails_at);
    }
    for (package, line) in
        [("alone", 8), ("alone", 12), ("alone", 16), ("merged", 3), ("merged", 17)]
    {
        hunted.assert_verdict(&name(package, line), "steady");
    }
    hunted.assert_verdict(&name("alone", 20), "broken");
    assert_eq!(hunted.tests().len(), 9);
    assert_has(&hunted.report["not_tried"], "1 ignored test");

    let source = hunter.sandbox.read("merged/src/lib.rs");
    hunter.sandbox.write("merged/src/lib.rs", format!("// Five lines on.\n\n\n\n\n{source}"));
    let (code, printed) = hunter.paste(&hunted.finding(&name("merged", 8))["replay"]);
    assert_eq!(code, Some(1), "{printed}");
    assert_has(&printed.into(), "merged/src/lib.rs:15");
}
