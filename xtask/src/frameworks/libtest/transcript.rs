//! Reading what libtest, or a harness like it, printed.
//!
//! Tests and their children print into the same stream, and may be libtest themselves. So the
//! closing list of failures is believed first, and single lines only where a run has no close.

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
    /// Whether it got as far as `running N tests`.
    pub began: bool,
    /// The failures that it listed at its close, if it came to one.
    pub closed: Option<HashSet<&'a str>>,
    pub order: Vec<&'a str>,
    pub said: HashMap<&'a str, Said>,
    /// The captured output of each failed test.
    pub sections: HashMap<&'a str, &'a str>,
}

/// Reads `text` for what it says about the tests that `is_test` knows.
pub(super) fn read<'a>(text: &'a str, is_test: impl Fn(&str) -> bool) -> Transcript<'a> {
    // libtest-mimic puts a trial's kind before its name.
    let name_in = |label: &'a str| {
        let label = label.trim();
        let label = label.strip_suffix(" - should panic").unwrap_or(label);
        let bare = label.strip_prefix('[').and_then(|rest| Some(rest.split_once("] ")?.1));
        [Some(label), bare].into_iter().flatten().find(|name| is_test(name))
    };
    let mut found = Transcript::default();
    let mut listed: Option<HashSet<&str>> = None;
    let mut section: Option<(&str, usize)> = None;
    let mut pending: Option<&str> = None;
    let mut end = 0;
    for raw in text.split_inclusive('\n') {
        let (line, start) = (raw.trim_end(), end);
        end += raw.len();
        let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" ----"));
        let heading =
            heading.and_then(|rest| name_in(rest.strip_suffix(" stdout").unwrap_or(rest)));
        if heading.is_some() || line == "failures:" {
            if let Some((name, from)) = section {
                found.sections.insert(name, &text[from..start]);
            }
            section = heading.map(|name| (name, end)).or(section);
            listed = heading.is_none().then(HashSet::new);
        } else if line.starts_with("test result: ") {
            found.closed = Some(listed.take().unwrap_or_default());
        } else if let Some(names) = &mut listed
            && let Some(name) = line.strip_prefix("    ").and_then(name_in)
        {
            names.insert(name);
        } else if line.starts_with("running ") && line.contains(" test") {
            found.began = true;
        } else if let Some((label, result)) = test_line(raw)
            && let Some(name) = name_in(label).filter(|_| section.is_none())
        {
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
        }
    }
    // One that started has ended if another started after it, whatever was printed in between.
    found.said.retain(|name, said| *said != Said::Started || Some(*name) == pending);
    found
}

fn test_line(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("test ")?.split_once(" ... ")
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
            let found = read(&text, |name| tests.contains_key(name));
            prop_assert_eq!(&found.order, &tests.keys().collect::<Vec<_>>());
            for (name, output) in &tests {
                prop_assert_eq!(found.closed.as_ref().unwrap().contains(&**name), output.is_some());
                prop_assert_eq!(found.sections.get(&**name).map(|text| text.trim()), output.as_deref().map(str::trim));
            }
        }

        #[test]
        fn any_text_is_read(text in "(test |a| \\.\\.\\. |---- | ----|failures:|\n|\\PC){0,30}") {
            let found = read(&text, |name| name == "a");
            prop_assert!(found.order.len() <= 1);
        }
    }

    #[test]
    fn the_test_in_progress_is_known_when_a_run_on_one_thread_breaks_off() {
        let text = "running 3 tests\ntest a ... a child's line\nok\ntest b - should panic ... ";
        let found = read(text, |_| true);
        assert_eq!((found.said["a"], found.said["b"]), (Said::Ok, Said::Started));
        assert!(found.closed.is_none());
    }
}
