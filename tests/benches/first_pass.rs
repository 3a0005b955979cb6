//! The processor time that it takes to get every test of fd-find through the plan, as a multiple
//! of one `cargo test`.
//!
//! It is read off the whole machine, so that no helper and no kernel thread is missed. Run it on an
//! idle one.

use procfs::{CurrentSI, KernelStats};
use std::process::Command;
use std::time::Duration;
use steadfast_fixtures::{Signal, Spawn, Wait};
use steadfast_tests::bench::{medians, only_under_cargo_bench, row};
use steadfast_tests::hunt::ended;
use steadfast_tests::published::{fetch, in_crate, run};

const ROUNDS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(900);

fn cpu_time(work: impl FnOnce()) -> Duration {
    let busy = || {
        let all = KernelStats::current().unwrap().total;
        Duration::from_millis(all.user_ms() + all.nice_ms() + all.system_ms())
    };
    let before = busy();
    work();
    busy() - before
}

fn main() {
    only_under_cargo_bench();
    let fd = fetch(env!("CARGO_TARGET_TMPDIR"), "fd-find", "10.5.0");
    let mut cargo_test =
        || cpu_time(|| drop(run(Command::new(env!("CARGO")).args(["test", "--tests"]), &fd)));
    cargo_test();
    let first_pass = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        in_crate(&mut command, &fd).args(["flake-hunt", "--tests", "--seed=1"]);
        let mut hunt = None;
        let took = cpu_time(|| {
            let started = hunt.insert(Spawn::new(command).merge_output().start());
            Wait::output(started, "the plan is done").timeout(PATIENCE).wait();
        });
        let hunt = hunt.unwrap();
        hunt.signal_group(Signal::INT);
        let printed = ended(&hunt).1;
        assert!(printed.contains(" 0 incomplete"), "{printed}");
        took
    };
    // One hunt is thousands of runs, and needs no median.
    let (ours, [peer]) = (first_pass(), medians(ROUNDS, [&mut cargo_test]));
    row("fd-find through the plan, in CPU time", ours, "one cargo test", peer);
}
