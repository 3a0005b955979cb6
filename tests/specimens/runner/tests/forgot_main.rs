// `main!` is missing on purpose.
#[steadfast::test]
#[should_panic]
fn forgotten() {}
