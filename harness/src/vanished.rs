//! Tests that are written in the sources and missing from the registry.

use std::process::ExitCode;

use crate::Trial;
use crate::registry::{Target, Test};

/// A function or a macro call that should have made at least one test.
#[doc(hidden)]
pub struct Written {
    /// Such as `a::b::`, and empty in the crate root.
    pub module: &'static str,
    pub name: &'static str,
    pub file: &'static str,
    pub lines: (u32, u32),
    /// Such as `tokio::test`.
    pub attribute: &'static str,
}

/// A failing test for each one that vanished, so that every runner and report shows it by name.
/// `registered` is sorted by name.
pub(crate) fn stand_ins(target: &Target, registered: &[&Test]) -> Vec<Trial> {
    let stand_in = |written: &Written| {
        let advice = advice(written, target.macro_use);
        Trial::new(format!("{}{}", written.module, written.name), move || {
            eprintln!("{advice}");
            ExitCode::FAILURE
        })
    };
    let mut vanished: Vec<_> =
        target.written.iter().filter(|written| !is_registered(written, registered)).collect();
    // Two calls of one macro can look alike, and names must be unique.
    vanished.sort_by_key(|written| (written.module, written.name));
    vanished.dedup_by_key(|written| (written.module, written.name));
    vanished.into_iter().map(stand_in).collect()
}

fn is_registered(written: &Written, registered: &[&Test]) -> bool {
    let under = |prefix: String| {
        let start = registered.partition_point(|test| test.name() < prefix.as_str());
        registered[start..].iter().take_while(move |test| test.name().starts_with(&prefix))
    };
    let name = format!("{}{}", written.module, written.name);
    let file = std::path::Path::new(written.file).file_name();
    // A macro may name its tests as it likes, so the place counts too.
    let made_there = |test: &&Test| {
        (written.lines.0..=written.lines.1).contains(&test.expanded_at)
            && std::path::Path::new(test.file).file_name() == file
    };
    registered.binary_search_by_key(&name.as_str(), |test| test.name()).is_ok()
        || under(name + "::").next().is_some()
        || under(written.module.to_owned()).any(made_there)
}

fn advice(written: &Written, macro_use: bool) -> String {
    let Written { name, file, lines: (line, _), attribute, .. } = written;
    let problem = format!("`{name}` ({file}:{line}) never ran: steadfast did not get to see it.");
    if !macro_use && matches!(*attribute, "test" | "rstest") {
        return format!(
            "{problem}\nAdd `#[macro_use] extern crate steadfast;` to the top of the crate root."
        );
    }
    format!(
        "{problem}\n`#[{attribute}]` makes a built-in test, which the compiler drops under \
         `harness = false`. Either:\n  \
         - add `#[steadfast::test]` above `#[{attribute}]`, or\n  \
         - for the whole target, add the dev-dependency steadfast-shim, and \
         `extern crate steadfast_shim as core;` to the crate root."
    )
}
