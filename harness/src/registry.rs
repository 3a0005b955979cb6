//! The tests of a target, as the macros record them.
//!
//! It is all constant data, so a large suite adds no work at start and little to each fork.

use std::process::ExitCode;
use std::time::Duration;

use crate::snapshots::Insta;
use crate::vanished::Vanished;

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
    pub options: &'static Options,
    pub body: Body,
}

/// A closure for every test would add a table for each to the memory that every fork copies.
#[doc(hidden)]
pub enum Body {
    Function(fn() -> ExitCode),
    Trial(&'static (dyn Fn() -> ExitCode + Sync)),
    /// Only libtest can call it.
    Libtest,
}

impl Test {
    /// One that no macro has recorded.
    pub(crate) fn made(name: &str, options: Options, body: Body) -> &'static Self {
        let (path, options) = (format!("::{name}").leak(), Box::leak(Box::new(options)));
        Box::leak(Box::new(Self { path, file: "", line: 0, column: 0, options, body }))
    }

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
    /// It may then fail with no panic, by `Err`.
    pub returns_a_value: bool,
    pub keys: &'static [Key],
}

impl Options {
    pub const NONE: Self = Self {
        ignore: None,
        should_panic: None,
        timeout: None,
        allow_leaks: false,
        returns_a_value: false,
        keys: &[],
    };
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

/// What `main!` found out about the target.
#[doc(hidden)]
pub struct Target {
    /// The crate root, as `file!` gives it.
    pub root: &'static str,
    /// Whether it was built with libtest's harness. See [`crate::libtest`].
    pub has_libtest: bool,
    /// Why the compiler could not tell the rest of these. Empty if it could.
    pub unexpanded: &'static str,
    pub vanished: &'static [Vanished],
    /// serial_test's keys, by the name of each function that may take some, and sorted by it.
    pub keys: &'static [(&'static str, &'static [Key])],
    pub insta: Option<Insta>,
}

impl Target {
    pub(crate) fn keys_of(&self, test: &Test) -> Vec<Key> {
        // `main!` gives this name to the code that makes the trials.
        let is_trial = matches!(test.body, Body::Trial(_));
        let name = if is_trial { "__steadfast_trials" } else { test.name() };
        let found = self.keys.binary_search_by(|(function, _)| (*function).cmp(name));
        [test.options.keys, found.map_or(&[], |at| self.keys[at].1)].concat()
    }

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

/// The body of a test that exists only when `main!` could not tell that libtest is there.
#[track_caller]
#[doc(hidden)]
pub fn wrong_harness() {
    panic!("steadfast cannot take over from libtest here: set `harness = false` for the target");
}
