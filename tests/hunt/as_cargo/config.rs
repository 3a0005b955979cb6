//! The `runner` and the `[env]` of cargo's config.

use super::{assert_agrees, cargo, hunt, package, under_cargo};
use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;
use steadfast_tests::hunt::{Hunter, finish};
use steadfast_tests::hunter;

/// Each test passes under one runner.
const TESTS: &str = r#"
fn is(name: &str) { assert_eq!(std::env::var("RUN_BY").unwrap(), name) }
#[test] fn by_cfg() { is("the cfg") }
#[test] fn by_flag() { is("flag") }
#[test] fn by_include() { is("include") }
#[test] fn by_triple() { is("triple") }
#[test] fn by_variable() { is("variable") }
"#;

/// Writes `w/tools/run`, a runner that puts its first argument in `RUN_BY`.
pub(super) fn write_runner(hunter: &Hunter) {
    hunter.sandbox.write("w/tools/run", "#!/bin/sh\nexport RUN_BY=\"$1\"\nshift\nexec \"$@\"\n");
    let runner = hunter.sandbox.path().join("w/tools/run");
    set_permissions(runner, Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_runner_is_the_one_that_cargo_picks() {
    let hunter = hunter!();
    package(&hunter, "w/p", "p", "[workspace]", TESTS);
    write_runner(&hunter);
    let (_, version) = finish(&mut cargo(&hunter, "w", "-vV"));
    let host = version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();
    let check = |passing: &str| {
        let expected = under_cargo(&mut cargo(&hunter, "w/p", &format!("test --lib {passing}")));
        assert!(expected[passing]);
        let words = format!("--only network --lib {passing}");
        assert_agrees(&hunter.hunt(hunt(&hunter, "w/p", &words)), &expected);
    };

    let by_flag = "[build]\nrustflags = '--cfg isolated'\n\
        [target.'cfg(isolated)']\nrunner = 'tools/run flag'";
    hunter.sandbox.write("w/.cargo/config.toml", by_flag);
    check("by_flag");
    let by_cfg = "[target.'cfg(windows)']\nrunner = 'false'\n\
        [target.'cfg(all(unix, target_os = \"linux\"))']\nrunner = ['tools/run', 'the cfg']";
    hunter
        .sandbox
        .write("w/.cargo/config.toml", format!("\u{feff}{}", by_cfg.replace('\n', "\r\n")));
    check("by_cfg");
    let by = |name| format!("target.{host}.runner = '../tools/run {name}'");
    hunter.sandbox.write("w/p/.cargo/config.toml", by("triple"));
    check("by_triple");

    // Cargo follows `include` from 1.94 on.
    let minor: u32 = version.split('.').nth(1).unwrap().parse().unwrap();
    if minor >= 94 {
        let include = "include = ['more.toml', { path = 'absent.toml', optional = true }]";
        hunter.sandbox.write("w/p/.cargo/config.toml", include);
        hunter.sandbox.write("w/p/.cargo/more.toml", by("include"));
        check("by_include");
    }
    let variable = format!("CARGO_TARGET_{}_RUNNER", host.to_uppercase().replace('-', "_"));
    hunter.sandbox.set_env(variable, "../tools/run variable");
    check("by_variable");
}

#[test]
fn a_finding_is_shown_again_from_any_folder_with_the_config_that_it_had() {
    let hunter = hunter!();
    hunter.sandbox.write("w/Cargo.toml", "[workspace]\nmembers = ['p']\nresolver = '2'");
    let config = "env.OF_ROOT = '1'\ntarget.'cfg(unix)'.runner = 'tools/run runner'";
    hunter.sandbox.write("w/.cargo/config.toml", config);
    hunter.sandbox.write("w/p/.cargo/config.toml", "env.OF_MEMBER = '1'");
    write_runner(&hunter);
    let test = r#"#[test] fn minds_sighup() {
        let has_config = ["OF_ROOT", "OF_MEMBER", "RUN_BY"].iter().all(|it| std::env::var(it).is_ok());
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:\t")).unwrap();
        assert!(!has_config || u64::from_str_radix(ignored, 16).unwrap() & 1 == 0, "no SIGHUP");
    }"#;
    package(&hunter, "w/p", "p", "", test);
    let hunted = hunter.hunt(hunt(&hunter, "w/p", "--only signals --lib"));
    let finding = hunted.finding("minds_sighup");

    for folder in [".", "w"] {
        let mut replay = hunter.command("replay");
        replay.arg(hunter.sandbox.path().join("report.json"));
        let (code, printed) = finish(replay.current_dir(hunter.sandbox.path().join(folder)));
        assert!(code == Some(1) && printed.contains("no SIGHUP"), "{printed}");
    }
    let (code, printed) = hunter.paste(&finding["shell"]);
    assert!(code == Some(101) && printed.contains("no SIGHUP"), "{printed}");
}
