steadfast::main!();

#[test]
fn built_in() {}

#[steadfast::test]
fn ours() {}
