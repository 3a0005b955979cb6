//! The tests of a target, as the macros record them.
//!
//! It is all constant data, so a large suite adds no work at start and little to each fork.

use std::process::ExitCode;
use std::time::Duration;

use crate::snapshots::Insta;
use crate::vanished::Written;

/// Every function that has our attribute, gathered by the linker.
#[allow(unsafe_code, reason = "linkme names a linker section")]
#[linkme::distributed_slice]
pub static TESTS: [Test];

#[doc(hidden)]
pub struct Test {
    /// Its name, after a first segment that is the crate's.
    pub path: &'static str,
    pub file: &'static str,
    /// Where the function's name stands.
    pub line: u32,
    pub column: u32,
    /// The line of the outermost macro or attribute that made it.
    pub expanded_at: u32,
    pub options: &'static Options,
    pub body: Body,
}

/// A closure for every test would add a table for each to the memory that every fork copies.
#[doc(hidden)]
pub enum Body {
    Function(fn() -> ExitCode),
    Trial(&'static (dyn Fn() -> ExitCode + Sync)),
}

impl Test {
    pub(crate) fn name(&self) -> &'static str {
        // A crate's name has no colon, and one byte is the quickest thing to search for.
        self.path.find(':').map_or(self.path, |colon| &self.path[colon + 2..])
    }
}

#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Options {
    /// The reason, which may be empty.
    pub ignore: Option<&'static str>,
    /// The expected part of the message, which may be empty.
    pub should_panic: Option<&'static str>,
    pub timeout: Option<Duration>,
    pub allow_leaks: bool,
    pub keys: &'static [Key],
}

impl Options {
    pub const NONE: Self =
        Self { ignore: None, should_panic: None, timeout: None, allow_leaks: false, keys: &[] };
}

#[doc(hidden)]
pub const fn timeout(seconds: u64, nanos: u32) -> Option<Duration> {
    Some(Duration::new(seconds, nanos))
}

/// A key of `#[serial]`, which is exclusive, or of `#[parallel]`, which is not.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Key {
    pub name: &'static str,
    pub exclusive: bool,
}

/// What `main!` found out about the target's sources.
#[doc(hidden)]
pub struct Target {
    /// The crate root, as `file!` gives it.
    pub root: &'static str,
    /// Whether it has `#[macro_use] extern crate steadfast;`.
    pub macro_use: bool,
    pub written: &'static [Written],
    pub insta: Option<Insta>,
}

impl Target {
    pub const NONE: Self = Self { root: "", macro_use: false, written: &[], insta: None };

    /// libtest tells the kinds apart by the directory of the crate root.
    pub(crate) fn kind(&self) -> Kind {
        match std::path::Path::new(self.root).parent() {
            Some(directory) if directory.ends_with("src") => Kind::Unit,
            Some(directory) if directory.ends_with("tests") => Kind::Integration,
            _ => Kind::Unknown,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Unit,
    Integration,
    Unknown,
}

/// The body of the tests that exist only when libtest's harness has been left in charge.
#[track_caller]
#[doc(hidden)]
pub fn wrong_harness() {
    panic!(
        "this target's tests belong to steadfast, but libtest's harness is running it.\n\
         Set `harness = false` for the target in Cargo.toml, under `[[test]]` or `[lib]`, and call \
         `steadfast::main!();` in its root."
    );
}
