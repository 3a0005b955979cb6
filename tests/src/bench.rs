//! Times a piece of work beside its peer, in turns, so that both see the same machine.

use std::time::{Duration, Instant};

/// Ends the process unless `cargo bench` started it: `cargo test --all-targets` runs benchmarks too.
/// The first line of each benchmark's `main`.
pub fn only_under_cargo_bench() {
    if !std::env::args().any(|argument| argument == "--bench") {
        std::process::exit(0);
    }
}

/// How long `work` takes.
pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let kept = std::hint::black_box(work());
    let took = start.elapsed();
    drop(kept);
    took
}

/// The median of what each contender measures, over `rounds` turns after one to warm up.
pub fn medians<const N: usize>(
    rounds: usize,
    mut contenders: [&mut dyn FnMut() -> Duration; N],
) -> [Duration; N] {
    only_under_cargo_bench();
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..=rounds {
        for (measure, taken) in contenders.iter_mut().zip(&mut samples) {
            taken.push(measure());
        }
    }
    samples.map(|mut taken| {
        taken.remove(0);
        taken.sort();
        taken[taken.len() / 2]
    })
}

/// Prints one row: our time, the peer's, and how they compare.
pub fn row(work: &str, ours: Duration, peer_name: &str, peer: Duration) {
    let ratio = peer.as_secs_f64() / ours.as_secs_f64();
    let verdict = if ratio >= 1.0 {
        format!("{ratio:.2}x faster")
    } else {
        format!("{:.2}x its time", 1.0 / ratio)
    };
    println!("{work:44} {ours:>10.2?}   {peer_name:32} {peer:>10.2?}   {verdict}");
}
