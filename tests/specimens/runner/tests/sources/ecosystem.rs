// Built with libtest's harness and without it.

use std::borrow::Cow;

use proptest::prelude::*;
use rstest::{fixture, rstest};
use test_case::{test_case, test_matrix};

#[fixture]
fn three() -> u32 {
    3
}

#[rstest]
fn with_a_fixture(three: u32) {
    assert_eq!(three, 3);
}

#[rstest]
#[case(3)]
#[case::fails(4)]
#[should_panic]
#[case::panics(5)]
fn cases(three: u32, #[case] n: u32) {
    assert_eq!(three, n);
}

#[rstest]
fn values(#[values(1, 2)] n: u32) {
    assert!(n < 3);
}

#[steadfast::test(timeout = "100ms")]
#[rstest]
#[case::fails_by_timeout(1000)]
fn options_reach_cases(#[case] seconds: u64) {
    std::thread::sleep(std::time::Duration::from_secs(seconds));
}

#[rstest]
#[case(1)]
#[steadfast::test(allow_leaks)]
fn options_below_cases(#[case] n: u32) {
    assert_eq!(n, 1);
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..Default::default() })]

    #[test]
    fn property_holds(n in 0..10u32) {
        prop_assert!(n < 10);
    }

    #[test]
    fn property_fails(n in 0..10u32) {
        prop_assert!(n > 10);
    }
}

#[steadfast::test]
#[tokio::test]
async fn ours_above_tokio() {
    tokio::task::yield_now().await;
}

#[tokio::test]
#[steadfast::test]
async fn ours_below_tokio_fails() -> Result<(), &'static str> {
    tokio::task::yield_now().await;
    Err("it ran")
}

#[steadfast::test]
#[rstest]
#[case(1)]
#[case::fails(2)]
#[tokio::test]
async fn tokio_cases(#[case] n: u32) {
    assert_eq!(n, 1);
}

#[rstest]
#[case(1)]
#[tokio::test]
#[steadfast::test]
async fn tokio_cases_with_ours_last(#[case] n: u32) {
    assert_eq!(n, 1);
}

#[steadfast::test]
#[test_case("a".into() => 1 ; "one")]
#[test_case("ab".into() => 3 ; "fails")]
#[test_case("".into() => panics "empty" ; "empty")]
#[test_case("".into() => ignore 0 ; "ignored")]
fn table(text: Cow<str>) -> usize {
    assert!(!text.is_empty(), "empty");
    text.len()
}

#[steadfast::test]
#[test_case("1" ; "number")]
#[test_case("x" ; "fails")]
fn table_of_results<T: AsRef<str>>(text: T) -> Result<(), std::num::ParseIntError> {
    text.as_ref().parse::<u32>().map(drop)
}

#[steadfast::test]
#[test_matrix([1, 2], [3])]
fn matrix(a: u32, b: u32) {
    assert!(a < b);
}

#[steadfast::test]
#[test_case(1 ; "one")]
#[tokio::test]
async fn table_on_tokio(n: u32) {
    assert_eq!(n, 1);
}

#[test]
#[steadfast::test(allow_leaks)]
fn twice_marked_runs_once() {}

mod logged {
    use test_log::test;

    #[steadfast::test(timeout = "1m")]
    #[test]
    fn imported() {
        assert!(log::log_enabled!(log::Level::Error));
    }

    #[steadfast::test]
    #[test_log::test(tokio::test)]
    async fn on_tokio() {
        assert!(log::log_enabled!(log::Level::Error));
    }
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
    use std::path::PathBuf;

    fn used() -> PathBuf {
        steadfast::Sandbox::new().write("evidence", "found")
    }

    #[test]
    fn err_fails() -> Result<(), String> {
        Err(format!("{} is wrong", used().display()))
    }

    #[test]
    fn ok() -> Result<(), String> {
        assert!(!used().exists());
        Ok(())
    }
}
