//! bench_tracing

fn main() {}
