//! No condition turns a sloppy test against the user's files.

use proptest::prelude::*;
use std::{env, fs};
use steadfast_fixtures::Repo;
use steadfast_tests::hunt::{Hunted, Hunter};
use steadfast_tests::hunter;

/// A checkout with work in it that is not committed.
fn checkout(hunter: &Hunter) -> Repo {
    let repo = hunter.sandbox.repo("checkout");
    repo.write("tracked", "1").commit("work");
    repo.write("tracked", "2").write("untracked", "3");
    repo
}

/// Every file below the sandbox's folder and its HOME, with its checksum.
fn contents(hunter: &Hunter) -> String {
    let list = r#"find checkout "$HOME" -type f -exec cksum {} + | sort"#;
    hunter.paste(&list.into()).1
}

fn hunt_in(hunter: &Hunter, repo: &Repo, family: &str, words: &[&str]) -> Hunted {
    let before = contents(hunter);
    let mut command = hunter.command(&format!("flake-hunt --only {family} --report"));
    command.arg(hunter.sandbox.path().join("report.json")).arg("--").args(words);
    let hunted = hunter.hunt(command.current_dir(repo.path()));
    assert_eq!(contents(hunter), before);
    hunted
}

#[test]
fn git_dir_does_not_make_the_checkout_a_work_tree() {
    let hunter = hunter!();
    // With GIT_DIR alone, git takes the current directory for the work tree.
    let script = r#"[ "$GIT_DIR" ] || exit 0
        git clean -fdxq; git add -A; git reset -q --hard
        unset GIT_WORK_TREE; git clean -fdxq"#;
    let hunted = hunt_in(&hunter, &checkout(&hunter), "git", &["sh", "-c", script]);
    assert_eq!(hunted.tests()[0]["verdict"], "flaky");
}

#[test]
fn the_users_git_config_is_never_written() {
    let hunter = hunter!();
    fs::write(hunter.sandbox.home().join(".gitconfig"), "[user]\nname = Me\n").unwrap();
    let script = "! git config --global fetch.prune || { git config --global user.name X; false; }";
    let hunted = hunt_in(&hunter, &checkout(&hunter), "git", &["sh", "-c", script]);
    assert_eq!(hunted.tests()[0]["verdict"], "flaky");
}

#[test]
fn no_word_of_a_spaced_tmpdir_is_anything_of_value() {
    let hunter = hunter!();
    let script = r#"
        case $TMPDIR in *' '*) ;; *) exit 0; esac
        for word in $TMPDIR; do
            case $word in /*/sfhunt-*/*/*) ;; *) echo "outside: $word" >> "$OUTSIDE/words"; esac
            if [ -e "$word" ]; then echo "exists: $word"; else echo harmless; fi >> "$OUTSIDE/words"
        done"#;
    hunt_in(&hunter, &checkout(&hunter), "paths", &["sh", "-c", script]);
    let words = hunter.witnessed("words");
    assert!(words.lines().all(|line| line == "harmless"), "{words}");
}

#[test]
fn an_empty_home_keeps_the_toolchain() {
    let hunter = hunter!();
    let script =
        r#"[ "$HOME" = "$0" ] || echo "$CARGO_HOME $RUSTUP_HOME $(ls -A ~)" > "$OUTSIDE/seen""#;
    let home = hunter.sandbox.home().to_str().unwrap();
    let mut command = hunter.on_command("--only paths", &["sh", "-c", script, home]);
    hunter.hunt(command.env_remove("CARGO_HOME").env_remove("RUSTUP_HOME"));
    assert_eq!(hunter.witnessed("seen"), format!("{home}/.cargo {home}/.rustup \n"));
}

/// The hunted command is this same test, which then plays a user's.
#[test]
fn a_provoked_failure_writes_no_snapshot_and_no_regression_file() {
    const NAME: &str = "harm::a_provoked_failure_writes_no_snapshot_and_no_regression_file";
    if env::var_os("PLAY").is_some() {
        return fail_under_a_proxy();
    }
    let hunter = hunter!();
    let repo = checkout(&hunter);
    hunter.sandbox.set_env("PLAY", "1").set_env("INSTA_WORKSPACE_ROOT", repo.path());
    let this = env::current_exe().unwrap();
    let hunted = hunt_in(&hunter, &repo, "network", &[this.to_str().unwrap(), "--exact", NAME]);
    assert_eq!(hunted.tests()[0]["verdict"], "flaky");

    hunter.sandbox.run(repo.command(this).args(["--exact", NAME]).env("http_proxy", ""));
    let written = repo.git(["status", "--short", "--untracked-files=all"]);
    assert!(written.contains("regressions") && written.contains(".snap.new"), "{written}");
}

fn fail_under_a_proxy() {
    if env::var_os("http_proxy").is_none() {
        return;
    }
    let file = proptest::test_runner::FileFailurePersistence::Direct("regressions");
    let config = ProptestConfig::with_failure_persistence(file);
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        proptest!(config, |(number in 0..1)| prop_assert!(number > 0));
    }));
    insta::assert_snapshot!("a new snapshot");
}
