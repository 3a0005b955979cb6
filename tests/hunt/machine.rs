//! Machines that allow more or less protection, and a checkout to protect on them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use steadfast_fixtures::Repo;
use steadfast_tests::hunt::{Hunted, Hunter, ended, finish, specimen};
use steadfast_tests::tools::skipped;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Machine {
    /// This one, as it is.
    Open,
    /// As under Docker's default profile.
    NoNamespaces,
    /// Nor Landlock.
    NoProtection,
}

impl Machine {
    /// The hunter's program, as started on this machine.
    pub(crate) fn command(self, hunter: &Hunter) -> Command {
        let denied = match self {
            Machine::Open => return hunter.command(""),
            Machine::NoNamespaces => "namespaces",
            Machine::NoProtection => "all",
        };
        let mut command = hunter.sandbox.command(deny());
        command.args([denied, hunter.program]);
        command
    }

    /// `flake-hunt` with these words, in `repo`, on a shell script.
    pub(crate) fn on_script(
        self,
        hunter: &Hunter,
        repo: &Repo,
        words: &str,
        script: &str,
    ) -> Command {
        let mut command = self.command(hunter);
        add_hunt(&mut command, hunter, repo, words, &["sh", "-c", script]);
        command
    }
}

fn deny() -> &'static Path {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    BUILT.get_or_init(|| {
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("deny");
        // Under nextest, other processes build and run it at the same time.
        let draft = program.with_extension(std::process::id().to_string());
        let (code, printed) =
            finish(Command::new("cc").arg(specimen("deny.c")).arg("-o").arg(&draft));
        assert_eq!(code, Some(0), "{printed}");
        std::fs::rename(draft, &program).unwrap();
        program
    })
}

/// Whether this machine allows overlays. If not, the test should return.
#[must_use]
pub(crate) fn has_overlays() -> bool {
    let tried = Command::new("unshare").args(["-Urm", "true"]).output();
    let has = tried.is_ok_and(|tried| tried.status.success());
    if !has {
        skipped("it needs user namespaces");
    }
    has
}

/// Makes the hunter's `command` hunt `hunted` in `repo`.
pub(crate) fn add_hunt(
    command: &mut Command,
    hunter: &Hunter,
    repo: &Repo,
    words: &str,
    hunted: &[impl AsRef<OsStr>],
) {
    command.arg("flake-hunt").args(words.split_whitespace()).current_dir(repo.path());
    command.arg("--report").arg(hunter.sandbox.path().join("report.json")).arg("--").args(hunted);
}

/// A checkout with work in it that is not committed, and a HOME with a dotfile.
pub(crate) fn checkout(hunter: &Hunter) -> Repo {
    let repo = hunter.sandbox.repo("checkout");
    repo.write("tracked", "1").write("src/deep/file", "1").commit("work");
    repo.write("tracked", "2").write("untracked", "3");
    std::fs::write(hunter.sandbox.home().join(".apprc"), "precious\n").unwrap();
    repo
}

/// Every name in the sandbox's folders and in its HOME, and every file's checksum.
pub(crate) fn contents(hunter: &Hunter) -> String {
    let list = r#"find ./*/ "$HOME" -print -type f -exec cksum {} + | sort"#;
    hunter.paste(&list.into()).1
}

/// Runs a hunt to its end, whatever its exit status, and checks that it changed nothing.
#[track_caller]
pub(crate) fn hunt_harmlessly(hunter: &Hunter, command: Command) -> Hunted {
    let before = contents(hunter);
    let (code, printed) = ended(&steadfast_fixtures::Spawn::new(command).merge_output().start());
    assert_eq!(contents(hunter), before, "{printed}");
    assert!(hunter.sandbox.path().join("report.json").exists(), "{printed}");
    Hunted { code, printed, report: hunter.report() }
}
