//! Reading settings, and applying them to reports.

use super::*;
use crate::model::Report;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const FULL: &str = r#"format = 1
budget = "10m"
timeout = "1m 30s"
tolerance = "250ms"
jobs = 4
seed = 18446744073709551615
only = ["git", "custom"]
without = ["git-prune", "niced"]

[[condition]]
name = "niced"
env = { TZ = "Asia/Tokyo" }
unset = ["USER"]
wrapper = ["nice", "-n", "19"]
fix = "Wait for the état."

[[accepted]]
id = "00000000AA"
test = "it slow"
reason = "Known upstream."
"#;

fn parse(text: impl AsRef<[u8]>) -> Result<Settings, Vec<mistake::Mistake>> {
    read::settings(text.as_ref(), &["git-prune"])
}

#[test]
fn every_key_is_read() {
    let expected = Settings {
        budget: Some(Duration::from_secs(600)),
        timeout: Some(Duration::from_secs(90)),
        tolerance: Some(Duration::from_millis(250)),
        jobs: Some(4),
        seed: Some(u64::MAX),
        only: vec![Family::Git, Family::Custom],
        without: vec!["git-prune".into(), "niced".into()],
        conditions: vec![CustomCondition {
            name: "niced".into(),
            env: [("TZ".into(), "Asia/Tokyo".into())].into(),
            unset: vec!["USER".into()],
            wrapper: ["nice", "-n", "19"].map(String::from).into(),
            fix: Some("Wait for the état.".into()),
        }],
        accepted: vec![Accepted {
            id: "00000000aa".into(),
            reason: "Known upstream.".into(),
            test: Some("it slow".into()),
            line: 17,
        }],
    };
    assert_eq!(parse(FULL).unwrap(), expected);
    assert_eq!(parse("# nothing\n").unwrap(), Settings::default());
}

#[test]
fn files_from_windows_mean_the_same() {
    let windows = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse(windows), parse(FULL));
    assert_eq!(parse(wide), parse(FULL));
}

#[test]
fn each_mistake_is_named_once_with_its_line_and_fix() {
    let cases = [
        ("budget = ", "bugdet = ", 2, "did you mean `budget`?"),
        ("budget = ", "colour = ", 2, "choose from format, budget"),
        (r#""10m""#, "600", 2, r#"in quotes, such as "30s""#),
        (r#""10m""#, "10m", 2, "go in quotes"),
        (r#""10m""#, r#""600""#, 2, "write `600s`"),
        (r#""10m""#, r#""10M""#, 2, "minutes are written `10m`"),
        (r#""10m""#, r#""0s""#, 2, "nothing can run"),
        (r#""10m""#, "“10m”", 2, "straight quotes"),
        ("format = 1", "format = 2\nnovelty = 1", 1, "reads format 1, not 2"),
        ("format = 1", "```toml\nformat = 1", 1, "Markdown fence"),
        ("jobs = 4", "jobs = 0", 5, "a whole number from 1"),
        ("jobs = 4", "jobs = 4\njobs = 5", 6, "keep one"),
        ("18446744073709551615", "-1", 6, "out of range"),
        (r#"["git", "custom"]"#, r#""git""#, 7, "a list of strings"),
        (r#""custom""#, "\n\"Timing\"", 8, "did you mean `timing`?"),
        ("git-prune", "git_prune", 8, "did you mean `git-prune`?"),
        (r#""Asia/Tokyo""#, "9", 12, "`TZ` is an integer"),
        (r#"TZ = "Asia/Tokyo""#, "seed = 9", 12, "`seed` is an integer; it must be a string"),
        (r#""USER""#, "7", 13, "`unset` is a list with an integer in it"),
        (r#""USER""#, r#""USER=x""#, 13, "cannot name a variable"),
        (r#""USER""#, r#""TZ""#, 10, "in both `env` and `unset`"),
        (r#"["nice", "-n", "19"]"#, r#""nice -n 19""#, 14, "a list of strings"),
        ("[[accepted]]", "[accepted]", 17, "double brackets"),
        ("[[accepted]]", "[[accept]]", 17, "did you mean `accepted`?"),
        ("00000000AA", "00000000A", 18, "ten hex digits"),
        (r#""00000000AA""#, "1234567890", 18, "ten hex digits in quotes"),
        ("reason = ", "# ", 17, "has no reason"),
        ("reason = ", "reasons = ", 20, "did you mean `reason`?"),
        ("Known upstream.", " ", 20, "`reason` is empty"),
        ("upstream.\"\n", "upstream.\"\njobs = 2", 21, "move it above the first"),
        (".\"\n\n[[a", ".\"\n[[condition]]\nname = 'git'\nunset = ['A']\n[[a", 17, "another name"),
        (".\"\n\n[[a", ".\"\n[[condition]]\nname = 'idle'\n[[a", 16, "does nothing"),
        ("m.\"\n", "m.\"\n[[accepted]]\nid = '00000000aa'\nreason = 'x'", 22, "on line 17 already"),
    ];
    for (from, to, line, fix) in cases {
        let mistakes = parse(FULL.replacen(from, to, 1)).expect_err(to);
        let is_right = |it: &mistake::Mistake| it.line == line && it.message.contains(fix);
        assert!(matches!(&mistakes[..], [only] if is_right(only)), "{to}: {mistakes:#?}");
    }
}

#[test]
fn all_mistakes_come_at_once_and_in_order() {
    let mistakes = parse("seed = 'x'\n\nbudget = 1\nagain = 2").unwrap_err();
    assert_eq!(mistakes.iter().map(|it| it.line).collect::<Vec<_>>(), [1, 3, 4]);
    let latin = parse(b"jobs = 1\n# caf\xe9\n").unwrap_err();
    assert!(latin[0].to_string().starts_with("2: this is not UTF-8"), "{latin:?}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_is_read_or_placed(at in 0..FULL.len(), cut in 0..9_usize, with: [u8; 2], n in 0..3_usize) {
        let mut bytes = FULL.as_bytes().to_vec();
        bytes.splice(at..FULL.len().min(at + cut), with[..n].iter().copied());
        let lines = bytes.split(|&byte| byte == b'\n').count();
        if let Err(mistakes) = parse(&bytes) {
            prop_assert!(!mistakes.is_empty());
            prop_assert!(mistakes.iter().all(|it| (1..=lines).contains(&it.line)));
        }
    }

    #[test]
    fn any_text_comes_back_as_written(text in "[^\0]*") {
        let quoted = toml::Value::from(text.as_str());
        let read = parse(format!("[[condition]]\nname = 'a'\nenv.A = {quoted}")).unwrap();
        prop_assert_eq!(&read.conditions[0].env["A"], &text);
    }

    #[test]
    fn lengths_of_time_add_up(minutes in 0..999_u64, millis in 0..99_999_u64) {
        let length = Duration::from_millis(minutes * 60_000 + millis);
        prop_assert_eq!(duration(&format!("{minutes}m {millis}ms")), Ok(length));
    }
}

const PLAN: [&str; 9] =
    ["baseline", "conditions", "company", "leaks", "reruns", "random", "clock", "timing", "memory"];

/// A whole hunt of one steady test, `it slow`, after `edit`.
fn report(edit: impl FnOnce(&mut Value)) -> Report {
    let mut report = json!({
        "format": 1, "version": "", "seed": 1, "ending": "plan_done", "seconds": 1,
        "source": { "type": "cargo", "workspace": "", "build_flags": [] },
        "whole_suite": true, "plan": PLAN, "not_tried": [],
        "conditions": [{ "name": "git-prune", "family": "git", "trigger": "" }],
        "tests": [{
            "id": "00000000bb", "package": "app", "target_kind": "test", "target": "it",
            "name": "slow", "verdict": "steady", "runs": 9, "tried": PLAN, "findings": [],
        }],
    });
    edit(&mut report);
    serde_json::from_value(report).unwrap()
}

fn accepting(id: &str, test: Option<&str>) -> Settings {
    let test = test.map(|name| format!("test = '{name}'")).unwrap_or_default();
    parse(format!("[[accepted]]\nid = '{id}'\nreason = 'known'\n{test}")).unwrap()
}

#[test]
fn a_broken_test_is_accepted_until_its_entry_goes() {
    let mut report = report(|it| it["tests"][0]["verdict"] = json!("broken"));
    let settings = accepting("00000000bb", Some("it slow"));
    settings.accept(&mut report);
    assert!(!report.needs_fixing());
    assert_eq!(settings.stale(&report), [""; 0]);
    Settings::default().accept(&mut report);
    assert!(report.needs_fixing());
}

#[test]
fn an_entry_is_stale_only_where_the_hunt_would_have_found_it() {
    type Edit = fn(&mut Value);
    let entries = [None, Some("it slow"), Some("slow"), Some("it gone")];
    let cases: [(&str, Edit, [bool; 4]); 8] = [
        ("whole", |_| {}, [true; 4]),
        ("filtered", |it| it["whole_suite"] = json!(false), [false, true, false, false]),
        ("shard", |it| it["shard"] = json!({ "index": 1, "of": 2 }), [false, true, false, false]),
        ("short", |it| it["tests"][0]["tried"] = json!([]), [false, false, false, true]),
        ("broken", |it| it["tests"][0]["verdict"] = json!("broken"), [false, false, false, true]),
        ("no timing", |it| it["plan"] = json!(PLAN[..7]), [false, false, false, true]),
        (
            "no git",
            |it| it["conditions"][0]["not_tried"] = json!("left out"),
            [false, false, false, true],
        ),
        (
            "not traced",
            |it| {
                it["tests"][0]["not_tried"] =
                    json!([{ "what": "", "stage": "timing", "reason": "" }])
            },
            [false, false, false, true],
        ),
    ];
    for (case, edit, expected) in cases {
        let report = report(edit);
        let stale = entries.map(|test| !accepting("00000000aa", test).stale(&report).is_empty());
        assert_eq!(stale, expected, "{case}");
    }
}

#[test]
fn an_entry_that_cannot_be_judged_is_named_unless_its_test_is_elsewhere() {
    let named = |report: &Report| {
        let entries = [None, Some("it slow"), Some("it other")];
        entries.map(|test| accepting("00000000aa", test).unchecked(report).is_some())
    };
    let mut short = report(|it| it["tests"][0]["tried"] = json!([]));
    short.whole_suite = false;
    assert_eq!(named(&short), [true, true, false]);
    assert_eq!(named(&report(|_| {})), [false; 3], "they are stale");
    assert_eq!(named(&report(|it| it["shard"] = json!({ "index": 1, "of": 2 }))), [false; 3]);
}

#[test]
fn what_the_settings_leave_out_does_not_hide_stale_entries() {
    let settings = Settings {
        without: vec!["timing".into(), "memory".into()],
        ..accepting("00000000aa", None)
    };
    let stale = settings.stale(&report(|it| it["plan"] = json!(PLAN[..7])));
    assert!(stale[0].starts_with(".config/steadfast.toml:1: the accepted finding 00000000aa"));
}
