//! The tests of an archive get what nextest gives them.

use super::config::write_runner;
use super::{cargo, hunt, package};
use std::collections::BTreeMap;
use steadfast_tests::hunt::finish;
use steadfast_tests::hunter;

/// Fails, so that both nextest and the hunt show what it prints.
const TELLS: &str = r#"#[test] fn tells() {
    assert!(std::env::var("NEXTEST_TEST_NAME").is_ok());
    std::env::vars().for_each(|(name, value)| println!("has {name}={value}"));
    panic!()
}"#;

/// These have a run's id or the folder that it unpacked into.
const OF_THE_RUN: [&str; 4] = ["_RUN_ID", "_ATTEMPT_ID", "BIN_EXE_", "LD_LIBRARY_PATH"];

fn variables(printed: &str) -> BTreeMap<&str, &str> {
    printed.lines().filter_map(|line| line.trim().strip_prefix("has ")?.split_once('=')).collect()
}

#[test]
fn an_archives_test_has_nextests_variables_and_cargos_config_with_no_toolchain() {
    if !steadfast_tests::tools::found(&["cargo-nextest"]) {
        return;
    }
    let hunter = hunter!();
    package(&hunter, "w", "my-tool", "[workspace]", "");
    hunter.sandbox.write("w/src/main.rs", "fn main() {}");
    hunter.sandbox.write("w/tests/it.rs", TELLS);
    let config = "target.'cfg(target_os = \"linux\")'.runner = 'tools/run runner'\n[env]\n\
        MY_PLAIN = 'a'\nMY_KEPT = 'b'\nMY_FORCED = { value = 'c', force = true }\n\
        MY_PATH = { value = 'tools', relative = true }";
    hunter.sandbox.write("w/.cargo/config.toml", config);
    write_runner(&hunter);
    hunter.sandbox.set_env("MY_KEPT", "outer").set_env("MY_FORCED", "outer");
    let (code, printed) =
        finish(&mut cargo(&hunter, "w", "nextest archive --archive-file ../t.tar.zst"));
    assert_eq!(code, Some(0), "{printed}");
    let words = "nextest run -j1 --archive-file ../t.tar.zst --workspace-remap .";
    let (_, printed) = finish(&mut cargo(&hunter, "w", words));
    let mut expected = variables(&printed);
    let is_given = |name: &str| {
        ["NEXTEST", "CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "MY_", "RUN_BY"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    // No nextest runs, so there is no version of it to tell.
    expected.retain(|name, _| {
        is_given(name) && !(name.starts_with("NEXTEST") && name.ends_with("VERSION"))
    });
    assert_eq!((expected["MY_KEPT"], expected["RUN_BY"]), ("outer", "runner"), "{printed}");

    let mut command = hunt(&hunter, "w", "--only leaks --archive ../t.tar.zst");
    let hunted = hunter.hunt(command.env("RUSTC", "/nonexistent").env("CARGO", "/nonexistent"));
    let output = hunted.test("tells")["failures"][0]["output"].as_str().expect(&hunted.printed);
    let found = variables(output);
    for (name, value) in expected {
        assert!(found.contains_key(name), "no {name} in {output}");
        if !OF_THE_RUN.iter().any(|part| name.contains(part)) {
            assert_eq!(found[name], value, "{name}");
        }
    }
    let not_tried = hunted.report["not_tried"].to_string();
    assert!(not_tried.contains("it reads NEXTEST_TEST_NAME"), "{not_tried}");
}
