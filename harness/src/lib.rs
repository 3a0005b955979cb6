//! A runner for `cargo test` that gives each test its own process, names what a test leaves
//! behind, and lets nothing outlive the run.
//!
//! ```
//! // tests/it.rs
//! #[macro_use]
//! extern crate steadfast;
//! steadfast::main!();
//!
//! #[test]
//! fn existing_tests_stay_as_they_are() {
//!     std::env::set_current_dir("/").unwrap(); // no other test notices
//! }
//!
//! #[steadfast::test(timeout = "10s")]
//! fn commits() {
//!     let sandbox = steadfast::Sandbox::new();
//!     let repo = sandbox.repo("app");
//!     repo.write("a.txt", "1").commit("base");
//!     assert_eq!(repo.git(["log", "-1", "--format=%s"]), "base");
//! }
//! ```
//!
//! The target takes libtest's command line, prints libtest's output and works under cargo-nextest.
//! `cargo test -- --help` lists the flags. Everything in `steadfast-fixtures` is re-exported here.
//!
//! # Pitfalls
//!
//! - Tests no longer share statics. A `Mutex` that kept them apart does nothing now: use
//!   serial_test's `#[serial]`, which the runner enforces across processes.
//! - A `Once` runs in every test's process. Use [`once`] for set-up that the whole run shares.
//! - Outside Linux each test still has its own process, but leaks are neither found nor ended.

#![allow(clippy::test_attr_in_doctest, reason = "`main!` runs the tests of these examples")]

mod arguments;
mod body;
mod capture;
mod coverage;
mod isolation;
mod libtest;
mod once;
mod outcome;
mod registry;
mod report;
mod run;
mod run_id;
mod schedule;
mod serial;
#[cfg(all(target_os = "linux", feature = "server"))]
mod shared;
mod snapshots;
mod trial;
mod vanished;

pub use once::{OnceResult, once};
#[cfg(all(target_os = "linux", feature = "server"))]
pub use shared::SharedServer;
pub use steadfast_fixtures::*;
pub use steadfast_macros::{main, test};
pub use trial::Trial;

/// Ends the test here and reports it as ignored, with a reason that is formatted as by `format!`.
///
/// It unwinds, so destructors run, and it works from any function on the test's own thread.
///
/// ```
/// #[steadfast::test]
/// fn uses_the_gpu() {
///     if !std::path::Path::new("/dev/dri").exists() {
///         steadfast::skip!("this machine has no GPU");
///     }
/// }
/// ```
#[macro_export]
macro_rules! skip {
    ($($reason:tt)+) => {
        $crate::__private::skip($crate::__private::format_args!($($reason)+))
    };
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use std::option::Option::{None, Some};
    pub use std::prelude::v1::test as libtest_test;
    pub use std::process::{ExitCode, Termination};
    pub use std::{concat, file, format_args, module_path, option_env};

    pub use linkme;
    #[cfg(target_os = "linux")]
    pub use steadfast_sys::start::finish as finish_start;

    pub use crate::body::skip;
    pub use crate::libtest::{Constructor, require_main, take_over};
    pub use crate::registry::{Body, Key, Options, TESTS, Target, Test, timeout, wrong_harness};
    pub use crate::run::main;
    pub use crate::snapshots::Insta;
    pub use crate::vanished::Vanished;
}
