//! Races with no system call in their window are found at their line, and sound twins are left alone.

use crate::support::race;
use rstest::rstest;
use serde_json::Value;
use std::fs;
use steadfast_tests::hunt::{Hunted, Hunter, assert_has, finish, specimen};
use steadfast_tests::hunter;

fn hunt(family: &str, only: &str) -> Hunted {
    let hunter = hunter!();
    hunter.hunt(hunter.on_specimen("races", &format!("--only {only} --test threads ::{family}::")))
}

/// The text of the line at which the finding's thread is paused.
fn paused_at(race: &Value) -> &str {
    let source = &race["race"]["source"];
    let mut lines = source["excerpt"].as_array().unwrap().iter();
    lines.find(|line| line[0] == source["line"]).unwrap()[1].as_str().unwrap().trim()
}

#[rstest]
#[case::publish("publish", "in `announce`", "rows.store(3, SeqCst);", "AtomicU32::load")]
#[case::update(
    "update",
    "drops its MutexGuard",
    "*total.lock().unwrap() = seen + 1;",
    "Mutex::lock"
)]
#[case::wake_up("wake_up", "Condvar::wait_timeout", "changed.wait_timeout(", "Condvar::notify_all")]
fn a_window_between_two_accesses_is_named(
    #[case] family: &str,
    #[case] words: &str,
    #[case] line: &str,
    #[case] meanwhile: &str,
) {
    let hunted = hunt(family, "memory");
    let race = race(&hunted);
    assert_has(&race["trigger"], words);
    assert!(paused_at(race).contains(line), "{}", hunted.printed);
    assert_has(&race["race"]["meanwhile"], meanwhile);
    assert_eq!(race["race"]["nature"], "ordering_window", "{}", hunted.printed);
    assert_eq!(race["severity"], "error");
    hunted.assert_sound("sound");
}

#[test]
fn a_sleep_for_a_task_names_the_async_function_though_the_threads_start_fails_too() {
    let hunted = hunt("task", "timing,memory");
    let race = race(&hunted);
    assert_has(&race["trigger"], "polls the async code in `refresh_cache`");
    assert_has(&race["fix"], "Await its JoinHandle");
    assert_eq!(race["race"]["nature"], "time_budget");
    hunted.assert_sound("sound");
}

#[test]
fn a_failure_by_chance_gets_its_window_and_keeps_its_rate() {
    let hunted = hunt("often", "reruns,memory");
    let finding = hunted.finding("racy");
    assert_eq!(paused_at(finding), "rows.store(3, SeqCst);", "{}", hunted.printed);
    assert_eq!(finding["with_trigger"]["failed"], finding["with_trigger"]["runs"]);
    assert!(finding["rate"]["estimate"].as_f64().unwrap() > 0.0);
}

#[rstest]
#[case::statics("statics", "the static `LOG`")]
#[case::variable("variable", "the variable `PLANTED_MODE`")]
fn a_race_between_tests_names_both_and_what_they_share(#[case] family: &str, #[case] shared: &str) {
    let hunted = hunt(family, "memory");
    let race = race(&hunted);
    assert_has(&race["trigger"], shared);
    assert_eq!(race["race"]["other_test"], format!("siblings::{family}::neighbour"));
    hunted.assert_sound("neighbour");
}

#[rstest]
fn a_sound_test_is_paused_and_passes(#[values("turns", "awkward")] family: &str) {
    let hunted = hunt(family, "memory");
    hunted.assert_sound("sound");
    assert!(hunted.test("sound")["runs"].as_u64().unwrap() > 4, "{}", hunted.printed);
}

const SOURCE: &str = "copy/tests/threads/alone.rs";

/// Hunts `publish::racy` in a copy of the specimen that is built with this profile.
fn hunt_copy(hunter: &Hunter, profile: &str) -> Hunted {
    let sandbox = &hunter.sandbox;
    sandbox.set_env("CARGO_TARGET_DIR", sandbox.path().join("target"));
    let package = "[package]\nname = 'copy'\nversion = '0.0.0'\nedition = '2024'\n[workspace]";
    sandbox.write("copy/Cargo.toml", format!("{package}\n[profile.dev]\n{profile}\n"));
    for entry in fs::read_dir(specimen("races").join("tests/threads")).unwrap().flatten() {
        let name = format!("copy/tests/threads/{}", entry.file_name().display());
        sandbox.write(name, fs::read(entry.path()).unwrap());
    }
    let flags = "--only memory --report report.json --manifest-path copy/Cargo.toml --partial";
    hunter.hunt(hunter.command(&format!("flake-hunt {flags} publish::racy")))
}

#[test]
fn a_replay_survives_other_edits_and_passes_once_the_race_is_fixed() {
    let hunter = hunter!();
    let hunted = hunt_copy(&hunter, "debug = 'line-tables-only'");
    let replay =
        format!("replay report.json --finding {} --runs 3", race(&hunted)["id"].as_str().unwrap());
    let replay_with = |from: &str, to: &str| {
        let source = hunter.sandbox.read(SOURCE);
        assert!(source.contains(from));
        hunter.sandbox.write(SOURCE, source.replacen(from, to, 1));
        finish(&mut hunter.command(&replay))
    };

    let (code, printed) = replay_with("done.store(true", "\n\nrows.load(SeqCst);\ndone.store(true");
    assert!(code == Some(1) && printed.contains("3 of 3"), "{printed}");

    let (code, printed) = replay_with("check(announce)", "check(conclude)");
    assert!(code == Some(0) && printed.contains("not reached"), "{printed}");
}

#[rstest]
#[case::optimised("opt-level = 1\ndebug = 'line-tables-only'", "opt-level = 0")]
#[case::no_lines("debug = false", "debug = \"line-tables-only\"")]
fn a_build_that_hides_the_points_is_named_with_the_setting(
    #[case] profile: &str,
    #[case] fix: &str,
) {
    let hunted = hunt_copy(&hunter!(), profile);
    let not_tried = &hunted.test("racy")["not_tried"][0];
    assert_has(&not_tried["what"], "pauses in memory");
    assert_has(&not_tried["reason"], fix);
    assert!(hunted.printed.contains(fix), "{}", hunted.printed);
}
