// `harness = false` and `main!` are missing on purpose.
#[steadfast::test]
fn forgotten() {}
