use crate::sample::{HOSTILE, assert_has, expect, flaky, merge, race, report, test, unconfirmed};
use roxmltree::{Document, Node};
use serde_json::{Value, json};
use steadfast::Sandbox;

fn junit(tests: impl IntoIterator<Item = Value>) -> String {
    let sandbox = Sandbox::new();
    expect(1, merge(&sandbox, &[report(tests)]).args(["--junit", "new/junit.xml"]));
    sandbox.read("new/junit.xml")
}

fn all<'a>(xml: &'a Document, tag: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    xml.descendants().filter(move |node| node.has_tag_name(tag))
}

#[test]
fn only_what_needs_fixing_fails() {
    let text = junit([
        flaky("accepted", "01", json!({ "accepted": "known" })),
        test("broken", "broken"),
        flaky("flaky", "02", json!({})),
        test("incomplete", "incomplete"),
        flaky("noted", "03", json!({ "severity": "note" })),
        test("steady", "steady"),
    ]);
    let xml = Document::parse(&text).unwrap();
    let outcome = |case: Node| case.first_element_child().map(|it| it.tag_name().name().to_owned());
    let outcomes: Vec<_> =
        all(&xml, "testcase").map(|it| outcome(it).unwrap_or_default()).collect();
    assert_eq!(outcomes, ["skipped", "failure", "failure", "skipped", "system-out", ""]);
    assert_eq!(xml.root_element().attribute("failures"), Some("2"));
    assert_eq!(all(&xml, "testsuite").next().unwrap().attribute("name"), Some("app::it"));

    let failure = all(&xml, "failure").nth(1).unwrap();
    assert_eq!(failure.attribute("message"), Some("`SIGCHLD` is ignored"));
    for part in
        ["10 of 10", "tests/it.rs:7: no child processes", "--finding 02", "\nthread panicked"]
    {
        assert_has(failure.text().unwrap(), part);
    }
}

#[test]
fn an_unconfirmed_failure_is_no_pass_and_has_its_output() {
    let text = junit([test("broken", "broken"), unconfirmed("once")]);
    let xml = Document::parse(&text).unwrap();
    let skipped = all(&xml, "skipped").next().unwrap();
    assert_eq!(skipped.attribute("message"), Some("unconfirmed: wrong once"));
    assert_has(all(&xml, "system-out").next().unwrap().text().unwrap(), "that one time");
}

#[test]
fn hostile_text_stays_text() {
    let text = junit([race(HOSTILE, "01")]);
    let xml = Document::parse(&text).unwrap();
    assert_eq!(xml.descendants().filter(Node::is_element).count(), 4);
    let name = all(&xml, "testcase").next().unwrap().attribute("name").unwrap();
    assert!(name.starts_with(HOSTILE.lines().next().unwrap()) && name.ends_with("end"), "{name}");
}
