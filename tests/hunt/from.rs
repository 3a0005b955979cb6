//! From a CI log to the cause of its failure.

use crate::blamed;
use steadfast_tests::hunt::{Hunted, Hunter, assert_has, finish, specimen};
use steadfast_tests::hunter;

const TEST: &str = "a_file_has_the_usual_mode";

/// What `cargo test` prints for the specimen under a umask of 002, as GitHub keeps it.
fn red_log(hunter: &Hunter) -> String {
    // This tells cargo where the specimen is built.
    hunter.on_specimen("hunt", "");
    let mut cargo = hunter.sandbox.command("sh");
    cargo.args(["-c", "umask 002; cargo test --test logged --color always"]);
    let (code, printed) = finish(cargo.current_dir(specimen("hunt")));
    assert_eq!(code, Some(101), "{printed}");
    printed.lines().map(|line| format!("2027-01-02T03:04:05.6789012Z {line}\r\n")).collect()
}

fn hunt_from(hunter: &Hunter, log: &str, family: &str) -> Hunted {
    hunter.sandbox.write("ci.log", log);
    let hunt = hunter.on_specimen("hunt", &format!("--from ci.log --only {family}"));
    let mut shell = hunter.sandbox.command("sh");
    shell.args(["-c", r#"umask 022; exec "$@""#, "sh"]).arg(hunt.get_program());
    let (code, printed) = finish(shell.args(hunt.get_args()));
    Hunted { code, printed, report: hunter.report() }
}

#[test]
fn a_log_leads_to_the_cause_of_its_own_failure_and_of_no_other() {
    let hunter = hunter!();
    let log = red_log(&hunter);

    let hunted = hunt_from(&hunter, &log, "inherited");
    let finding = hunted.finding(TEST);
    assert_eq!((&*blamed(finding), &finding["matches_log"]), ("umask-002", &true.into()));
    assert_eq!((hunted.tests().len(), hunted.code), (1, Some(1)));
    assert_eq!(hunted.report["ending"], "log_matched");
    // The panic is in the helper, which the test calls on this line.
    assert_eq!(
        (&finding["location"]["line"], &finding["test_line"]["line"]),
        (&6.into(), &12.into())
    );
    assert_eq!(finding["test_line"]["file"], "tests/logged.rs");

    let other = log.replace("\"664\"", "\"666\"");
    let hunted = hunt_from(&hunter, &other, "inherited");
    assert_eq!(hunted.finding(TEST)["matches_log"], false);
    for part in ["a different failure from the one in the log", "nothing matches: ", "tried in "] {
        assert_has(&hunted.printed.as_str().into(), part);
    }
    // With nothing found at all, the failure is still there.
    assert_eq!(hunt_from(&hunter, &other, "network").code, Some(2));

    let lacking = hunt_from(&hunter, &log.replace(TEST, "gone"), "inherited");
    assert_eq!(lacking.code, Some(2));
    assert_has(&lacking.printed.into(), "lacks the tests that failed in ci.log: `logged gone`");
}
