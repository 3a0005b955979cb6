//! Hunts a generated workspace with five planted flakes, and one of a tenth the size, and compares
//! what the hunt itself costs. Both go through the plan once, since a budget's spare time goes to
//! other work than the plan's.
//!
//! `SCALE_TESTS` (10000) sets the larger size. `SCALE_BUDGET`, such as `10m`, hunts that alone and
//! with this budget.

use procfs::process::Process;
use serde_json::Value;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

const HUNTER: &str = env!("CARGO_BIN_EXE_xtask");
/// A large crate's unit tests.
const TESTS_IN_A_PACKAGE: usize = 500;
const MOST_MEGABYTES: f64 = 500.0;
const MOST_GROWTH: f64 = 11.0;

/// Each flake's kind and body. Their names are like any other test's.
const FLAKES: [(&str, &str); 5] = [
    ("environment", r#"assert!(std::process::Command::new("true").status().unwrap().success());"#),
    ("order", "assert!(!VERBOSE.load(SeqCst));"),
    (
        "timing",
        r#"let (send, receive) = std::sync::mpsc::channel();
        std::thread::spawn(move || send.send(std::fs::metadata(".").is_ok()));
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert!(receive.try_recv().unwrap());"#,
    ),
    (
        "leak",
        r#"use std::process::{Command, Stdio};
        Command::new("sleep").arg("30").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();"#,
    ),
    (
        "random",
        "use std::hash::{BuildHasher, RandomState};
        assert_ne!(RandomState::new().hash_one(0) % 5, 0);",
    ),
];

struct Cost {
    cpu_seconds: f64,
    megabytes: f64,
    found: usize,
    false_alarms: usize,
}

fn main() -> ExitCode {
    steadfast_tests::bench::only_under_cargo_bench();
    let tests = std::env::var("SCALE_TESTS").map_or(10_000, |it| it.parse().expect("a number"));
    let budget = std::env::var("SCALE_BUDGET").ok();
    let large = hunt(tests, budget.as_deref());
    let mut is_met =
        large.found == FLAKES.len() && large.false_alarms == 0 && large.megabytes < MOST_MEGABYTES;
    if budget.is_none() {
        let small = hunt(tests / 10, None);
        let time = large.cpu_seconds / small.cpu_seconds;
        let memory = large.megabytes / small.megabytes;
        println!(
            "ten times the tests: {time:.1}x the hunt's own CPU time, {memory:.1}x its memory"
        );
        is_met &= time.max(memory) <= MOST_GROWTH;
    }
    println!("target {}", if is_met { "met" } else { "missed" });
    ExitCode::from(u8::from(!is_met))
}

/// Spread evenly, so that neither end of the suite is a good place to start.
fn place_of_flake(flake: usize, tests: usize) -> usize {
    tests * (2 * flake + 1) / (2 * FLAKES.len())
}

fn generate(root: &Path, tests: usize) {
    let mut bodies: Vec<_> =
        (0..tests).map(|n| format!("assert_eq!({n}.to_string(), \"{n}\");")).collect();
    for (flake, (kind, body)) in FLAKES.iter().enumerate() {
        let place = place_of_flake(flake, tests);
        bodies[place] = (*body).to_owned();
        if *kind == "order" {
            // Later by name, so that the usual order hides it, and in the same package.
            let end = (place + 1).next_multiple_of(TESTS_IN_A_PACKAGE).min(tests);
            bodies[(end - 1).min(place + tests / 10)] = "VERBOSE.store(true, SeqCst);".into();
        }
    }
    let sources: Vec<_> = bodies
        .iter()
        .enumerate()
        .map(|(n, it)| format!("#[test] fn t{n:06}() {{ {it} }}\n"))
        .collect();
    let preamble = "#![cfg(test)]\n#![allow(unused)]\n\
        use std::sync::atomic::{AtomicBool, Ordering::SeqCst};\n\
        static VERBOSE: AtomicBool = AtomicBool::new(false);\n";
    for (number, sources) in sources.chunks(TESTS_IN_A_PACKAGE).enumerate() {
        let folder = root.join(format!("crates/p{number}"));
        let manifest =
            format!("[package]\nname = 'p{number}'\nedition = '2021'\n[lib]\ndoctest = false");
        fs::create_dir_all(folder.join("src")).unwrap();
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.join("src/lib.rs"), preamble.to_owned() + &sources.concat()).unwrap();
    }
    fs::write(root.join("Cargo.toml"), "[workspace]\nresolver = '2'\nmembers = ['crates/*']")
        .unwrap();
}

fn hunt(tests: usize, budget: Option<&str>) -> Cost {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    generate(root, tests);
    let command = |program: &str| {
        let mut command = Command::new(program);
        command.current_dir(root).env("CARGO_TARGET_DIR", root.join("target"));
        command
    };
    assert!(command("cargo").args(["test", "--quiet", "--no-run"]).status().unwrap().success());

    let log = File::create(root.join("log")).unwrap();
    let mut hunter = command(HUNTER);
    hunter.args(["flake-hunt", "--workspace", "--partial", "--seed=1", "--report=report.json"]);
    hunter.args(budget.map(|budget| format!("--budget={budget}")));
    hunter.stderr(log.try_clone().unwrap()).stdout(log);
    let start = Instant::now();
    let mut hunter = hunter.spawn().unwrap();
    let (cpu_seconds, megabytes) = watch(hunter.id());
    let (status, wall) = (hunter.wait().unwrap(), start.elapsed());
    let log = fs::read_to_string(root.join("log")).unwrap();
    assert!(matches!(status.code(), Some(0 | 1)), "the hunt ended with {status}:\n{log}");

    let report: Value =
        serde_json::from_slice(&fs::read(root.join("report.json")).unwrap()).unwrap();
    let all = report["tests"].as_array().unwrap();
    let planted = |test: &Value| {
        let is_at = |flake| test["name"] == format!("t{:06}", place_of_flake(flake, tests));
        (0..FLAKES.len()).find(|&flake| is_at(flake)).map(|flake| FLAKES[flake].0)
    };
    let has = |test: &Value, field, value| {
        test["findings"].as_array().unwrap().iter().any(|finding| finding[field] == value)
    };
    let found: Vec<_> = all
        .iter()
        .filter_map(|test| planted(test).filter(|&kind| has(test, "kind", kind)))
        .collect();
    let is_blamed = |test: &&Value| test["verdict"] == "broken" || has(test, "severity", "error");
    let false_alarms = all.iter().filter(is_blamed).filter(|test| planted(test).is_none()).count();
    let runs: u64 = all.iter().filter_map(|test| test["runs"].as_u64()).sum();
    let incomplete = all.iter().filter(|test| test["verdict"] == "incomplete").count();
    println!(
        "{tests} tests in {wall:.0?}: found {} of {} ({}), {false_alarms} false, \
         {incomplete} incomplete, {runs} runs; own CPU {cpu_seconds:.2} s, peak {megabytes:.0} MB",
        found.len(),
        FLAKES.len(),
        found.join(", "),
    );
    Cost { cpu_seconds, megabytes, found: found.len(), false_alarms }
}

/// The CPU seconds and peak megabytes of the hunter and of its helpers, which run the same file.
/// `wait4` would add the tests' own to both.
fn watch(pid: u32) -> (f64, f64) {
    let hunter = fs::canonicalize(HUNTER).unwrap();
    let open = |pid: u32| Process::new(pid.cast_signed()).ok();
    let (mut ticks, mut peak_kilobytes) = (HashMap::new(), 0);
    loop {
        let below = steadfast_sys::proc::descendants(pid);
        let helpers = below.iter().filter_map(|it| open(it.pid));
        let helpers = helpers.filter(|it| it.exe().is_ok_and(|file| file == hunter));
        let (mut kilobytes, mut has_ended) = (0, false);
        for process in helpers.chain(open(pid)) {
            let (Ok(stat), Ok(status)) = (process.stat(), process.status()) else { continue };
            ticks.insert((stat.pid, stat.starttime), stat.utime + stat.stime);
            kilobytes += status.vmhwm.unwrap_or(0);
            has_ended |= stat.pid == pid.cast_signed() && stat.state == 'Z';
        }
        peak_kilobytes = kilobytes.max(peak_kilobytes);
        if has_ended {
            let seconds = ticks.values().sum::<u64>() as f64 / procfs::ticks_per_second() as f64;
            return (seconds, peak_kilobytes as f64 * 1024.0 / 1e6);
        }
        // The kernel keeps the totals and the peaks, so sampling loses only a helper's last moment.
        std::thread::sleep(Duration::from_millis(100));
    }
}
