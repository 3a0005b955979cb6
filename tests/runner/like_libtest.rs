//! One source file, built for libtest and for our runner, must look the same from outside.

use rstest::rstest;

use crate::specimen::{Ran, Specimen, assert_has};

/// Blanks what differs between any two runs: times and thread ids.
fn steady(text: &str) -> String {
    let mut text = text.to_owned();
    for before in ["finished in ", "\"exec_time\": ", "' (", " <", "time=\""] {
        let mut parts = text.split(before);
        let first = parts.next().unwrap().to_owned();
        let blank = |part: &'_ str| {
            part.trim_start_matches(|c: char| c.is_ascii_digit() || ".e-".contains(c)).to_owned()
        };
        text = parts.fold(first, |text, part| text + before + &blank(part));
    }
    // libtest gives this hint for the first panic of its one process.
    let hint = "note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace";
    text.replace(&format!("{hint}\n"), "").replace(&format!("{hint}\\n"), "")
}

fn under_libtest(words: &str) -> Ran {
    Specimen::new("classic_libtest").run(&format!("RUSTC_BOOTSTRAP=1 -Zunstable-options {words}"))
}

fn both(words: &str) -> (Ran, Ran) {
    (Specimen::new("classic").run(words), under_libtest(words))
}

#[rstest]
fn the_output_and_the_status_are_the_same(
    #[values(
        "",
        "-q",
        "--format terse --exact ignored_with_reason",
        "--format=json --skip many",
        "--format=json --show-output --report-time passes returns",
        "--show-output --skip many",
        "--show-output passes returns_ok",
        "--report-time passes ignored",
        "--nocapture passes returns_ok",
        "--no-capture passes",
        "RUST_TEST_NOCAPTURE=1 passes",
        "RUST_TEST_NOCAPTURE=0 passes",
        "--exact passes pan should_panic::does",
        "--exact --skip passes --skip returns passes returns_ok",
        "--ignored",
        "--include-ignored ignored",
        "--exclude-should-panic --skip many",
        "--fail-fast --skip many",
        "--bench --skip many",
        "--bench --test passes",
        "no_such_test",
        "--list",
        "--list passes",
        "--list no_such_test",
        "--list --format terse",
        "--list --format terse --ignored",
        "--list --format json --skip many"
    )]
    words: &str,
) {
    let words = format!("RUST_TEST_THREADS=1 {words}");
    let libtest = under_libtest(&words);
    // Stable libtest does not tell where a test is, which this listing shows.
    let unseen = (!words.contains("--list --format json")).then_some("classic_unseen");
    for target in ["classic", "classic_own_main"].into_iter().chain(unseen) {
        let ours = Specimen::new(target).run(&words);
        assert_eq!(steady(&ours.stdout), steady(&libtest.stdout), "{target}");
        assert_eq!(ours.exit, libtest.exit);
        assert_eq!(ours.stderr, "");
    }
}

#[test]
fn in_parallel_only_the_order_may_differ() {
    let sorted = |ran: Ran| {
        let mut lines: Vec<_> = steady(&ran.stdout).lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    let (ours, libtest) = both("RUST_TEST_THREADS=1 --test-threads 4");
    assert_eq!(sorted(ours), sorted(libtest));
}

#[test]
fn junit_holds_what_libtests_does_and_the_ignored_tests() {
    let read = |ran: &Ran| {
        let document = roxmltree::Document::parse(&ran.stdout).unwrap();
        let is_run = |node: &roxmltree::Node| {
            !node.descendants().any(|it| it.has_tag_name("skipped"))
                || !node.has_tag_name("testcase")
        };
        let elements = document.descendants().filter(|node| node.is_element()).filter(is_run);
        let describe = |node: roxmltree::Node| {
            let attributes = node.attributes().filter(|it| it.name() != "time");
            let attributes: Vec<_> =
                attributes.map(|it| [it.name(), it.value()].join("=")).collect();
            format!("{:?} {attributes:?} {}", node.tag_name(), steady(node.text().unwrap_or("")))
        };
        elements.map(describe).partition::<Vec<_>, _>(|element| element.contains("skipped ["))
    };
    // libtest itself gives up on a note that has several lines.
    let (ours, libtest) = both("--format junit --test-threads 1 --skip text --skip many");
    let (skipped, ours) = read(&ours);
    assert_eq!(ours, read(&libtest).1);
    assert_has(&skipped.concat(), &["message=needs a network"]);
}

#[test]
fn any_output_stays_text_in_junit_and_json() {
    let specimen = Specimen::new("processes");
    let junit = specimen.run("--format junit with_its_children").stdout;
    let document = roxmltree::Document::parse(&junit).unwrap();
    let output = document.descendants().find(|node| node.has_tag_name("system-out")).unwrap();
    assert_has(output.text().unwrap(), &["three \u{fffd} \\u{1b} ]]> \n"]);

    let json = specimen.run("--format json with_its_children").stdout;
    let events: Vec<serde_json::Value> = json.lines().map(|it| it.parse().unwrap()).collect();
    assert_has(events[2]["stdout"].as_str().unwrap(), &["three \u{fffd} \u{1b} ]]> \n"]);
}

#[test]
fn a_seed_gives_one_order() {
    let specimen = Specimen::new("classic");
    let order = |words: &str| {
        let ran = specimen.run(&format!("many::a many::b --test-threads 1 {words}"));
        let names: Vec<_> = ran.results().iter().map(|it| it.0.to_owned()).collect();
        let seed = ran.stdout.split_once("(shuffle seed: ").and_then(|it| it.1.split_once(')'));
        (names, seed.map(|it| it.0.to_owned()))
    };
    let (mut shuffled, seed) = order("--shuffle");
    let seed = seed.unwrap();
    assert_eq!(order(&format!("-Z unstable-options --shuffle-seed {seed}")).0, shuffled);
    assert_eq!(order(&format!("RUST_TEST_SHUFFLE_SEED={seed}")).0, shuffled);
    assert_ne!(order("--shuffle-seed 1").0, order("--shuffle-seed 2").0);
    shuffled.sort();
    assert_eq!(order(""), (shuffled, None));
}

#[rstest]
#[case("--no-such-flag", "--no-such-flag")]
#[case("--test-threads 0", "--test-threads")]
#[case("--ignored --include-ignored", "cannot be used with")]
#[case("--timeout 5", "with its unit, such as 30s")]
#[case("RUST_TEST_THREADS=many", "RUST_TEST_THREADS is \"many\": expected a number")]
#[case("STEADFAST_TIMEOUT=soon", "STEADFAST_TIMEOUT is \"soon\"")]
#[case("STEADFAST_ALLOW_LEAKS=maybe", "expected 1 or 0")]
#[case("STEADFAST_TIMEOUT_SCALE=x", "STEADFAST_TIMEOUT_SCALE")]
#[case("--logfile no/such/file", "cannot create no/such/file")]
fn bad_input_is_refused_before_any_test(#[case] words: &str, #[case] message: &str) {
    let ran = Specimen::new("classic").run(words);
    assert_has(&ran.stderr, &[message]);
    assert_eq!((ran.exit.code(), &*ran.stdout), (Some(101), ""));
    ran.assert_left_nothing();
}

#[test]
fn the_rarer_flags_work() {
    let specimen = Specimen::new("classic");
    assert_has(&specimen.run("--color always passes").stdout, &["\x1b[32mok\x1b["]);
    specimen.run("--logfile log --test-threads 1 --exact ignored passes returns_err");
    assert_eq!(specimen.sandbox.read("log"), "ignored ignored\nok passes\nfailed returns_err\n");
    let slow = specimen.run("RUST_TEST_TIME_INTEGRATION=0,0 --ensure-time passes");
    assert_has(slow.output_of("passes"), &["time limit exceeded"]);
    let help = specimen.run("--help");
    assert!(help.exit.success() && help.stdout.contains("--allow-leaks"));
}
