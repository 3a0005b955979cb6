//! bench_git

fn main() {}
