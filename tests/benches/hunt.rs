//! A hunt of a steady suite through all conditions, beside one run of it under nextest.

use steadfast_tests::bench::{medians, only_under_cargo_bench, row, time};
use steadfast_tests::hunt::finish;
use steadfast_tests::hunter;

const TESTS: usize = 500;
const ROUNDS: usize = 3;

/// A little of what quick tests do: a file in the temporary directory.
const BODY: &str = r#"fn body(n: u32) {
    let id = (std::process::id(), std::thread::current().id());
    let file = std::env::temp_dir().join(format!("{n}-{id:?}"));
    std::fs::write(&file, n.to_string()).unwrap();
    assert_eq!(std::fs::read_to_string(&file).unwrap(), n.to_string());
    std::fs::remove_file(file).unwrap();
}
"#;

fn main() {
    only_under_cargo_bench();
    let hunter = hunter!();
    let tests: String =
        (0..TESTS).map(|n| format!("#[test]\nfn t{n}() {{ body({n}) }}\n")).collect();
    hunter.sandbox.write("Cargo.toml", "[package]\nname = 'steady'\nedition = '2024'\n[workspace]");
    hunter.sandbox.write("tests/steady.rs", format!("{BODY}{tests}"));

    let mut nextest = || {
        let mut cargo = hunter.sandbox.command(env!("CARGO"));
        time(|| assert_eq!(finish(cargo.args(["nextest", "run"])).0, Some(0), "install nextest"))
    };
    let mut hunt = || {
        let command = hunter.command("flake-hunt --without timing --report report.json");
        let mut hunted = None;
        let took = time(|| hunted = Some(hunter.hunt(command)));
        let hunted = hunted.unwrap();
        assert!(
            hunted.tests().iter().all(|test| test["verdict"] == "steady"),
            "{}",
            hunted.printed
        );
        took
    };
    let [ours, peer] = medians(ROUNDS, [&mut hunt, &mut nextest]);
    row("500 steady tests, all but pauses", ours, "one run under nextest", peer);
}
