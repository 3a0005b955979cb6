//! `replay` applies a finding to the code as it is now.

use rstest::rstest;
use steadfast_tests::hunt::{Hunted, Hunter, finish};
use steadfast_tests::hunter;

/// A name that a careless replay command would expand or split.
const SCRIPT: &str = "it's $(a) `check`";

fn hunted_script() -> (Hunter, Hunted) {
    let hunter = hunter!();
    hunter.sandbox.write(SCRIPT, r#"[ -z "$http_proxy" ] || { echo no proxies; exit 1; }"#);
    let hunted = hunter.hunt(hunter.on_command("--only network", &["sh", SCRIPT]));
    (hunter, hunted)
}

#[test]
fn the_pasted_command_fails_until_the_test_is_fixed() {
    let (hunter, hunted) = hunted_script();
    let replay = &hunted.tests()[0]["findings"][0]["replay"];
    let (code, printed) = hunter.paste(replay);
    assert!(code == Some(1) && printed.contains("failed again"), "{printed}");

    hunter.sandbox.write(SCRIPT, "echo run >> $OUTSIDE/runs");
    let (code, printed) = finish(&mut hunter.command("replay report.json --runs 4"));
    assert!(code == Some(0) && printed.contains("passed, in all of 4 runs"), "{printed}");
    assert_eq!(hunter.witnessed("runs").lines().count(), 1 + 4, "a control, then the runs");
}

#[rstest]
#[case::newer_format(|text: &str| text.replacen("\"format\": 1", "\"format\": 2", 1), "has format 2")]
#[case::cut_off(|text: &str| text[..text.len() / 2].to_owned(), "damaged")]
#[case::empty(|_: &str| String::new(), "damaged")]
#[case::no_recipe(|text: &str| text.replace("\"recipe\"", "\"other\""), "damaged")]
#[case::unknown_condition(
    |text: &str| text.replace("\"condition\": \"proxy\"", "\"condition\": \"moon\""),
    "`moon` is neither built in"
)]
fn a_report_that_cannot_be_used_is_refused(#[case] spoil: fn(&str) -> String, #[case] says: &str) {
    let (hunter, _) = hunted_script();
    hunter.sandbox.write("report.json", spoil(&hunter.sandbox.read("report.json")));
    let (code, printed) = finish(&mut hunter.command("replay report.json"));
    assert!(code == Some(2) && printed.contains(says), "{code:?}: {printed}");
}

#[test]
fn an_unknown_id_is_refused_with_the_known_ones() {
    let (hunter, hunted) = hunted_script();
    let id = hunted.tests()[0]["findings"][0]["id"].as_str().unwrap();
    let (code, printed) = finish(&mut hunter.command("replay report.json --finding nope"));
    assert!(code == Some(2) && printed.contains(id), "{printed}");
}

#[test]
fn a_test_that_is_gone_is_not_called_fixed() {
    let hunter = hunter!();
    hunter.hunt(hunter.on_specimen("hunt", "--test conditions --only network network::"));
    let renamed = hunter.sandbox.read("report.json").replace("network::proxy", "network::former");
    hunter.sandbox.write("report.json", renamed);
    let (code, printed) = finish(&mut hunter.command("replay report.json"));
    assert!(code == Some(2) && printed.contains("is gone, so nothing was tested"), "{printed}");
}
