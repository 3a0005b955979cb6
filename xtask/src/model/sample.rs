//! Made-up reports, for tests.
//!
//! They are read from JSON, so that they hold only the fields that every report has.

use super::{Kind, NotTried, Report, StageId, Test, Verdict};
use serde_json::{from_value, json};

const PLAN: [&str; 7] = ["baseline", "conditions", "company", "leaks", "reruns", "timing", "pairs"];

/// A whole hunt, with three conditions.
pub(crate) fn report(tests: impl IntoIterator<Item = Test>) -> Report {
    let conditions = [("sigchld", "signals"), ("west", "locale"), ("east", "locale")]
        .map(|(name, family)| json!({ "name": name, "family": family, "trigger": name }));
    let empty = json!({
        "format": 1, "version": "0.1.0", "seed": 7, "ending": "plan_done", "seconds": 60.0,
        "source": { "type": "cargo", "workspace": "/nowhere/app", "build_flags": [] },
        "plan": PLAN, "conditions": conditions, "not_tried": [], "tests": [],
    });
    Report { tests: tests.into_iter().collect(), ..from_value(empty).unwrap() }
}

pub(crate) fn test(name: &str, verdict: Verdict) -> Test {
    let is_through = matches!(verdict, Verdict::Steady | Verdict::Flaky);
    let mut test = json!({
        "id": format!("id-{name}"), "package": "app", "target_kind": "test", "target": "it",
        "name": name, "verdict": verdict, "runs": 40, "baseline_ms": 2.0, "findings": [],
        "tried": if is_through { &PLAN[..] } else { &PLAN[..1] },
    });
    if verdict == Verdict::Broken {
        test["baseline_ms"] = json!(null);
        test["failures"] = json!([{ "message": "never right", "output": "all of it", "count": 9 }]);
    }
    from_value(test).unwrap()
}

/// A test with one error.
pub(crate) fn flaky(name: &str, kind: Kind, trigger: &str) -> Test {
    let finding = json!({
        "id": format!("found-{name}"), "kind": kind, "severity": "error", "trigger": trigger,
        "message": "it went wrong", "location": { "file": "tests/it.rs", "line": 7 },
        "output": "what it printed", "first_failed_run": 1, "fix": "Mend it.", "replay": "again",
        "with_trigger": { "failed": 10, "runs": 10 },
        "without_trigger": { "failed": 0, "runs": 10 },
        "recipe": { "with": [], "without": [], "limit_ms": 5000 },
    });
    Test { findings: vec![from_value(finding).unwrap()], ..test(name, Verdict::Flaky) }
}

pub(crate) fn excuse(stage: StageId) -> NotTried {
    NotTried { what: stage.to_string(), stage: Some(stage), reason: "it cannot be done".into() }
}
