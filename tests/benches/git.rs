//! Building and copying repositories, beside plain calls of git.
//!
//! Each commit adds one small file. Every time includes making the directory, and none its removal.

use std::process::Command;
use steadfast_fixtures::{Repo, Sandbox};
use steadfast_tests::bench::{medians, row, time};
use tempfile::TempDir;

const PEER: &str = "git init, config, add, commit";

fn changes(commits: usize) -> impl Iterator<Item = [String; 3]> {
    (1..=commits).map(|n| [format!("file{n}.txt"), format!("{n}\n"), format!("commit {n}")])
}

fn plain(commits: usize) -> TempDir {
    let directory = TempDir::new().unwrap();
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args(args).current_dir(&directory);
        // Whatever the caller has set must neither slow the peer down nor aim it elsewhere.
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"GIT_") && name != "GIT_EXEC_PATH" {
                git.env_remove(name);
            }
        }
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = git.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    git(&["init", "--quiet"]);
    git(&["config", "user.name", "Test"]);
    git(&["config", "user.email", "test@example.com"]);
    for [file, text, message] in changes(commits) {
        std::fs::write(directory.path().join(&file), text).unwrap();
        git(&["add", &file]);
        git(&["commit", "--quiet", "--message", &message]);
    }
    directory
}

fn one_by_one(commits: usize) -> Repo {
    let repo = Sandbox::new().repo("app");
    for [file, text, message] in changes(commits) {
        repo.write(file, text).commit(message);
    }
    repo
}

fn imported(commits: usize) -> Repo {
    let repo = Sandbox::new().repo("app");
    let mut history = repo.history();
    for [file, text, message] in changes(commits) {
        history.write(file, text).commit(message);
    }
    history.import();
    repo
}

fn main() {
    steadfast_tests::bench::only_under_cargo_bench();
    for (commits, rounds) in [(5, 31), (100, 7)] {
        let (loose, packed) = (one_by_one(commits), imported(commits));
        let copy = |built: &Repo| built.copy_into(&Sandbox::new(), "app");
        assert_eq!([copy(&loose).head(), copy(&packed).head()], [loose.head(), loose.head()]);
        let [peer, one_by_one, imported, loose_copy, packed_copy] = medians(
            rounds,
            [
                &mut || time(|| plain(commits)),
                &mut || time(|| one_by_one(commits)),
                &mut || time(|| imported(commits)),
                &mut || time(|| copy(&loose)),
                &mut || time(|| copy(&packed)),
            ],
        );
        row(&format!("a repo with {commits} commits, by commit()"), one_by_one, PEER, peer);
        row(&format!("a repo with {commits} commits, by history()"), imported, PEER, peer);
        row(&format!("a copy of {commits} commits made by commit()"), loose_copy, PEER, peer);
        row(&format!("a copy of {commits} commits made by history()"), packed_copy, PEER, peer);
    }
}
