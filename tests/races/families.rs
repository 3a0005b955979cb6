//! Each family of races is found, named and explained, and its sound twin is left alone.

use crate::support::{hunt_family, race};
use rstest::rstest;
use steadfast_tests::hunt::{Hunted, assert_has, specimen};

fn hunt(family: &str, flags: &str) -> Hunted {
    let hunted = hunt_family(family, flags);
    hunted.assert_sound("sound");
    hunted
}

#[rstest]
#[case::trap("trap", "before it traps SIGUSR1", "ordering_window")]
#[case::sleep("sleep", "thread 1 of `early::sleep::racy`", "time_budget")]
#[case::gone("gone", "before it writes to a socket", "ordering_window")]
#[case::split("split", "writes to a pipe", "ordering_window")]
#[case::socket("socket", "after it binds control.sock", "ordering_window")]
#[case::port("port", "another process takes the port", "ordering_window")]
#[case::second("second", "before it reads the wall clock", "ordering_window")]
fn a_race_in_one_test_is_an_error(#[case] family: &str, #[case] words: &str, #[case] nature: &str) {
    let hunted = hunt(family, "");
    let race = race(&hunted);
    assert_has(&race["trigger"], words);
    assert_eq!((hunted.code, &race["severity"]), (Some(1), &"error".into()));
    assert_eq!(race["race"]["nature"], nature, "{}", hunted.printed);
}

#[rstest]
#[case::lock("lock", "holds the lock on index.lock")]
#[case::busy("busy", "has hook open for writing")]
#[case::variable("variable", "changes the variable PLANTED_THEME")]
#[case::path("path", "report-*.txt")]
#[case::directory("directory", "changes the working directory")]
#[case::descriptor("descriptor", "has closed and uses again (fsync)")]
#[case::twice("twice", "has closed and uses again (close)")]
fn a_race_between_tests_names_the_other(#[case] family: &str, #[case] words: &str) {
    let hunted = hunt(family, "");
    let (race, neighbour) = (race(&hunted), format!("company::{family}::neighbour"));
    assert_has(&race["trigger"], words);
    assert_has(&race["trigger"], &neighbour);
    assert_eq!(race["race"]["other_test"], neighbour);
    let advises_a_directory = race["fix"].as_str().unwrap().contains("a directory of its own");
    assert_eq!(advises_a_directory, family == "path", "{}", race["fix"]);
    hunted.assert_sound("neighbour");
}

#[test]
fn a_race_is_found_when_the_other_test_is_in_another_shard() {
    // A test's shard follows from its name and never changes. The neighbour's is the third.
    let hunted = hunt_family("directory", "--skip sound --shard 1/4");
    assert_eq!(race(&hunted)["race"]["other_test"], "company::directory::neighbour");
    assert_eq!(hunted.tests().len(), 1);
}

#[test]
fn tests_that_take_turns_have_no_race() {
    assert_eq!(hunt("serial", "").code, Some(0));
}

#[test]
fn a_long_wait_for_another_tests_lock_is_no_window() {
    let hunted = hunt_family("once", "--tolerance 20ms");
    let races = hunted.findings("timed").iter().filter(|finding| finding["kind"] == "timing");
    let severities: Vec<_> = races.map(|race| &race["severity"]).collect();
    assert_eq!(severities, ["note"], "{}", hunted.printed);
}

#[test]
fn a_window_in_a_script_is_shown_with_its_line_and_both_sides() {
    let hunted = hunt("marker", "");
    let race = race(&hunted);
    assert_has(&race["trigger"], "pause `bash export.sh` for ");
    assert_has(&race["trigger"], "after it creates finished");
    assert!(race["first_failed_run"].as_u64().unwrap() <= 5, "{race}");
    let evidence = &race["race"];
    assert_eq!(evidence["nature"], "ordering_window");
    assert_eq!(evidence["source"]["line"], 2);
    assert_has(&evidence["lanes"][1], "looks at finished");
    for drawn in ["2 | : > finished", "^^^^^^^^^^^^ paused here", "== paused ", "<- wrong"] {
        assert!(hunted.printed.contains(drawn), "{}", hunted.printed);
    }
}

#[test]
fn a_long_deadline_is_a_note_at_the_line_that_spawns_the_thread() {
    let hunted = hunt("deadline", "");
    let race = race(&hunted);
    assert_eq!((hunted.code, &race["severity"]), (Some(0), &"note".into()), "{}", hunted.printed);
    let evidence = &race["race"];
    assert_eq!(evidence["nature"], "time_budget");
    assert!(evidence["smallest_pause_ms"].as_u64().unwrap() > 250);
    assert_has(&evidence["reasons"], "gives up after");
    assert_eq!(evidence["source"]["file"], "tests/planted/early.rs");
    let source = std::fs::read_to_string(specimen("races").join("tests/planted/early.rs")).unwrap();
    let line = source.lines().nth(evidence["source"]["line"].as_u64().unwrap() as usize - 1);
    assert!(line.unwrap().contains("thread::spawn(move || sender.send(42))"), "{line:?}");
}

#[test]
fn an_expiry_within_the_tolerance_is_an_error() {
    let hunted = hunt("expiry", "--tolerance 1s");
    let race = race(&hunted);
    assert_has(&race["trigger"], "before it reads the monotonic clock");
    assert_eq!(race["race"]["nature"], "time_budget");
    assert_eq!(race["severity"], "error");
}

#[test]
fn a_long_sleep_after_a_sign_of_life_is_a_note_though_the_start_is_safe() {
    let hunted = hunt("settle", "");
    let race = race(&hunted);
    assert_eq!(race["severity"], "note", "{}", hunted.printed);
    assert_has(&race["race"]["reasons"], "A sleep ended during the pause");
}

#[test]
fn a_second_since_a_file_was_made_is_a_time_budget_and_no_boundary() {
    let hunted = hunt_family("fresh", "");
    let race = race(&hunted);
    assert_eq!(race["race"]["nature"], "time_budget", "{}", hunted.printed);
    assert_eq!(race["severity"], "note");
}
