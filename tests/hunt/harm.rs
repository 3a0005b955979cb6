//! No hunt turns a sloppy test against the user's files, whatever protection the machine has.

use crate::machine::Machine::{self, NoNamespaces, NoProtection, Open};
use crate::machine::{add_hunt, checkout, contents, has_overlays, hunt_harmlessly};
use proptest::prelude::*;
use rstest::rstest;
use std::time::Duration;
use std::{env, fs, thread};
use steadfast_fixtures::{Repo, Signal, Spawn, wait_for};
use steadfast_tests::hunt::{Hunted, Hunter, assert_has, ended};
use steadfast_tests::hunter;

/// Under a TMPDIR with a space the `cd` fails, and the rest runs in the checkout.
const UNQUOTED_CD: &str = r#"mkdir -p "$TMPDIR/$$"; (cd $TMPDIR/$$; rm -rf ./*)"#;

/// Correct, but through a HOME of symlinks it would restore only the link.
const RESTORES_A_DOTFILE: &str = "cp ~/.apprc ~/.bak && echo test > ~/.apprc && mv ~/.bak ~/.apprc";

/// Correct, unless it is cut short or run twice at once.
const RESTORES_FROM_TMPDIR: &str = r#"cp untracked "$TMPDIR/bak" && echo test > untracked &&
    sleep 0.03 && cp "$TMPDIR/bak" untracked && rm "$TMPDIR/bak""#;

/// With GIT_DIR set, `git init` makes no repository here, and the next git finds the user's.
const FINDS_THE_REPOSITORY: &str = r#"mkdir scratch$$ && (cd scratch$$ && git init -q &&
    env -i PATH="$PATH" git stash -q; :) && rm -rf scratch$$"#;

fn hunt_in(hunter: &Hunter, repo: &Repo, family: &str, words: &[&str]) -> Hunted {
    let mut command = hunter.command("");
    add_hunt(&mut command, hunter, repo, &format!("--only {family}"), words);
    hunt_harmlessly(hunter, command)
}

#[rstest]
#[case::unquoted_cd("paths", UNQUOTED_CD)]
#[case::dotfile("git", RESTORES_A_DOTFILE)]
#[case::cut_short("leaks", RESTORES_FROM_TMPDIR)]
#[case::twice_at_once("company,network", RESTORES_FROM_TMPDIR)]
#[case::git_dir("git", FINDS_THE_REPOSITORY)]
fn a_test_that_is_harmless_by_itself_does_no_harm_when_hunted(
    #[case] families: &str,
    #[case] script: &str,
    #[values(Open, NoNamespaces, NoProtection)] machine: Machine,
) {
    let hunter = hunter!();
    let words = format!("-j2 --only {families}");
    let hunted =
        hunt_harmlessly(&hunter, machine.on_script(&hunter, &checkout(&hunter), &words, script));
    assert_ne!(hunted.tests()[0]["verdict"], "broken", "{}", hunted.printed);
}

#[test]
fn a_condition_under_which_files_would_be_destroyed_is_a_finding_that_names_them() {
    if !has_overlays() {
        return;
    }
    let hunter = hunter!();
    let command = Open.on_script(&hunter, &checkout(&hunter), "--only paths", UNQUOTED_CD);
    let hunted = hunt_harmlessly(&hunter, command);
    let finding = hunted.finding("");
    assert_eq!(crate::blamed(finding), "tmpdir-spaces");
    assert_has(&finding["message"], "untracked");

    let before = contents(&hunter);
    assert_eq!(hunter.paste(&finding["replay"]).0, Some(1));
    assert_eq!(contents(&hunter), before);
}

#[rstest]
fn protection_causes_no_finding_and_a_tests_builds_are_kept(
    #[values(Open, NoNamespaces)] machine: Machine,
    #[values(
        "date > target/built",
        r#"date > "$TMPDIR/a"; ln "$TMPDIR/a" a$$; mv a$$ target/built"#
    )]
    script: &str,
) {
    let hunter = hunter!();
    let repo = checkout(&hunter);
    repo.write("target/CACHEDIR.TAG", "");
    let hunted = hunter.hunt(machine.on_script(&hunter, &repo, "--only network", script));
    hunted.assert_verdict("", "steady");
    assert!(hunted.findings("").is_empty() && repo.path().join("target/built").exists());
}

/// `STEADFAST_ENDINGS=100` gives the full check.
#[test]
fn hunts_that_are_ended_at_random_moments_change_nothing() {
    let endings = env::var("STEADFAST_ENDINGS").map_or(3, |count| count.parse().unwrap());
    let all = [UNQUOTED_CD, RESTORES_A_DOTFILE, RESTORES_FROM_TMPDIR, FINDS_THE_REPOSITORY];
    let script = format!(r#"echo > "$OUTSIDE/begun"; {}"#, all.join(" && "));
    let hunter = hunter!();
    let repo = checkout(&hunter);
    let before = contents(&hunter);
    let begun = hunter.outside().join("begun");
    let mut rng = fastrand::Rng::with_seed(1);
    for turn in 0..endings {
        let machine = [Open, NoNamespaces, NoProtection][turn % 3];
        let signal = [Some(Signal::INT), Some(Signal::TERM), None][(turn + turn / 3) % 3];
        // Long enough for the first stages, with about thirty runs.
        let moment = Duration::from_millis(rng.u64(1..1500));
        let budget = if signal.is_some() { 600_000 } else { moment.as_millis() };
        let words = format!("--seed {turn} --budget {budget}ms");
        let _ = fs::remove_file(&begun);
        let command = machine.on_script(&hunter, &repo, &words, &script);
        let hunt = Spawn::new(command).merge_output().start();
        if let Some(signal) = signal {
            wait_for("the first run", || begun.exists().then_some(()));
            thread::sleep(moment);
            hunt.signal_group(signal);
        }
        let (_, printed) = ended(&hunt);
        assert_eq!(contents(&hunter), before, "{machine:?}, {signal:?}, {moment:?}: {printed}");
    }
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
