//! Tests that only libtest can call, and that need the runner all the same.
steadfast::main!();

// With `#[macro_use] extern crate steadfast;`, this would make `#[test]` ambiguous.
use std::prelude::v1::*;

#[tokio::test]
#[allow(clippy::zombie_processes)]
async fn leaks() {
    std::process::Command::new("sleep").arg("1234").spawn().unwrap();
}

#[test]
fn exits_early() {
    std::process::exit(0);
}

#[rstest::rstest]
fn prints_its_profile(#[values(1, 2)] _n: u32) {
    println!("{}", std::env::var("LLVM_PROFILE_FILE").unwrap());
}

#[test]
fn skips() {
    steadfast::skip!("no GPU here");
}

#[test]
#[ignore]
fn hangs() {
    std::thread::sleep(std::time::Duration::MAX);
}

#[steadfast::test(timeout = "100ms")]
#[test]
fn has_both_attributes() {
    std::thread::sleep(std::time::Duration::MAX);
}

use rusty_fork::rusty_fork_test;

rusty_fork_test! {
    #[test]
    fn forked() {}

    #[test]
    fn forked_fails() {
        panic!("it ran");
    }
}

mod sandboxes {
    #[tokio::test]
    async fn err_fails() -> Result<(), String> {
        Err(format!("{} is wrong", steadfast::Sandbox::new().write("evidence", "found").display()))
    }

    #[test]
    fn ok() {
        let file = steadfast::Sandbox::new().write("evidence", "found");
        assert!(!file.exists());
    }
}

mod set_up {
    use std::io::Write;

    /// Notes each time that it runs, and fails while the file `broken` exists.
    fn built() -> String {
        steadfast::once("build", || {
            let builds = std::fs::File::options().append(true).create(true).open("builds");
            builds.unwrap().write_all(b"x").unwrap();
            assert!(!std::path::Path::new("broken").exists(), "no compiler");
            "two\nlines".to_owned()
        })
    }

    #[steadfast::test]
    fn forked() {
        assert_eq!(built(), "two\nlines");
    }

    #[rstest::rstest]
    fn started_anew(#[values(1, 2, 3)] _n: u32) {
        assert_eq!(built(), "two\nlines");
    }
}
