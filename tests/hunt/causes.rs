//! From a failure to its cause.

use crate::blamed;
use steadfast_tests::hunt::{Hunted, assert_has};
use steadfast_tests::hunter;

fn hunt(words: &str) -> Hunted {
    let hunter = hunter!();
    hunter.hunt(hunter.on_specimen("hunt", &format!("--test causes {words}")))
}

#[test]
fn two_separate_causes_are_two_findings() {
    let hunted = hunt("--only inherited has_two_causes");
    let mut causes: Vec<_> = hunted.findings("has_two_causes").iter().map(blamed).collect();
    causes.sort();
    assert_eq!(causes, ["stdin-terminal", "umask-077"]);
}

#[test]
fn two_conditions_that_are_needed_together_are_one_finding() {
    let hunted = hunt("--only inherited needs_two_at_once");
    assert_eq!(blamed(hunted.finding("needs_two_at_once")), "stdin-terminal+umask-002");
}

#[test]
fn a_hang_is_a_failure_and_shows_what_waits() {
    let hunted = hunt("--only inherited hangs_on");
    let finding = hunted.finding("hangs_on_an_open_pipe");
    assert_eq!(blamed(finding), "stdin-open-pipe");
    assert_has(&finding["message"], "it hung");
    assert_has(&finding["output"], "(cat)");
}

#[test]
fn a_condition_that_only_slows_a_test_down_is_no_cause() {
    hunt("--only inherited dawdles").assert_sound("dawdles_on_an_open_pipe");
}

#[test]
fn a_plain_run_that_is_slow_and_not_blocked_is_no_hang() {
    let hunter = hunter!();
    // The second run computes for 2 s, and the scale puts the limit near 1 s.
    let script = "cd $OUTSIDE; echo >> runs; [ $(wc -l < runs) = 2 ] || exit 0; timeout 2 sh -c 'while :; do :; done'; :";
    let mut command = hunter.on_command("-j1 --only reruns --timeout 10m", &["sh", "-c", script]);
    let hunted = hunter.hunt(command.env("STEADFAST_TIMEOUT_SCALE", "0.2"));
    assert_eq!(hunted.tests()[0]["verdict"], "steady", "{}", hunted.printed);
}

#[test]
fn a_broken_test_does_not_stop_the_hunt() {
    let hunted = hunt("--only signals always");
    hunted.assert_verdict("always_fails", "broken");
    assert!(hunted.findings("always_fails").is_empty());
    assert_has(&hunted.test("always_fails")["failures"][0]["output"], "left: \"wrong\"");
    hunted.assert_sound("always_passes");
    assert_eq!(hunted.code, Some(1));
}

#[test]
fn chance_is_blamed_on_no_condition() {
    let hunted = hunt("--only locale,signals,reruns fails_by_chance");
    let finding = hunted.finding("fails_by_chance");
    assert_eq!(finding["kind"], "random");
    assert_eq!(finding["message"], "bad luck");
    assert_eq!(finding["location"]["file"], "tests/causes.rs");
    let [low, estimate, high] = ["low", "estimate", "high"].map(|at| finding["rate"][at].as_f64());
    assert!(Some(0.0) < low && low < estimate && estimate < high, "{finding}");
}

#[test]
fn damage_to_the_decoy_is_a_failure_though_the_test_passes() {
    let hunted = hunt("--only git passes_and_writes");
    let finding = hunted.finding("passes_and_writes_into_git_dir");
    assert_has(&finding["trigger"], "GIT_DIR");
    assert_has(&finding["message"], "wrote into the other repository");
}

#[test]
fn the_hunts_own_subreaper_is_a_finding_and_not_a_broken_test() {
    let hunted = hunt("--only inherited expects_no_subreaper");
    if hunted.printed.contains("not tried: a run with no subreaper") {
        return steadfast_tests::tools::skipped("it needs ptrace");
    }
    hunted.assert_verdict("expects_no_subreaper", "flaky");
    assert_has(&hunted.finding("expects_no_subreaper")["trigger"], "subreaper");
}

#[test]
fn in_a_big_suite_the_one_test_that_a_condition_fails_is_named() {
    let hunter = hunter!();
    let test = |n| format!("#[test] fn t{n}() {{ assert!({n} != 200 || !proxied()) }}\n");
    let proxied = r#"fn proxied() -> bool { std::env::var("http_proxy").is_ok() }"#;
    hunter.sandbox.write("Cargo.toml", "[package]\nname = 'p'\nedition = '2024'\n[workspace]");
    hunter.sandbox.write("tests/big.rs", (0..260).map(test).collect::<String>() + proxied);
    let hunted = hunter.hunt(hunter.command("flake-hunt --only network --report report.json"));
    assert_eq!(blamed(hunted.finding("t200")), "proxy");
    assert!(hunted.printed.contains("1 flaky, 0 broken, 0 incomplete, 259 steady"));
}

#[test]
fn each_distinct_failure_keeps_its_output() {
    let hunter = hunter!();
    let script = "cd $OUTSIDE; if rm turn; then echo heads; else : > turn; echo tails; fi 2> /dev/null; exit 1";
    let hunted = hunter.hunt(hunter.on_command("-j1 --only network", &["sh", "-c", script]));
    let failures = hunted.tests()[0]["failures"].as_array().unwrap();
    let outputs: Vec<_> = failures.iter().map(|failure| &failure["output"]).collect();
    assert_eq!(outputs, ["tails\n", "heads\n"]);
}

#[test]
fn tests_with_one_trigger_are_shown_together() {
    let hunter = hunter!();
    let words = "--test conditions --test causes --only inherited umask_077 has_two_causes";
    let hunted = hunter.hunt(hunter.on_specimen("hunt", words));
    let groups: Vec<_> =
        hunted.printed.split("\nerror[environment] umask is 077 (2 tests)\n").collect();
    let group = groups[1].split("\n\n").next().unwrap();
    assert_eq!(groups.len(), 2, "{}", hunted.printed);
    assert!(group.contains("umask_077") && group.contains("has_two_causes"), "{group}");
}
