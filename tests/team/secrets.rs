//! The value of a secret variable, from a real run to every form of the report and back.

use crate::sample::{assert_has, expect, read};
use steadfast::Sandbox;

const SECRET: &str = "MadeUp4711SecretValue";

#[test]
fn it_is_in_no_form_of_the_report_and_a_replay_still_gets_it() {
    let sandbox = Sandbox::new();
    let summary = sandbox.write("summary.md", "");
    // It fails behind a proxy, but only when its argument is the real value.
    let script =
        r#"echo "Error: $0 was refused"; [ -z "$http_proxy" ] || [ "$0" != "$API_TOKEN" ]"#;
    let mut hunt = sandbox.command(env!("CARGO_BIN_EXE_xtask"));
    hunt.args(["flake-hunt", "--only=network", "--report=report.json", "--html=page.html"]);
    hunt.args(["--junit=junit.xml", "--", "sh", "-c", script, SECRET]).env("API_TOKEN", SECRET);
    let printed = expect(1, hunt.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", summary));

    let files = ["report.json", "page.html", "junit.xml", "summary.md"];
    for form in files.map(|file| sandbox.read(file)).iter().chain([&printed]) {
        assert_has(form, "[secret:API_TOKEN] was refused");
        assert!(!form.contains("4711Secret"), "{form}");
    }

    let finding = &read(&sandbox, "report.json")["tests"][0]["findings"][0];
    let mut replay = sandbox.command("sh");
    replay.args(["-c", finding["replay"].as_str().unwrap()]);
    assert_has(&expect(2, &mut replay), "set API_TOKEN");
    let replayed = expect(1, replay.env("API_TOKEN", SECRET));
    assert!(replayed.contains("failed again") && !replayed.contains(SECRET), "{replayed}");
}
