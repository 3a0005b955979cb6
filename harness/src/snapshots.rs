//! What insta needs in order to work with a process per test.

use std::ffi::OsString;
use std::path::Path;

use crate::registry::{Target, Test};
use crate::run_id;

/// Present when the target depends on insta.
#[doc(hidden)]
pub struct Insta {
    pub manifest_dir: Option<&'static str>,
    /// `INSTA_WORKSPACE_ROOT` as it was during the build.
    pub fixed_root: Option<&'static str>,
    /// Such as `a::parses::`: functions whose cases would all claim one snapshot file, because
    /// insta tells them apart by a counter in the process.
    pub tables: &'static [&'static str],
    pub with_suffix: fn(String, &mut dyn FnMut()),
}

/// Runs a test's `body`, with snapshots of its own if it is one case of several.
pub(crate) fn run(target: &Target, test: &Test, body: &mut dyn FnMut()) {
    if let Some(insta) = &target.insta
        && let Some(case) = insta.tables.iter().find_map(|table| test.name().strip_prefix(table))
    {
        return (insta.with_suffix)(case.replace("::", "__"), body);
    }
    body();
}

/// Variables for the tests' processes, where the user has not set them.
pub(crate) fn variables(target: &Target) -> Vec<(&'static str, OsString)> {
    // `cargo insta` keeps only the last run's pending inline snapshots, and without this name for
    // the run it takes each process for one. Other code takes the variable for a sign of nextest,
    // so a target with no insta does not get it.
    let mut variables = Vec::new();
    variables.extend(target.insta.as_ref().map(|_| ("NEXTEST_RUN_ID", run_id::get().into())));
    // Without this, every process would run `cargo metadata`.
    variables.extend(workspace_root(target).map(|root| ("INSTA_WORKSPACE_ROOT", root.into())));
    variables.retain(|(name, _)| std::env::var_os(name).is_none());
    variables
}

/// cargo makes `file!` relative to the workspace root.
fn workspace_root(target: &Target) -> Option<&'static Path> {
    let insta = target.insta.as_ref().filter(|insta| insta.fixed_root.is_none())?;
    let (package, file) = (Path::new(insta.manifest_dir?), Path::new(target.root));
    let holds_it = |root: &&Path| root.join(file).starts_with(package) && root.join(file).is_file();
    package.ancestors().find(holds_it).filter(|_| file.is_relative())
}
