//! A run that was not really traced says so, and a recording holds no secret.

use crate::support::{probe, traced};
use serde_json::{Value, json};
use steadfast_tests::hunt::{assert_has, finish};
use steadfast_tests::hunter;

#[test]
fn each_denied_call_is_named_with_the_remedy() {
    let hunter = hunter!();
    let probe = probe(&hunter);
    for (call, reason) in [
        ("ptrace", "ptrace is denied"),
        ("seccomp", "seccomp is denied"),
        ("process_vm_readv", "memory cannot be read"),
    ] {
        let mut command = hunter.sandbox.command(&probe);
        command.args([&format!("without {call}"), hunter.program, "traced", "--", "true"]);
        let (code, printed) = finish(&mut command);
        assert_eq!(code, Some(2), "{printed}");
        assert!(printed.contains(reason) && printed.contains("SYS_PTRACE"), "{printed}");
    }
}

#[test]
fn a_runner_must_start_the_test_under_the_tracer() {
    let hunter = hunter!();
    let probe = probe(&hunter);
    let plan = json!({"record": true, "program": probe});
    let error = |script| traced(&hunter, &plan, &["sh", "-c", script, &probe]).2["error"].take();
    assert_eq!(error(r#"exec "$0""#), Value::Null);
    assert_eq!(error(r#""$0"; true"#), Value::Null);
    assert_has(&error(r#"echo "$0 passed elsewhere""#), "hunt without that runner");
}

#[test]
fn a_secret_is_masked_before_it_is_cut_and_its_pause_matches_another_value() {
    let hunter = hunter!();
    // Names are cut at slashes, and words with digits become stars.
    hunter.sandbox.set_env("API_TOKEN", "quince-w8Kp2Zx7/medlar-Tt9Rb4Yv");
    let script = ["sh", "-c", r#"mkdir -p "at-$API_TOKEN"; true"#];
    let (_, _, trace) = traced(&hunter, &json!({"record": true}), &script);
    let steps = trace["recording"]["steps"].as_array().unwrap();
    let names: String = steps.iter().map(|step| step["call"].to_string()).collect();
    assert!(names.contains("at-[secret:API_TOKEN]"), "{names}");
    assert!(!names.contains("quince") && !names.contains("medlar"), "{names}");

    let start = steps.iter().rfind(|step| step["call"]["act"] == "start").unwrap();
    let mut site = start["call"].clone();
    assert_eq!(site["actor"]["program"], "mkdir -p at-[secret:API_TOKEN]");
    site["side"] = json!("after");
    let pause =
        json!({"place": {"site": site}, "millis": 1, "until": "elapsed", "who": "", "moment": ""});
    hunter.sandbox.set_env("API_TOKEN", "another-value");
    assert_eq!(traced(&hunter, &json!({"pauses": [pause]}), &script).2["reached"], json!([true]));
}
