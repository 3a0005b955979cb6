//! How soon a barrier wakes its waiter, and how fast a lock's holders are found.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use steadfast_fixtures::{Sandbox, wait_for};
use steadfast_tests::bench::{medians, row, time};

const POLL: Duration = Duration::from_millis(10);
const CROWD: usize = 500;

fn main() {
    steadfast_tests::bench::only_under_cargo_bench();
    wake_up();
    holders();
    spawn();
}

/// The time from just before `arrive` until `wait` returns, with the waiter asleep by then.
fn latency(delay: Duration, arrive: impl FnOnce() + Send, wait: impl FnOnce()) -> Duration {
    let (sender, sent) = mpsc::channel();
    let (woke, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::thread::sleep(delay);
            let start = Instant::now();
            arrive();
            // The end of a thread is work, which would compete with the wake-up.
            let _ = done.recv();
            sender.send(start).unwrap();
        });
        wait();
        let end = Instant::now();
        drop(woke);
        end - sent.recv().unwrap()
    })
}

fn wake_up() {
    let sandbox = Sandbox::new();
    let barrier = sandbox.barrier("arrived");
    let mut arrivals = std::fs::File::options().write(true).open(barrier.path()).unwrap();
    let file = sandbox.path().join("arrived");
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut reader = BufReader::new(reader);
    // Arrivals fall evenly over the poll's period.
    let delay = || Duration::from_millis(2) + POLL.mul_f64(fastrand::f64());
    let [ours, polled, piped] = medians(
        200,
        [
            &mut || latency(delay(), || arrivals.write_all(b"x\n").unwrap(), || _ = barrier.wait()),
            &mut || {
                let mut log = std::fs::File::create(&file).unwrap();
                let poll = || {
                    while std::fs::read(&file).unwrap().is_empty() {
                        std::thread::sleep(POLL);
                    }
                };
                latency(delay(), || log.write_all(b"x\n").unwrap(), poll)
            },
            &mut || {
                let read = || _ = reader.read_line(&mut String::new()).unwrap();
                latency(delay(), || writer.write_all(b"x\n").unwrap(), read)
            },
        ],
    );
    row("barrier wake-up", ours, "polling every 10 ms", polled);
    row("barrier wake-up", ours, "a pipe read", piped);
}

fn holders() {
    let sandbox = Sandbox::new();
    let script = format!("i=0; while [ $i -lt {CROWD} ]; do sleep 600 & i=$((i + 1)); done; wait");
    let crowd = sandbox.spawn(sandbox.command("sh").args(["-c", &script]));
    let sleepers = || crowd.descendants().iter().filter(|it| it.name() == "sleep").count();
    wait_for("the crowd", || (sleepers() == CROWD).then_some(()));
    let lock = sandbox.lock_file("bench.lock");
    let holder = lock.spawn_holding(sandbox.command("sleep").arg("600"));

    let work = format!("a lock's holders among {CROWD} processes");
    for (peer, flags) in [("fuser", &[][..]), ("lsof", &["-t", "-w"])] {
        let run = || Command::new(peer).args(flags).arg(lock.path()).stdin(Stdio::null()).output();
        let Ok(found) = run() else {
            println!("{work}: {peer} is not installed");
            continue;
        };
        assert_eq!(String::from_utf8_lossy(&found.stdout).trim(), holder.pid().to_string());
        let scan = || assert_eq!(lock.holders()[0].pid(), holder.pid());
        let [ours, theirs] = medians(21, [&mut || time(scan), &mut || time(run)]);
        row(&work, ours, peer, theirs);
    }
}

fn spawn() {
    let sandbox = Sandbox::new();
    let [ours, plain] = medians(
        200,
        [&mut || time(|| sandbox.run(sandbox.command("true"))), &mut || {
            time(|| sandbox.command("true").output())
        }],
    );
    row("running `true` under a keeper", ours, "Command::output", plain);
}
