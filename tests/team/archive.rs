//! Hunting from a cargo-nextest archive.

use crate::project::{SURE, checkout, findings, hunt, names, on_path, report, sure_findings};
use crate::sample::{assert_has, expect};

const SURROUNDINGS: &str = r#"
#[test]
fn adds_up_its_surroundings() {
    let var = |name| std::env::var(name).expect(name);
    assert_eq!([var("CARGO_PKG_VERSION"), var("FROM_BUILD")], ["1.2.3", "yes"]);
    assert!(std::fs::exists("tests/surroundings.rs").unwrap());
    assert!(std::fs::exists(var("CARGO_MANIFEST_DIR") + "/Cargo.toml").unwrap());
    assert!(std::fs::exists(var("OUT_DIR") + "/made").unwrap());
    assert!(std::fs::exists(var("CARGO_BIN_EXE_team")).unwrap());
}
"#;

const BUILD: &str = r#"fn main() {
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made", "").unwrap();
    println!("cargo:rustc-env=FROM_BUILD=yes");
}"#;

#[test]
fn an_archive_is_hunted_in_another_checkout_with_no_toolchain() {
    if !steadfast_tests::tools::found(&["cargo-nextest"]) {
        return;
    }
    let built = checkout();
    built.write("tests/surroundings.rs", SURROUNDINGS).write("build.rs", BUILD);
    built.write("src/main.rs", "fn main() {}").commit("Add a program and a build script");
    let words = ["nextest", "archive", "--archive-file", "../tests.tar.zst"];
    expect(0, built.command("cargo").args(words));
    let repo = built.clone_as("elsewhere");
    std::fs::remove_dir_all(built.path()).unwrap();
    let bare = repo.sandbox().path().join("bare");
    std::fs::create_dir(&bare).unwrap();
    for program in ["git", "true"] {
        std::os::unix::fs::symlink(on_path(program).unwrap(), bare.join(program)).unwrap();
    }
    let hunt = |repo, words: &str| {
        let mut command = hunt(repo, words);
        command.env("PATH", &bare).env_remove("CARGO_HOME").env_remove("RUSTUP_HOME");
        command
    };

    let printed = expect(1, &mut hunt(&repo, &format!("{SURE} --archive ../tests.tar.zst")));
    assert_has(&printed, "target/debug/team compiled in");
    let report = report(&repo);
    assert_eq!(findings(&report), sure_findings());
    assert_eq!(names(&report).last(), Some(&"adds_up_its_surroundings"));
    assert_eq!(report["tests"][4]["verdict"], "steady", "{printed}");
    assert_eq!(repo.git(["status", "--porcelain", "--ignored"]), "");

    hunt(&repo, "--only network --archive ../tests.tar.zst --shard 1/99").output().unwrap();
    assert_eq!(crate::project::report(&repo)["whole_suite"], true);

    let whole = std::fs::read(repo.sandbox().path().join("tests.tar.zst")).unwrap();
    repo.sandbox().write("cut.tar.zst", &whole[..1000]);
    assert_has(&expect(2, &mut hunt(&repo, "--archive ../cut.tar.zst")), "a whole .tar.zst");
}

#[test]
fn what_is_no_archive_is_named() {
    let repo = checkout();
    assert_has(&expect(2, &mut hunt(&repo, "--archive absent")), "absent");
    assert_has(&expect(2, &mut hunt(&repo, "--archive Cargo.lock")), "`cargo nextest archive`");
}
