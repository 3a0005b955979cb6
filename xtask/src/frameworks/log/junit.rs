//! The failures in a JUnit file: nextest's, or one that was made from libtest's output.

use super::{Binary, Entry, HUNG, LEAKED, Who, lines, panics};
use crate::frameworks::plain_failure;
use crate::model::Failure;
use anyhow::Result;
use roxmltree::{Document, Node};

/// The first two are for a test's last attempt. The others are for retries.
const FAILURES: [&str; 6] =
    ["failure", "error", "flakyFailure", "flakyError", "rerunFailure", "rerunError"];

pub(super) fn is_junit(text: &str) -> bool {
    ["<?xml", "<testsuite"].iter().any(|start| text.trim_start().starts_with(start))
}

/// The failures, and how many tests passed.
pub(super) fn read(text: &str) -> Result<(Vec<Entry>, usize)> {
    let document = Document::parse(text.trim_start())?;
    // A project can rename nextest's report, but it always has this attribute.
    let root = document.root_element();
    let is_nextest = root.has_attribute("uuid") || root.attribute("name") == Some("nextest-run");
    let (mut entries, mut passed) = (Vec::new(), 0);
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let attempts = case.children().filter(|it| FAILURES.contains(&it.tag_name().name()));
        let attempts: Vec<Node> = attempts.collect();
        let Some(name) = case.attribute("name").filter(|_| !attempts.is_empty()) else {
            passed += 1;
            continue;
        };
        let class = case.attribute("classname").filter(|class| !class.is_empty());
        // Other writers put the test's module there.
        let in_module = class.filter(|_| !is_nextest).map(|module| format!("{module}::{name}"));
        let names: Vec<String> = in_module.into_iter().chain([name.to_owned()]).collect();
        entries.extend(attempts.into_iter().map(|attempt| Entry {
            binaries: class.filter(|_| is_nextest).map(Binary::with_id).into_iter().collect(),
            who: Who::Named(names.clone()),
            failure: failure(case, attempt),
            neighbours: neighbours(case),
            is_isolated: is_nextest,
        }));
    }
    Ok((entries, passed))
}

fn failure(case: Node, attempt: Node) -> Option<Failure> {
    let is_retry = !FAILURES[..2].contains(&attempt.tag_name().name());
    let streams = if is_retry { attempt } else { case }.children();
    let streams = streams.filter(|it| ["system-out", "system-err"].contains(&it.tag_name().name()));
    let printed: Vec<&str> = streams.filter_map(|stream| stream.text()).collect();
    let (kind, message) =
        (attempt.attribute("type").unwrap_or_default(), attempt.attribute("message"));
    if kind.contains("timeout") {
        return Some(plain_failure(HUNG, &printed.join("\n")));
    }
    if kind.starts_with("test passed but leaked") {
        return Some(plain_failure(LEAKED, &printed.join("\n")));
    }
    let read = |text: &str, ending: Option<&str>| {
        panics::read(&lines::plain(text).iter().map(String::as_str).collect::<Vec<_>>(), ending)
    };
    let summary = [attempt.text(), message].into_iter().flatten();
    let signal = summary.clone().chain([kind]).find_map(panics::signal_in);
    let ending = signal.filter(|_| kind.contains("abort")).map(panics::killed_by);
    // The summary is for where the streams were not stored: it has only one of the panics.
    let mut texts = [printed.join("\n\n")].into_iter().chain(summary.map(String::from));
    texts.find_map(|text| read(&text, None)).or_else(|| read("", ending.as_deref()))
}

/// The other tests of the suite, first those that started nearest to it in time.
fn neighbours(case: Node) -> Vec<String> {
    // One run is in one time zone, so the offset can go.
    let start = |case: &Node| {
        let time = case.attribute("timestamp")?;
        humantime::parse_rfc3339_weak(time.get(.."2026-01-02T03:04:05.678".len())?).ok()
    };
    let own = start(&case);
    let distance = |other: &Node| {
        let (own, other) = (own?, start(other)?);
        own.max(other).duration_since(own.min(other)).ok()
    };
    let others = case.parent().into_iter().flat_map(|suite| suite.children());
    let mut others: Vec<Node> =
        others.filter(|it| it.has_tag_name("testcase") && *it != case).collect();
    others.sort_by_cached_key(distance);
    others.iter().filter_map(|other| other.attribute("name")).map(String::from).collect()
}
