//! bench_server

fn main() {}
