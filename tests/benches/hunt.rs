//! bench_hunt

fn main() {}
