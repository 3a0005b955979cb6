//! Published crates for the benchmarks. Cargo fetches them, and they stay in the target directory.

use crate::hunt::ended;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use steadfast_fixtures::Process;

/// Has `command` run in the crate. The suites look for their helper programs in their own `target`.
pub fn in_crate<'a>(command: &'a mut Command, directory: &Path) -> &'a mut Command {
    // As cargo does for a dependency: these crates deny warnings that are newer than they are.
    command
        .current_dir(directory)
        .env_remove("CARGO_TARGET_DIR")
        .env("RUSTFLAGS", "--cap-lints=allow")
}

/// The standard output of `command`, which must succeed in the crate.
pub fn run(command: &mut Command, directory: &Path) -> String {
    // duct's tests leave processes behind, which hold the output open until this is dropped.
    let process = Process::spawn(in_crate(command, directory));
    assert_eq!(ended(&process).0, Some(0), "{command:?} failed:\n{}", process.output());
    process.stdout()
}

/// A copy of the crate, below `builds`, that is a workspace of its own.
pub fn fetch(builds: &str, name: &str, version: &str) -> PathBuf {
    let root = Path::new(builds).join("published");
    let copy = root.join(format!("{name}-{version}"));
    if copy.exists() {
        return copy;
    }
    fs::create_dir_all(&root).unwrap();
    let asking = tempfile::tempdir_in(&root).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = 'asking'\n[lib]\npath = 'lib.rs'\n\
         [dependencies]\n{name} = '={version}'\n"
    );
    fs::write(asking.path().join("Cargo.toml"), manifest).unwrap();
    run(Command::new(env!("CARGO")).args(["vendor", "--respect-source-config"]), asking.path());
    let fetched = asking.path().join("vendor").join(name);
    let manifest = fs::read_to_string(fetched.join("Cargo.toml")).unwrap();
    fs::write(fetched.join("Cargo.toml"), manifest + "\n[workspace]\n").unwrap();
    fs::rename(fetched, &copy).unwrap();
    copy
}
