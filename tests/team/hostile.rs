//! Text that would act if it were let, from a real run to every form of the report.

use crate::sample::{HOSTILE, assert_has, expect, read};
use steadfast::Sandbox;

#[test]
fn a_name_its_output_and_the_path_of_the_report_stay_text() {
    let sandbox = Sandbox::new();
    // No argument can hold a NUL.
    let text = HOSTILE.replace('\0', "");
    let report = "it's $(touch pwned) `touch pwned`;\n.json";
    let mut hunt = sandbox.command(env!("CARGO_BIN_EXE_xtask"));
    hunt.args(["flake-hunt", "--only=network", "--html=page.html", "--junit=junit.xml"]);
    hunt.args(["--report", report, "--", "sh", "-c"]);
    hunt.args([r#"printf %s "$0"; [ -z "$http_proxy" ]"#, &text]);
    assert_has(&expect(1, hunt.env("GITHUB_ACTIONS", "true")), "\n::error title=sh -c ");

    let finding = &read(&sandbox, report)["tests"][0]["findings"][0];
    assert_has(finding["output"].as_str().unwrap(), &text);
    let replay = finding["replay"].as_str().unwrap();
    assert_has(&expect(1, sandbox.command("sh").args(["-c", replay])), "failed again");
    assert!(!sandbox.path().join("pwned").exists());

    let xml = sandbox.read("junit.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(xml.descendants().filter(roxmltree::Node::is_element).count(), 4);
    let page = sandbox.read("page.html");
    assert_has(&page, "img src=x");
    assert!(!page.contains("<img"));
}
