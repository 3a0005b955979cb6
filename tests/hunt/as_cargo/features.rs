//! Flags choose the same packages and features as they do for cargo.

use super::{assert_agrees, cargo, hunt, package, under_cargo};
use steadfast_tests::hunt::{Hunter, finish};
use steadfast_tests::hunter;

const FEATURES: &str = "[features]\ndefault = ['usual']\nusual = []\nextra = []\nown = []\n";

/// A test for each feature, whose name has the package's in it.
fn with_features(hunter: &Hunter, folder: &str, name: &str, more: &str) {
    let test = |it| format!("#[cfg(feature = \"{it}\")] #[test] fn {name}_{it}() {{}}\n");
    let tests = ["usual", "extra", "own"].map(test).concat();
    let proxy = "assert!(!cfg!(feature = \"extra\") || std::env::var(\"ALL_PROXY\").is_err())";
    let source = format!("{tests}#[test] fn {name}_always() {{ {proxy} }}");
    package(hunter, folder, name, &format!("{FEATURES}{more}"), &source);
}

#[track_caller]
fn assert_same_tests(hunter: &Hunter, folder: &str, flags: &str) {
    let expected = under_cargo(&mut cargo(hunter, folder, &format!("test --lib {flags}")));
    let hunted = hunter.hunt(hunt(hunter, folder, &format!("--only leaks --lib {flags}")));
    assert_agrees(&hunted, &expected);
}

#[test]
fn under_resolver_1_features_are_those_of_the_package_at_hand() {
    let hunter = hunter!();
    with_features(&hunter, "w", "root", "[workspace]\nmembers = ['member']\nresolver = '1'");
    with_features(&hunter, "w/member", "member", "");
    assert_same_tests(&hunter, "w/member", "--no-default-features --features extra");
    assert_same_tests(&hunter, "w", "--manifest-path member/Cargo.toml --no-default-features");
    assert_same_tests(&hunter, "w", "-p member --no-default-features");
    assert_same_tests(&hunter, "w/member", "--workspace --no-default-features");

    let words = "--only network --lib --no-default-features --features extra";
    let hunted = hunter.hunt(hunt(&hunter, "w/member", words));
    assert_eq!(hunted.code, Some(1), "{}", hunted.printed);
    let (code, printed) = finish(&mut hunter.command("replay report.json"));
    assert!(code == Some(1) && printed.contains("failed again"), "{printed}");
}

#[test]
fn a_package_may_depend_on_itself_and_on_a_namesake() {
    let hunter = hunter!();
    let workspace =
        "[workspace]\nmembers = ['me', 'other']\nexclude = ['old', 'dep']\nresolver = '2'";
    hunter.sandbox.write("w/Cargo.toml", workspace);
    let needs = "[dev-dependencies]\nme = { path = '.', features = ['own'] }\n\
        old = { path = '../old', package = 'me' }\ndep.path = '../dep'";
    with_features(&hunter, "w/me", "me", needs);
    with_features(&hunter, "w/other", "other", "");
    with_features(&hunter, "w/dep", "dep", "");
    hunter.sandbox.write("w/old/Cargo.toml", "[package]\nname = 'me'\nversion = '0.1.0'");
    hunter.sandbox.write("w/old/src/lib.rs", "");
    assert_same_tests(&hunter, "w/me", "");
    assert_same_tests(&hunter, "w", "-p dep");
}
