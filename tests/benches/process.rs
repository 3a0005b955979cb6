//! bench_process

fn main() {}
