//! Trials that share names and differ in kind.

use libtest_mimic::{Arguments, Trial};

fn main() {
    let passes = |kind, name| Trial::test(name, || Ok(())).with_kind(kind);
    let fails = |kind, name| Trial::test(name, || Err("a bad file".into())).with_kind(kind);
    let trials = vec![
        passes("", "parse"),
        fails("file", "parse"),
        passes("directory", "parse"),
        passes("file", "print it"),
        fails("", "read"),
        passes("file", "read"),
        fails("file", "write"),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
