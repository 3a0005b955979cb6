//! Tests that the compiler has deleted, since their target has `harness = false`.

use std::process::ExitCode;

use crate::Trial;

/// A built-in test, which libtest would have run.
#[doc(hidden)]
pub struct Vanished {
    pub name: &'static str,
    /// Such as `tests/it.rs:7`.
    pub place: &'static str,
}

impl Vanished {
    /// A failing test in its place, so that every runner and report shows it by name.
    pub(crate) fn stand_in(&'static self) -> Trial {
        Trial::new(self.name, move || {
            eprintln!(
                "`{}` ({}) never ran: it is a built-in test, which the compiler drops under \
                 `harness = false`.\n\
                 Remove `harness = false` from the target in Cargo.toml: the runner does not need \
                 it, and then runs every test.\n\
                 A target with trials does need it. There, add `#[macro_use] extern crate \
                 steadfast;` to the crate root, and for other crates' attributes the \
                 dev-dependency steadfast-shim with `extern crate steadfast_shim as core;`.",
                self.name, self.place
            );
            ExitCode::FAILURE
        })
    }
}
