use crate::sample::{assert_has, expect, flaky, merge, read, report, test};
use serde_json::{Value, json};
use steadfast::Sandbox;

fn shard(index: u32, of: u32) -> Value {
    let mut report = report([test(&format!("t{index}"), "steady")]);
    report["shard"] = json!({ "index": index, "of": of });
    report
}

fn with(mut report: Value, pointer: &str, value: Value) -> Value {
    *report.pointer_mut(pointer).unwrap() = value;
    report
}

#[test]
fn shards_in_any_order_make_one_report() {
    let sandbox = Sandbox::new();
    let first = with(shard(1, 2), "/ending", json!("budget_spent"));
    let second = with(shard(2, 2), "/tests/0", flaky("a", "00000000aa", json!({})));
    let printed = expect(1, &mut merge(&sandbox, &[first.clone(), second.clone()]));
    assert_has(&printed, "error[environment] `SIGCHLD` is ignored");
    assert_has(&printed, "1 flaky, 0 broken, 0 incomplete, 1 steady");
    let merged = read(&sandbox, "merged.json");
    expect(1, &mut merge(&sandbox, &[second, first]));
    assert_eq!(merged, read(&sandbox, "merged.json"));
    assert_eq!([&merged["tests"][0]["name"], &merged["tests"][1]["name"]], ["a", "t1"]);
    assert_eq!([&merged["shard"], &merged["ending"]], [&Value::Null, &json!("budget_spent")]);
    assert_has(merged["tests"][0]["findings"][0]["replay"].as_str().unwrap(), "merged.json");
}

#[test]
fn reports_that_are_not_one_hunt_are_named_and_nothing_is_written() {
    let second = |pointer, value| vec![shard(1, 2), with(shard(2, 2), pointer, value)];
    for (reports, complaint) in [
        (vec![shard(1, 3), shard(3, 3)], "shard 2/3 is missing"),
        (vec![shard(1, 1), shard(1, 1)], "shard 1/1 is repeated, in part1.json and part2.json"),
        (vec![shard(1, 2), shard(2, 3)], "part2.json is one of 3 shards"),
        (vec![shard(1, 1), report([])], "part2.json is not a shard"),
        (vec![shard(1, 1), shard(2, 1)], "there is no shard 2/1"),
        (second("/commit", json!("decade")), "commit c0ffee, but part2.json is of commit decade"),
        (second("/source/build_flags", json!(["--release"])), "`cargo test --release`"),
        (second("/ending", json!("running")), "shard 2/2 (part2.json) was stopped"),
        (second("/tests/0/name", json!("t1")), "\"it t1\" is repeated"),
        (second("/format", json!(2)), "part2.json: it has format 2"),
    ] {
        let sandbox = Sandbox::new();
        assert_has(&expect(2, &mut merge(&sandbox, &reports)), complaint);
        assert!(!sandbox.path().join("merged.json").exists());
    }
}

#[test]
fn a_partial_merge_says_what_it_lacks() {
    let sandbox = Sandbox::new();
    expect(0, merge(&sandbox, &[shard(1, 2)]).arg("--partial"));
    let merged = read(&sandbox, "merged.json");
    assert_eq!([&merged["ending"], &merged["not_tried"][0]["what"]], ["interrupted", "shard 2/2"]);
}

#[test]
fn shards_that_ran_out_of_budget_are_joined_and_are_no_pass() {
    let sandbox = Sandbox::new();
    let short = with(shard(2, 2), "/tests/0", test("slow", "incomplete"));
    let mut short = with(short, "/ending", json!("budget_spent"));
    short["seconds_needed"] = json!(290);
    let mut command = merge(&sandbox, &[shard(1, 2), short]);
    let printed = expect(2, &mut command);
    assert_has(&printed, "not a pass: 1 of 2 tests went through the plan");
    assert_has(&printed, "`--budget 5m`");
    assert_eq!(read(&sandbox, "merged.json")["tests"][0]["name"], "slow");
    assert_has(&expect(0, command.arg("--partial")), "partial hunt: 1 of 2");
}

#[test]
fn a_condition_that_one_machine_lacked_is_untried_for_its_tests_alone() {
    let sandbox = Sandbox::new();
    let able = with(shard(2, 2), "/conditions/3/not_tried", Value::Null);
    expect(0, &mut merge(&sandbox, &[shard(1, 2), able]));
    let merged = read(&sandbox, "merged.json");
    assert_eq!(merged["conditions"][3]["not_tried"], Value::Null);
    assert_eq!(merged["tests"][0]["not_tried"][0]["what"], "locale-german");
    assert_eq!(merged["tests"][1]["not_tried"], Value::Null);
}

#[test]
fn the_settings_of_the_checkout_accept_findings_and_show_stale_entries() {
    let sandbox = Sandbox::new();
    let entry = |id| format!("[[accepted]]\nid = '{id}'\nreason = 'known'\n");
    // An entry is stale only after a hunt with every family that the settings ask for.
    let without = "without = ['clock', 'memory', 'random']\n".to_owned();
    sandbox.write(".config/steadfast.toml", without + &entry("00000000aa") + &entry("00000000cc"));
    let second = with(shard(2, 2), "/tests/0", flaky("a", "00000000aa", json!({})));
    let printed = expect(0, &mut merge(&sandbox, &[shard(1, 2), second]));
    assert_has(&printed, "steadfast.toml:5: the accepted finding 00000000cc no longer matches");
    assert_eq!(printed.matches("no longer matches").count(), 1);
}

#[test]
fn an_output_that_cannot_be_written_is_named_and_costs_no_other() {
    let sandbox = Sandbox::new();
    let run = |junit| {
        expect(2, merge(&sandbox, &[shard(1, 1)]).args(["--html=p.html", "--junit", junit]))
    };
    assert_has(&run("."), "is a directory");
    assert_has(&run("part1.json/junit.xml"), "cannot write part1.json/junit.xml");
    assert!(!sandbox.path().join("merged.json").exists(), "the work began");
    assert_has(&run("/dev/full"), "No space left");
    assert_has(&sandbox.read("p.html"), "</html>");
}
