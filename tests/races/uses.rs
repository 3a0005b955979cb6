//! A recording tells what the test used. To miss a use would hide a finding.

use crate::support::{built, probe, traced};
use serde_json::{Value, json};
use steadfast_tests::hunt::Hunter;
use steadfast_tests::hunter;

const ANYTHING: &str =
    "clocks cpus creates_files descriptors files processes random signals sockets stdin threads $*";
const ALL_THAT_IS_INHERITED: &str =
    "clocks cpus creates_files descriptors files random signals stdin $*";

/// The uses in a recorded run, as words. `$*` is any variable.
fn uses(hunter: &Hunter, clocks: bool, words: &[&str]) -> Vec<String> {
    let (code, printed, trace) = traced(hunter, &json!({"record": true, "clocks": clocks}), words);
    assert_eq!(code, Some(0), "{printed}");
    let uses = trace["recording"]["uses"].as_object().unwrap();
    let mut words: Vec<_> = uses.keys().filter(|key| uses[*key] == true).cloned().collect();
    words.sort();
    match &uses["variables"] {
        Value::Array(names) => {
            // The specimen's constructor reads this one in every test.
            let names = names.iter().filter(|name| *name != "CONSTRUCT");
            words.extend(names.map(|name| format!("${}", name.as_str().unwrap())));
        }
        _ => words.push("$*".into()),
    }
    words
}

/// Without hardware breakpoints less is ruled out, and all that is `expected` must still be there.
#[track_caller]
fn assert_uses(seen: &[String], expected: &str, exact: bool, what: &str) {
    if exact {
        return assert_eq!(seen.join(" "), expected, "{what}");
    }
    for word in expected.split_whitespace() {
        let word = if word.starts_with('$') { "$*" } else { word };
        assert!(seen.iter().any(|seen| seen == word), "{what}: no {word} in {seen:?}");
    }
}

#[test]
fn a_test_uses_what_it_uses_and_libtest_is_left_out() {
    let hunter = hunter!();
    let program = built(&hunter, "uses");
    let of = |test| uses(&hunter, true, &[&program, "--exact", test]);
    let exact = cfg!(all(target_arch = "x86_64", target_env = "gnu"));
    for (test, expected) in [
        ("computes", ""),
        ("prints", ""),
        ("starts_a_process", ANYTHING),
        ("starts_a_thread", "threads"),
        ("opens_a_socket", "descriptors sockets"),
        ("asks_for_the_mask", "signals"),
        ("asks_what_a_signal_does", "signals"),
        ("reads_stdin", "descriptors stdin"),
        ("asks_about_stdin", "descriptors stdin"),
        ("probes_a_descriptor", "descriptors"),
        ("looks_for_a_file", "files"),
        ("reads_a_file", "descriptors files"),
        ("makes_a_directory", "creates_files files"),
        ("writes_a_file", "creates_files descriptors files"),
        ("sets_the_umask", "creates_files"),
        ("reads_the_wall_clock", "clocks"),
        ("reads_the_steady_clock", "clocks"),
        ("makes_a_map", "random"),
        ("sleeps", "clocks"),
        ("counts_processors", "cpus descriptors files"),
        ("reads_variables", "$NOT_SET $TERM"),
        ("reads_a_variable_on_a_thread", "threads $COLUMNS"),
        ("reads_the_zone", "descriptors files $TZ"),
        ("reads_all_variables", "$*"),
        ("reads_variables_from_proc", ALL_THAT_IS_INHERITED),
        ("opens_stdin_by_name", ALL_THAT_IS_INHERITED),
        ("makes_an_unusual_call", ANYTHING),
    ] {
        let mut seen = of(test);
        // Whether glibc looks for a zone's file by name depends on the machine's own zone.
        seen.retain(|word| word != "$TZDIR");
        assert_uses(&seen, expected, exact, test);
    }

    let unseen_clocks = uses(&hunter, false, &[&program, "--exact", "prints"]);
    assert_uses(&unseen_clocks, "clocks", exact, "with the vDSO");
    hunter.sandbox.set_env("CONSTRUCT", "1");
    assert_uses(&of("prints"), "clocks cpus descriptors files $TERM", exact, "a constructor");
}

#[test]
fn without_libtest_the_main_thread_counts() {
    let hunter = hunter!();
    let seen = uses(&hunter, true, &[&probe(&hunter), "wait briefly"]);
    assert!(seen.starts_with(&["clocks".into(), "descriptors".into()]), "{seen:?}");
    let shell = uses(&hunter, true, &["sh", "-c", ": $TZ"]);
    assert_eq!(shell.last().unwrap(), "$*", "a shell copies the whole environment");
}
