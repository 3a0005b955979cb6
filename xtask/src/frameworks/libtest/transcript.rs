//! Reading what libtest, or a harness like it, printed.
//!
//! Tests and their children print into the same stream, and may be libtest themselves. So the
//! closing list of failures is believed first, and single lines only where a run has no close.

use super::labels::Labels;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Said {
    Ok,
    Failed,
    Ignored,
    /// On one thread a test's name is printed when it starts.
    Started,
}

#[derive(Debug, Default)]
pub(super) struct Transcript<'a> {
    /// The number in `running N tests`, if it got that far.
    pub announced: Option<usize>,
    /// The failures that it listed at its close, if it came to one.
    pub closed: Option<HashSet<&'a str>>,
    pub order: Vec<&'a str>,
    pub said: HashMap<&'a str, Said>,
    /// The captured output of each failed test.
    pub sections: HashMap<&'a str, &'a str>,
}

/// Reads `text` for what it says about `tests`.
pub(super) fn read<'a>(text: &'a str, tests: &[&'a str]) -> Transcript<'a> {
    let labels = Labels::new(tests);
    let mut found = Transcript::default();
    let mut listed: Option<HashSet<&str>> = None;
    let mut section: Option<(&str, usize)> = None;
    let mut pending: Option<&str> = None;
    let mut end = 0;
    for raw in text.split_inclusive('\n') {
        let (line, start) = (raw.trim_end(), end);
        end += raw.len();
        let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" ----"));
        let heading = heading.and_then(|rest| {
            let named = labels.in_failures(rest.strip_suffix(" stdout").unwrap_or(rest));
            let is_done = |test| {
                found.sections.contains_key(test) || section.is_some_and(|(open, _)| open == test)
            };
            found.failed_among(named, is_done)
        });
        if heading.is_some() || line == "failures:" {
            if let Some((name, from)) = section {
                found.sections.insert(name, &text[from..start]);
            }
            section = heading.map(|name| (name, end)).or(section);
            listed = heading.is_none().then(HashSet::new);
        } else if line.starts_with("test result: ") {
            found.closed = Some(listed.take().unwrap_or_default());
        } else if let Some(names) = &mut listed
            && let Some(label) = line.strip_prefix("    ")
        {
            names.extend(found.failed_among(labels.in_failures(label), |it| names.contains(it)));
        } else if let Some(count) = announced(line) {
            found.announced.get_or_insert(count);
        } else if let Some((name, result)) = test_line(raw, &labels).filter(|_| section.is_none()) {
            // A result comes last, after whatever the test before printed past the capture.
            if let Some(before) = pending.filter(|before| *before != name) {
                let last_words = [("ok", Said::Ok), ("FAILED", Said::Failed)];
                let said =
                    last_words.iter().find(|(word, _)| text[..start].trim_end().ends_with(word));
                found.said.extend(said.map(|&(_, said)| (before, said)));
            }
            let said = result_in(result);
            pending = (said == Said::Started).then_some(name);
            // What closed before this was a child's run.
            found.closed = None;
            if found.said.insert(name, said).is_none() {
                found.order.push(name);
            }
        } else if ["ok", "FAILED"].contains(&line)
            && let Some(name) = pending.take()
        {
            found.said.insert(name, result_in(line));
        } else if line.ends_with("FAILED")
            && let Some(name) = pending.filter(|_| text[end..].starts_with("\nfailures:"))
        {
            found.said.insert(name, Said::Failed);
        }
    }
    // One that started has ended if another started after it, whatever was printed in between.
    found.said.retain(|name, said| *said != Said::Started || Some(*name) == pending);
    found
}

impl<'a> Transcript<'a> {
    /// Which of some tests of one name is meant: failures are told in the order of their results.
    fn failed_among(
        &self,
        named: Vec<&'a str>,
        is_done: impl Fn(&'a str) -> bool,
    ) -> Option<&'a str> {
        if named.len() < 2 {
            return named.first().copied();
        }
        let has_failed = |test: &&str| self.said.get(test) == Some(&Said::Failed);
        let in_order = self.order.iter().copied().filter(|test| named.contains(test));
        let unclear = in_order.clone().filter(|test| self.said.get(test) != Some(&Said::Ok));
        in_order.filter(has_failed).chain(unclear).find(|test| !is_done(test))
    }
}

/// The count in `running 3 tests`.
fn announced(line: &str) -> Option<usize> {
    line.strip_prefix("running ")?.split_once(" test")?.0.parse().ok()
}

/// The test and what follows it. Another test's output with no line end may come before them.
fn test_line<'a, 'b>(line: &'b str, labels: &Labels<'a>) -> Option<(&'a str, &'b str)> {
    line.match_indices(" ... ").find_map(|(end, dots)| {
        let mut starts = line[..end].match_indices("test ");
        let test = starts.find_map(|(at, word)| labels.in_result(&line[at + word.len()..end]))?;
        Some((test, &line[end + dots.len()..]))
    })
}

fn result_in(text: &str) -> Said {
    match text.split([' ', ',', '\n', '\r']).next() {
        Some("ok") => Said::Ok,
        Some("FAILED") => Said::Failed,
        Some("ignored") => Said::Ignored,
        _ => Said::Started,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// What libtest prints for these tests, each with its output if it fails.
    fn printed(tests: &[(String, Option<String>)]) -> String {
        let mut text = format!("\nrunning {} tests\n", tests.len());
        for (name, output) in tests {
            text +=
                &format!("test {name} ... {}\n", if output.is_some() { "FAILED" } else { "ok" });
        }
        let failed = || tests.iter().filter_map(|(name, output)| Some((name, output.as_ref()?)));
        if failed().count() > 0 {
            text += "\nfailures:\n\n";
            text.extend(
                failed().map(|(name, output)| format!("---- {name} stdout ----\n{output}\n")),
            );
            text += "\nfailures:\n";
            text.extend(failed().map(|(name, _)| format!("    {name}\n")));
        }
        text + "\ntest result: as it was\n\n"
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_failures_are_read_whatever_the_tests_print(
            tests in prop::collection::btree_map(
                "[a-c]{1,2}(::[a-c])?",
                prop::option::of("(x.{0,9}\n|failures:\n|    a\n|test b \\.\\.\\. ok\n|test result: ok\n){0,4}x"),
                1..6,
            )
        ) {
            let text = printed(&tests.clone().into_iter().collect::<Vec<_>>());
            let found = read(&text, &tests.keys().map(String::as_str).collect::<Vec<_>>());
            prop_assert_eq!(&found.order, &tests.keys().collect::<Vec<_>>());
            for (name, output) in &tests {
                prop_assert_eq!(found.closed.as_ref().unwrap().contains(&**name), output.is_some());
                prop_assert_eq!(found.sections.get(&**name).map(|text| text.trim()), output.as_deref().map(str::trim));
            }
        }

        #[test]
        fn any_text_is_read(text in "(test |a| \\.\\.\\. |---- | ----|failures:|\n|\\PC){0,30}") {
            let found = read(&text, &["a"]);
            prop_assert!(found.order.len() <= 1);
        }
    }

    #[test]
    fn the_test_in_progress_is_known_when_a_run_on_one_thread_breaks_off() {
        let text = "running 3 tests\ntest a ... a child's line\nok\ntest b - should panic ... ";
        let found = read(text, &["a", "b"]);
        assert_eq!((found.said["a"], found.said["b"]), (Said::Ok, Said::Started));
        assert!(found.closed.is_none());
    }
}
