//! Building a crate that lies outside the workspace, without writing to the checkout.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use steadfast_fixtures::{Process, Wait};

/// A first build on a slow and busy machine.
const BUILD_TIME: Duration = Duration::from_secs(1800);

/// A crate's copy under cargo's scratch directory. While this lives, no other process touches it.
pub(crate) struct Stage {
    pub(crate) directory: PathBuf,
    _lock: File,
}

pub(crate) fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

impl Stage {
    pub(crate) fn new(name: &str) -> Self {
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::create_dir_all(&directory).unwrap();
        let lock = File::create(directory.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        Self { directory, _lock: lock }
    }

    /// Leaves an unchanged file alone, so that cargo has no reason to build it again.
    pub(crate) fn write(&self, file: impl AsRef<Path>, text: &str) {
        let path = self.directory.join(file);
        if fs::read_to_string(&path).ok().as_deref() != Some(text) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    pub(crate) fn cargo(&self) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runner-target");
        cargo.current_dir(&self.directory).env("CARGO_TARGET_DIR", target);
        cargo.env_remove("INSTA_WORKSPACE_ROOT");
        cargo
    }

    /// Builds the test targets with the workspace's versions, and gives their binaries by name.
    pub(crate) fn build(&self) -> BTreeMap<String, PathBuf> {
        self.write("Cargo.lock", &fs::read_to_string(checkout().join("Cargo.lock")).unwrap());
        let mut cargo = self.cargo();
        cargo.args(["test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"]);
        let cargo = Process::spawn(cargo);
        let exit = Wait::exit(&cargo).timeout(BUILD_TIME).wait();
        assert!(exit.success(), "{}", cargo.stderr());
        let binary = |line: &str| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            let name = message["target"]["name"].as_str()?;
            Some((name.to_owned(), message["executable"].as_str()?.into()))
        };
        cargo.stdout().lines().filter_map(binary).collect()
    }
}
