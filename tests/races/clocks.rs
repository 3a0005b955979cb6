//! Another time for a whole process tree, virtual time, and hunts of the `clock` family.

use crate::support::{probe, traced};
use serde_json::{Value, json};
use std::net::TcpListener;
use std::time::UNIX_EPOCH;
use steadfast_tests::hunt::{Hunter, assert_has};
use steadfast_tests::hunter;

const DAY: i64 = 86_400;

fn at(seconds: i64, quirk: Value) -> Value {
    json!({ "clock": { "unix_micros": seconds * 1_000_000, "quirk": quirk } })
}

/// What the probe prints under the plan, and how many milliseconds were skipped.
fn probed(hunter: &Hunter, probe: &str, plan: &Value, words: &[&str]) -> (String, u64) {
    let (code, printed, trace) = traced(hunter, plan, &[&[probe], words].concat());
    assert_eq!(code, Some(0), "{printed}");
    let skipped = &trace["skipped"];
    (
        printed,
        skipped["secs"].as_u64().unwrap() * 1000 + skipped["nanos"].as_u64().unwrap() / 1_000_000,
    )
}

#[test]
fn every_kind_of_wait_is_skipped_and_seems_to_take_its_time() {
    let hunter = hunter!();
    let plan = json!({ "virtual_time": true });
    let (printed, skipped) = probed(&hunter, &probe(&hunter), &plan, &["waits", "100000"]);
    assert_eq!(printed, "14 waits\n");
    assert!(skipped > 1_350_000, "{skipped}");
}

#[test]
fn nothing_is_skipped_beside_a_peer_or_a_timer_that_keeps_the_real_time() {
    let hunter = hunter!();
    let (probe, plan) = (probe(&hunter), json!({ "virtual_time": true }));
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    for what in [&outside.local_addr().unwrap().port().to_string(), "alarm"] {
        assert_eq!(probed(&hunter, &probe, &plan, &["sleep beside", what]).1, 0, "{what}");
    }
}

#[test]
fn clocks_files_children_and_deadlines_agree_in_the_past_and_the_future() {
    let hunter = hunter!();
    let probe = probe(&hunter);
    for day in [12_000, 40_000] {
        // At noon, since the clock that stamps files lags a little.
        let plan = at(day * DAY + DAY / 2, Value::Null);
        let expected = format!("{:?}, set to 7s, built before: true\n", [day; 5]);
        assert_eq!(probed(&hunter, &probe, &plan, &["days"]).0, expected);
        assert_eq!(probed(&hunter, &probe, &plan, &["waits", "20"]).0, "14 waits\n");
    }
}

#[test]
fn a_quirk_acts_on_the_read_that_it_names() {
    const SECOND: i64 = 1_000_000_000;
    let hunter = hunter!();
    let (probe, moment) = (probe(&hunter), 30_000 * DAY);
    let reads = |quirk: Value| -> Vec<i64> {
        let (printed, _) = probed(&hunter, &probe, &at(moment, quirk), &["reads"]);
        printed.lines().map(|line| line.parse::<i64>().unwrap() - moment * SECOND).collect()
    };
    assert_eq!(reads(json!({ "reached_at_read": 1 }))[0], 0);
    let crossing = reads(json!({ "reached_at_read": 2 }));
    assert!(crossing[0] < 0 && crossing[1] >= 0, "{crossing:?}");
    let stepped = reads(json!({ "steps_back_at_read": 2 }));
    assert!(stepped[1] < stepped[0] && stepped[1] < stepped[2], "{stepped:?}");
    // A stall may end a tick between the first two reads. A sleep always does.
    let coarse = reads(json!("coarse"));
    assert!(coarse[1] == coarse[0] || coarse[1] - coarse[0] >= SECOND / 100, "{coarse:?}");
    assert!(coarse[2] - coarse[1] >= SECOND / 1000, "{coarse:?}");
}

#[test]
fn a_hunt_names_the_times_and_spares_sound_tests() {
    let hunter = hunter!();
    let today = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 / DAY;
    let mut command = hunter.on_specimen("races", "--only clock --test planted dates::");
    let hunted = hunter.hunt(command.env("UNLUCKY_DAY", today.to_string()));

    let finding = hunted.finding("midnight::racy");
    assert_has(&finding["trigger"], "from 00:00 to 00:02 UTC");
    assert_has(&finding["origin"]["source"]["file"], "dates.rs");
    assert_eq!(hunter.paste(&finding["replay"]).0, Some(1));
    hunted.assert_sound("midnight::sound");
    assert_eq!(hunted.test("midnight::timeless")["ruled_out"], json!(["clock"]));

    assert_has(&hunted.finding("step::racy")["trigger"], "steps back");
    assert_eq!(hunted.finding("step::racy")["severity"], "note");

    hunted.assert_verdict("today::racy", "flaky");
    assert_has(&hunted.finding("today::racy")["trigger"], "the date is from");
    hunted.assert_verdict("today::hopeless", "broken");
}
