//! record

fn main() {}
