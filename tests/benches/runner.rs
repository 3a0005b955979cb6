//! bench_runner

fn main() {}
