//! The page in real Chromium. `browser/check.js` holds what is done and seen there.

use crate::project::on_path;
use crate::sample::{HOSTILE, expect, flaky, merge, race, report, test, unconfirmed};
use serde_json::{Value, json};
use std::env;
use std::path::Path;
use std::time::Duration;
use steadfast::Sandbox;

fn in_browser(check: &str, report: Value) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("team/browser");
    let chromium = on_path("chromium").filter(|_| folder.join("node_modules").is_dir());
    let Some((node, chromium)) = on_path("node").zip(chromium) else {
        let reason = "it needs node, Chromium and playwright-core, which .ci/page installs";
        assert!(env::var("STEADFAST_REQUIRE_BROWSER").as_deref() != Ok("1"), "{reason}");
        steadfast::skip!("{reason}");
    };
    let sandbox = Sandbox::new();
    expect(1, merge(&sandbox, &[report]).args(["--html", "page.html"]));
    let mut command = sandbox.command(node);
    command.arg(folder.join("check.js")).arg(chromium).arg(check);
    // Chromium binds a socket in TMPDIR, and a socket's path must be short.
    let short = sandbox.socket_path("chromium");
    command.env("TMPDIR", short.parent().unwrap());
    // Its helpers outlive it by a moment, and end with this tree.
    let browser = sandbox.spawn(command);
    let exit = browser.wait_timeout(Duration::from_secs(240));
    assert!(exit.is_some_and(|exit| exit.success()), "{}", browser.output());
}

#[steadfast::test(timeout = "5m")]
fn it_reads_well_by_keyboard_in_light_and_dark() {
    let long = |end: &str| "a_module_with_a_long_name::".repeat(5) + end;
    let in_the_west =
        json!({ "with": [{ "condition": "zone-west" }], "without": [], "limit_ms": 5000 });
    in_browser(
        "reading",
        report([
            flaky("accepted", "01", json!({ "accepted": "known upstream" })),
            flaky(&long("reaps_a"), "02", json!({})),
            flaky(&long("reaps_b"), "03", json!({})),
            flaky(
                "noted",
                "04",
                json!({ "severity": "note", "trigger": "a note", "recipe": in_the_west }),
            ),
            race("writes job.pid", "05"),
            test("steady", "steady"),
            unconfirmed(&long("once")),
            test("unfinished", "incomplete"),
            test("wrong", "broken"),
        ]),
    );
}

#[steadfast::test(timeout = "5m")]
fn each_kind_of_finding_is_drawn_with_its_lines_and_against_the_log() {
    let place = |file: &str, line: u32| json!({ "file": file, "line": line });
    let lines =
        |line: u32, text: &str| json!({ "file": "it.rs", "line": line, "excerpt": [[line, text]] });
    let recipe = |with: Value| json!({ "with": [with], "without": [], "limit_ms": 5000 });
    let short_read = json!({
        "trigger": "a read returns 1 of 5 bytes", "matches_log": true,
        "recipe": recipe(json!({ "fault": { "kind": "short-reads", "at": null } })),
        "location": place("/registry/helper.rs", 9), "test_line": place("it.rs", 2),
        "excerpts": [lines(2, "check(&buffer);")],
        "origin": { "label": "the read is here", "source": lines(1, "pipe.read(&mut buffer)?;") },
    });
    let mut tests = vec![flaky("reads", "01", short_read)];
    let origin = |label: &str| json!({ "label": label, "source": lines(5, "let it = outside();") });
    let seed = json!({
        "kind": "random", "trigger": "chance, as with seed 7", "origin": origin("it is drawn here"),
        "rate": { "estimate": 0.04, "low": 0.01, "high": 0.1 },
        "recipe": recipe(json!({ "random": { "seed": 7 } })),
    });
    let moment = json!({
        "trigger": "before midnight", "origin": origin("the clock is read here"),
        "recipe": recipe(json!({ "clock": { "unix_micros": 1, "quirk": { "reached_at_read": 1 } } })),
    });
    let site = json!({
        "side": "before", "actor": { "origin": 1, "program": "", "branch": "thread" },
        "act": { "memory": "store" }, "target": "buy", "occurrence": 1,
    });
    let pause = json!({ "place": { "site": site }, "millis": 300, "until": "idle", "who": "", "moment": "" });
    let mut hold = race("calls AtomicU32::store (orders.rs:37)", "05");
    hold["findings"][0]["recipe"] = recipe(json!({ "pause": pause }));
    let lanes = hold["findings"][0]["race"]["lanes"].as_array_mut().unwrap();
    lanes.push(json!({ "name": "the thread of `a_test_with_a_long_name`", "events": [] }));
    tests.extend([flaky("draws", "03", seed), flaky("dates", "04", moment), hold]);
    tests.push(flaky("reaps", "02", json!({ "matches_log": false })));
    (tests[0]["id"], tests[4]["id"]) = (json!("reads"), json!("reaps"));
    let logged = |test: &str, matched: bool| {
        let failure = json!({ "message": "as in CI", "output": "" });
        json!({ "test": test, "candidates": [test], "failure": failure, "matched": matched })
    };
    let mut report = report(tests);
    report["log"] =
        json!({ "file": "ci.log", "failures": [logged("reads", true), logged("reaps", false)] });
    let condition = json!({ "name": "short-reads", "family": "io", "trigger": "short reads" });
    report["conditions"].as_array_mut().unwrap().push(condition);
    in_browser("kinds", report);
}

#[steadfast::test(timeout = "5m")]
fn hostile_text_stays_text_among_ten_thousand_tests() {
    let flaky = (0..300).map(|n| {
        flaky(&format!("f{n}"), &format!("f{n}"), json!({ "trigger": format!("z{n:03}") }))
    });
    let steady = (0..9_699).map(|n| test(&format!("module::t{n:04}"), "steady"));
    in_browser("crowded", report(flaky.chain(steady).chain([race(HOSTILE, "05")])));
}
