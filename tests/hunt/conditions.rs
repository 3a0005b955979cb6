//! Each condition really reaches a test, is named alone, and can be had again.

use crate::blamed;
use rstest::rstest;
use serde_json::Value;
use std::process::Command;
use steadfast_tests::hunt::{Hunted, Hunter, finish};
use steadfast_tests::{hunter, tools};

/// A laptop: git knows who its user is, and `$HOME` has things in it.
fn on_a_laptop() -> Hunter {
    let hunter = hunter!();
    let home = hunter.sandbox.home();
    std::fs::write(home.join(".gitconfig"), "[user]\nname = Me\nemail = me@example.invalid")
        .unwrap();
    std::fs::write(home.join(".profile"), "# mine").unwrap();
    hunter.sandbox.set_env("USER", "me").set_env("SHELL", "/bin/sh").set_env("RUST_BACKTRACE", "0");
    hunter
}

/// Takes out of `command` what the sandbox tells git, which would hide the global config.
fn as_on_a_laptop(command: &mut Command) -> &mut Command {
    let names = command.get_envs().map(|(name, _)| name.to_string_lossy().into_owned());
    let is_pin = |name: &String| {
        name.starts_with("GIT_") && !name.ends_with("NOSYSTEM") && name != "GIT_EXEC_PATH"
    };
    for name in names.filter(is_pin).collect::<Vec<_>>() {
        command.env_remove(name);
    }
    command
}

fn why_not(hunted: &Hunted, condition: &str) -> Option<String> {
    let conditions = hunted.report["conditions"].as_array().unwrap();
    let entry = conditions.iter().find(|entry| entry["name"] == condition).expect(condition);
    entry["not_tried"].as_str().map(String::from)
}

#[rstest]
fn each_planted_test_is_blamed_on_its_own_condition(
    #[values("signals", "inherited", "git", "paths", "locale", "network", "machine")] family: &str,
) {
    if family == "machine" && std::thread::available_parallelism().unwrap().get() == 1 {
        return tools::skipped("it needs two CPUs");
    }
    let hunter = on_a_laptop();
    let words = format!("--test conditions --only {family} {family}::");
    let hunted = hunter.hunt(as_on_a_laptop(&mut hunter.on_specimen("hunt", &words)));

    for test in hunted.tests() {
        let name = test["name"].as_str().unwrap();
        let condition = name.rsplit("::").next().unwrap().replace('_', "-");
        if let Some(reason) = why_not(&hunted, &condition) {
            tools::skipped(&format!("{condition}: {reason}"));
            continue;
        }
        let finding = hunted.finding(name);
        assert_eq!(blamed(finding), condition, "{}", hunted.printed);
        let notes = ["sigchld-ignored", "sigchld-blocked", "home-unset", "home-missing"];
        let verdict = if notes.contains(&condition.as_str()) { "steady" } else { "flaky" };
        assert_eq!((&finding["kind"], &test["verdict"]), (&"environment".into(), &verdict.into()));
        assert_eq!(finding["without_trigger"]["failed"], 0);

        if let Value::String(line) = &finding["shell"] {
            let mut shell = hunter.sandbox.command("sh");
            let (code, printed) = finish(as_on_a_laptop(&mut shell).args(["-c", line]));
            assert!(code == Some(101) && printed.contains("1 failed"), "{line}\n{printed}");
        }
    }
    assert_eq!(hunted.code, Some(1));
}

#[test]
fn what_the_machine_lacks_is_listed_with_the_reason() {
    let hunter = hunter!();
    hunter.sandbox.set_env("TZDIR", hunter.sandbox.path());
    let hunted = hunter.hunt(hunter.on_command("--only locale --without term-dumb", &["true"]));
    assert!(why_not(&hunted, "zone-west").unwrap().contains("install tzdata"));
    assert!(hunted.printed.contains("not tried: zone-west: the time zone America/Los_Angeles"));
    assert_eq!(why_not(&hunted, "term-dumb").unwrap(), "left out on request");
    assert_eq!(why_not(&hunted, "colour-on"), None);
    assert!(hunted.printed.contains("steady means: passed alone, under "), "{}", hunted.printed);
}

#[test]
fn the_manual_has_every_condition() {
    let hunter = hunter!();
    let hunted = hunter.hunt(hunter.on_command("--only network", &["true"]));
    let manual = include_str!("../../docs/conditions.md");
    for condition in hunted.report["conditions"].as_array().unwrap() {
        let name = format!("`{}`", condition["name"].as_str().unwrap());
        assert!(manual.contains(&name), "docs/conditions.md lacks {name}");
    }
}

#[test]
fn one_seed_gives_one_plan() {
    let mixes = |seed: u32| {
        let hunter = hunter!();
        let log = r#"echo "$TZ $TERM $COLUMNS $NO_COLOR $LANG" >> "$OUTSIDE/log""#;
        hunter.hunt(
            hunter.on_command(&format!("-j1 --only locale --seed {seed}"), &["sh", "-c", log]),
        );
        hunter.witnessed("log")
    };
    let first = mixes(1);
    assert_eq!(first, mixes(1));
    assert_ne!(first, mixes(2));
}
