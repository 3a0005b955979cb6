//! The samples are what cargo 1.95 and nextest 0.9.143 printed for one small crate.

use super::*;
use crate::frameworks::Target;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CARGO: &str = include_str!("samples/cargo.txt");
const QUIET: &str = include_str!("samples/quiet.txt");
const NOCAPTURE: &str = include_str!("samples/nocapture.txt");
const NEXTEST: &str = include_str!("samples/nextest.txt");
const JUNIT: &str = include_str!("samples/nextest.xml");

const OF_CART: [&str; 4] = [
    "cart adds: tests/cart.rs:1 assertion `left == right` failed: wrong sum\n  left: 2\n right: 3",
    "cart refuses: note: test did not panic as expected at tests/cart.rs:4:28",
    "cart returns: Error: \"no cart\"",
    "cart worker: tests/cart.rs:5 lost",
];

fn parse(log: impl AsRef<[u8]>) -> Result<CiLog> {
    CiLog::parse("ci.log".to_owned(), log.as_ref())
}

fn failures(log: impl AsRef<[u8]>) -> Vec<String> {
    let describe = |entry: &Entry| {
        let Some(failure) = &entry.failure else { return entry.to_string() };
        let place = failure.location.as_ref().map(|it| format!("{it} ")).unwrap_or_default();
        format!("{entry}: {place}{}", failure.message)
    };
    parse(log).unwrap().entries.iter().map(describe).collect()
}

#[test]
fn cargo_test_is_read_with_or_without_capture_and_names() {
    let crash = "an unfinished test of crash: it was killed by SIGSEGV";
    assert_eq!(failures(CARGO)[..5], [&OF_CART[..], &[crash]].concat());
    assert_eq!(failures(QUIET), [&OF_CART[..], &[crash]].concat());
    assert_eq!(failures(NOCAPTURE), OF_CART);
    let doctests = &failures(CARGO)[5..];
    assert!(doctests[0].starts_with("src/lib.rs - total (line 5): "), "{doctests:?}");
    assert!(doctests[1].starts_with("src/lib.rs - total (line 26): "), "{doctests:?}");
}

#[test]
fn nextest_says_the_same_in_its_output_and_in_junit() {
    for log in [NEXTEST, JUNIT] {
        let mut found = failures(log);
        found.sort();
        assert!(found[0].starts_with("cart second_try: tests/cart.rs:6 assertion failed: std::"));
        assert_eq!(
            found[1..],
            ["crash b_faults: it was killed by SIGSEGV", "crash c_hangs: it hung"]
        );
    }
}

#[test]
fn older_layouts_of_nextest_and_of_panics_are_read() {
    for (before, after) in [("--- TRY 1 ", " ---"), ("──── TRY 1 ", "")] {
        let log = format!(
            "  TRY 1 FAIL [   0.003s]       app::bin/tool a::b\n\n\
             {before}STDOUT:        app::bin/tool a::b{after}\n\nrunning 1 test\ntest a::b ... FAILED\n\n\
             {before}STDERR:        app::bin/tool a::b{after}\n\
             thread 'a::b' panicked at 'assertion failed: `(left == right)`\n  left: `1`,\n \
             right: `2`: why', src\\main.rs:7:5\n\
             \x20    SIGSEGV [   0.1s] app c\n     TIMEOUT [  60.0s] app d\n      SIGTERM [ 0.1s] app e\n\
             \x20  FLAKY 2/2 [   0.002s]       app::bin/tool a::b\n"
        );
        let compared =
            "tool a::b: src/main.rs:7 assertion `left == right` failed: why\n  left: 1\n right: 2";
        assert_eq!(failures(log), [compared, "app c: it was killed by SIGSEGV", "app d: it hung"]);
    }
}

#[test]
fn a_job_that_was_cut_off_names_the_test_that_was_running() {
    let start = "     Running tests\\it.rs (target\\debug\\deps\\it-12ab.exe)\n\nrunning 3 tests\ntest a ... ok\n";
    let end = "##[error]The operation was canceled.\n";
    let slow = "test b has been running for over 60 seconds\ntest c has been running for over 60 seconds\ntest b ... ok\n";
    assert_eq!(failures(format!("{start}{slow}{end}")), ["it c: it hung"]);
    assert_eq!(failures(format!("{start}test b ... \n{end}")), ["it b: it hung"]);
    assert_eq!(failures(format!("{start}{end}")), ["an unfinished test of it: it hung"]);
    let overflow = "\nthread 'c' (9) has overflowed its stack\nfatal runtime error: stack overflow\n\
        error: test failed, to rerun pass `--test it`\n\nCaused by:\n  \
        process didn't exit successfully: `it-12ab` (signal: 6, SIGABRT: process abort signal)\n";
    assert_eq!(
        failures(format!("{start}{overflow}")),
        ["it c: fatal runtime error: stack overflow"]
    );
}

#[test]
fn a_childs_run_and_the_output_of_passing_tests_are_no_failures() {
    let log = "running 2 tests\ntest a ... ok\ntest b ... FAILED\n\nsuccesses:\n\n---- a stdout ----\n\
        thread 'x' panicked at a.rs:1:1:\ncaught\n\nsuccesses:\n    a\n\nfailures:\n\n---- b stdout ----\n\
        running 1 test\ntest inner ... FAILED\nfailures:\n    inner\ntest result: FAILED. 0 passed\n\
        thread 'b' panicked at b.rs:2:1:\nchild failed\n\nfailures:\n    b\n\ntest result: FAILED. 1 passed\n";
    assert_eq!(failures(log), ["b: b.rs:2 child failed"]);
    assert_eq!(failures("thread 'a::b' panicked at a.rs:1:1:\npasted"), ["a::b: a.rs:1 pasted"]);
}

#[test]
fn a_log_with_no_failure_says_what_it_has() {
    for (log, said) in [
        ("running 2 tests\ntest result: ok. 2 passed; 0 failed\n", "its 2 tests passed"),
        ("<testsuite><testcase name='a'/></testsuite>", "its 1 test passed"),
        ("error: could not compile `app` (lib)\n", "the build failed"),
        ("\n", "it is empty"),
        ("npm ERR!\n", "no output of `cargo test`"),
        ("<testsuite><testcase", "not a whole JUnit file"),
        ("PK\x03\x04", "unpack it"),
    ] {
        let error = parse(log).err().unwrap().to_string();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn the_commit_and_the_features_come_from_the_jobs_commands() {
    let head = "[command]/usr/bin/git log -1 --format=%H\n0123abcd\n\
        ##[group]Run cargo +1.89 test -F a --features \"b c\" --no-default-features -- --all-features\n";
    let log = parse(format!("{head}{NOCAPTURE}")).unwrap();
    let named = ["a", "b", "c"].map(String::from).into();
    assert_eq!(log.features, Features { all: false, no_default: true, named });
    assert_eq!(log.commit.unwrap(), "0123abcd");
}

#[test]
fn of_several_tests_with_one_name_the_log_picks_one() {
    let targets = [("other", ["adds", "x"]), ("cart", ["adds", "empty"]), ("third", ["adds", "y"])];
    let targets = targets.map(|(name, tests)| Target::simulated(name, tests));
    let unnamed: Vec<_> = NOCAPTURE
        .lines()
        .filter(|line| !line.contains("cart-") && !line.contains("rerun"))
        .collect();
    for log in [NOCAPTURE, &unnamed.join("\n")] {
        assert_eq!(parse(log).unwrap().entries[0].find(&targets), [(1, 0)]);
    }
    assert_eq!(parse(NOCAPTURE).unwrap().entries[0].find(&targets[..1]), []);
}

fn is_cargos(line: &str) -> bool {
    ["     Running ", "   Doc-tests ", "error: ", "Caused by", "  process ", "    `--"]
        .iter()
        .any(|start| line.starts_with(start))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 48,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_ci_systems_and_editors_add_changes_nothing(
        log in prop::sample::select(&[CARGO, QUIET, NOCAPTURE, NEXTEST][..]),
        prefix in prop::sample::select(&[
            "", "2026-01-02T03:04:05.1234567Z ", "2026-01-02T03:04:05.123456Z 01O ",
            "test (ubuntu, 1.89)\tRun tests\t\u{feff}2026-01-02T03:04:05.1234567Z ",
            "[2026-01-02T03:04:05.123Z] ", "#12 3.456 ", "section_end:1:step\r\x1b[0K",
        ][..]),
        colour in prop::sample::select(&["", "\x1b[1;31m", "^[[0m"][..]),
        end in "\r?\n", is_utf16: bool, space in "[ \u{a0}]",
    ) {
        let dress = |line: &str| {
            let line = line.replace("FAIL", &format!("{colour}FAIL")).replace("Running", &format!("Running{colour}"));
            // A section's mark is a line of its own, which never comes inside a message.
            let prefix = if prefix.starts_with("section") && !is_cargos(&line) { "" } else { prefix };
            format!("{prefix}{}{end}", line.replace(' ', &space))
        };
        let text: String = ["\u{feff}".to_owned()].into_iter().chain(log.lines().map(dress)).collect();
        let bytes = match is_utf16 {
            true => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            false => text.into_bytes(),
        };
        prop_assert_eq!(failures(bytes), failures(log));
    }

    #[test]
    fn stdout_and_stderr_may_be_merged_in_any_order(seed: u64, odds in 1..60_u8) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut err, mut out): (Vec<_>, Vec<_>) = CARGO.lines().rev().partition(|it| is_cargos(it));
        let mut merged = Vec::new();
        while let Some(line) = if rng.u8(..odds) == 0 { err.pop() } else { None }.or_else(|| out.pop()) {
            merged.push(line);
        }
        merged.extend(err.iter().rev());
        prop_assert_eq!(&failures(merged.join("\n"))[..4], OF_CART);
    }

    #[test]
    fn any_part_of_a_log_is_read(
        log in prop::sample::select(&[CARGO, NOCAPTURE, NEXTEST, JUNIT][..]),
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..200_usize), 1..9),
    ) {
        let mut bytes = log.as_bytes().to_vec();
        for (start, length) in cuts {
            let start = start.index(bytes.len() + 1);
            bytes.drain(start..bytes.len().min(start + length));
        }
        prop_assert!(parse(bytes).map_or(true, |log| !log.entries.is_empty()));
    }
}
