//! bench_scale

fn main() {}
