//! A job that cannot be done exits with 2 and says why.

use rstest::rstest;
use steadfast_tests::hunt::finish;
use steadfast_tests::hunter;

#[rstest]
#[case("flake-hunt --budgett 3s", "--budget")]
#[case("flake-hunt --budget soon", "soon")]
#[case("flake-hunt -j0", "--jobs")]
#[case("flake-hunt --only signal", "signals")]
#[case("flake-hunt --without umask-77 -- true", "did you mean `umask-077`")]
#[case("flake-hunt --lib -- true", "a command is hunted as it is")]
#[case("flake-hunt -- --nocapture", "put flags before the `--`")]
#[case("flake-hunt -- ./missing", "cannot start")]
#[case("flake-hunt --report . -- true", "director")]
#[case("flake-hunt --manifest-path none/Cargo.toml", "Pass --manifest-path")]
#[case("replay none.json", "cannot read the report none.json")]
fn bad_input_is_named(#[case] words: &str, #[case] says: &str) {
    let (code, printed) = finish(&mut hunter!().command(words));
    assert!(code == Some(2) && printed.contains(says), "{code:?}: {printed}");
}

#[test]
fn a_bad_timeout_scale_is_named() {
    let hunter = hunter!();
    hunter.sandbox.set_env("STEADFAST_TIMEOUT_SCALE", "2x");
    let (code, printed) = finish(&mut hunter.command("flake-hunt -- true"));
    assert!(code == Some(2) && printed.contains("a number above 0"), "{printed}");
}

#[test]
fn a_filter_that_matches_nothing_is_an_error() {
    let hunter = hunter!();
    let (code, printed) = finish(&mut hunter.on_specimen("hunt", "--test causes --exact always"));
    assert!(code == Some(2) && printed.contains("no test matches `always`"), "{printed}");
}

#[test]
fn a_build_error_is_shown() {
    let hunter = hunter!();
    hunter.sandbox.write("Cargo.toml", "[package]\nname = 'p'\nedition = '2024'\n[workspace]");
    hunter.sandbox.write("src/lib.rs", "fn f() { missing() }");
    let (code, printed) = finish(&mut hunter.command("flake-hunt"));
    assert_eq!(code, Some(2));
    assert!(printed.contains("cannot find function `missing`"), "{printed}");
    assert!(printed.contains("the tests do not build"), "{printed}");
}

#[test]
fn cargos_name_for_the_subcommand_is_passed_over() {
    let (code, printed) = finish(&mut hunter!().command("steadfast flake-hunt --help"));
    assert!(code == Some(0) && printed.contains("cargo steadfast flake-hunt"), "{printed}");
}

#[test]
fn a_test_gets_the_directory_and_variables_that_cargo_gives_it() {
    let hunter = hunter!();
    hunter.sandbox.write("Cargo.toml", "[workspace]\nmembers = ['p']\nresolver = '3'");
    hunter.sandbox.write(".cargo/config.toml", "[env]\nFROM_CONFIG = 'yes'");
    hunter.sandbox.write("p/Cargo.toml", "[package]\nname = 'p'\nedition = '2024'");
    let test = r#"#[test] fn sees() {
        assert_eq!(std::env::var("FROM_CONFIG").unwrap(), "yes");
        assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "p");
        assert!(std::path::Path::new("src/lib.rs").exists());
    }
    #[test] #[ignore] fn left_out() { panic!() }"#;
    hunter.sandbox.write("p/src/lib.rs", test);
    let hunted = hunter.hunt(hunter.command("flake-hunt --only network --report report.json"));
    hunted.assert_sound("sees");
    assert!(hunted.printed.contains("not tried: 1 ignored test"), "{}", hunted.printed);
    assert_eq!((hunted.code, hunted.tests().len()), (Some(0), 1));
}

#[test]
fn no_value_of_the_users_environment_reaches_the_report() {
    let hunter = hunter!();
    hunter.sandbox.set_env("API_TOKEN", "hunter2-secret");
    let hunted = hunter.hunt(hunter.on_specimen("hunt", "--test conditions --only locale colour"));
    assert_eq!(hunted.code, Some(1));
    assert!(!hunter.sandbox.read("report.json").contains("hunter2-secret"));
}

#[test]
fn a_hunt_that_could_try_nothing_passes_only_as_a_partial_one() {
    let hunter = hunter!();
    let code = |words| hunter.hunt(hunter.on_command(words, &["true"])).code;
    assert_eq!([code("--only custom"), code("--only custom --partial")], [Some(2), Some(0)]);
}

#[test]
fn a_replay_command_outlives_a_later_hunt() {
    let hunter = hunter!();
    let hunt = |script| {
        finish(hunter.command("flake-hunt --only network --").args(["sh", "-c", script])).1
    };
    let printed = hunt(r#"[ -z "$http_proxy" ]"#);
    hunt("true");
    let replay = printed.lines().find_map(|line| line.trim().strip_prefix("replay: "));
    let (code, printed) = hunter.paste(&replay.expect(&printed).into());
    assert!(code == Some(1) && printed.contains("failed again"), "{printed}");
}
