//! A seed decides every random byte, and a failure by chance gets one that replays it.

use crate::support::{built, traced};
use serde_json::{Value, json};
use steadfast_tests::hunt::{assert_has, specimen};
use steadfast_tests::hunter;

#[test]
fn every_source_follows_the_seed_in_every_thread_and_child() {
    let hunter = hunter!();
    let program = built(&hunter, "random");
    let drawn = |seed: u32| {
        let plan = json!({ "randomness": { "seed": seed } });
        let (code, printed, _) = traced(&hunter, &plan, &[&program, "prints", "--nocapture"]);
        assert!(code == Some(0) && printed.contains("vdso false"), "{printed}");
        let lines = printed.lines().filter_map(|line| Some(line.split_once("drew ")?.1.to_owned()));
        lines.collect::<Vec<_>>()
    };
    let first = drawn(1);
    assert_eq!(first, drawn(1));
    let distinct = std::collections::BTreeSet::from_iter([first, drawn(2)].concat());
    assert_eq!(distinct.len(), 2 * 11, "{distinct:#?}");
}

#[test]
fn a_fork_fares_as_a_fresh_start_with_its_seed_does() {
    let hunter = hunter!();
    let program = built(&hunter, "random");
    let seeds: Vec<Value> = (0..24).map(|seed| json!({ "seed": seed })).collect();
    let run = |plan| traced(&hunter, &plan, &[&program, "map_order"]);
    let fails = |seed| run(json!({ "randomness": seed })).0 != Some(0);
    let expected: Vec<bool> = seeds.iter().map(fails).collect();
    assert!(expected.contains(&true) && expected.contains(&false));

    let forks = json!({ "runs": seeds, "within": { "secs": 600, "nanos": 0 } });
    let (_, printed, trace) = run(json!({ "randomness": seeds[0], "forks": forks }));
    assert_eq!(trace["draws"]["forks_failed"], json!(expected));
    assert_eq!(printed.matches("test result").count(), 1, "{printed}");
}

#[test]
fn a_failure_gets_its_draw_its_rate_and_a_replay_and_an_unlikely_one_is_no_finding() {
    let hunter = hunter!();
    let words = "--only random --test random --skip prints";
    let hunted = hunter.hunt(hunter.on_specimen("races", words));
    let source = std::fs::read_to_string(specimen("races").join("tests/random.rs")).unwrap();
    for (test, words, line) in [
        ("map_order", "order of a HashMap or HashSet", "from_iter(0..8)"),
        ("short_key", "zero bits in bytes 0 and 1 of 32 random bytes from getrandom", "N, 0)"),
    ] {
        let finding = hunted.finding(test);
        assert_has(&finding["trigger"], words);
        let number = 1 + source.lines().position(|text| text.contains(line)).unwrap();
        assert_has(&finding["trigger"], &format!("drawn at tests/random.rs:{number};"));
        assert_eq!(finding["with_trigger"]["failed"], finding["with_trigger"]["runs"]);
        let (code, printed) = hunter.paste(&finding["replay"]);
        assert!(code == Some(1) && !printed.contains("trying others"), "{printed}");
    }
    let one_in = 1.0 / hunted.finding("short_key")["rate"]["estimate"].as_f64().unwrap();
    assert!((4096.0..65536.0).contains(&one_in), "1 in {one_in}, and not 16,384");
    for test in ["sound_ids", "sound_fixed_name", "sound_lasting_name", "draws_nothing"] {
        hunted.assert_sound(test);
        assert_eq!(hunted.test(test)["failures"], Value::Null, "{}", hunted.printed);
    }
    assert!(hunted.test("draws_nothing")["runs"].as_u64().unwrap() < 40);
}
