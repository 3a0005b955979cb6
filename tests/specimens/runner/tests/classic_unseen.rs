// With no `#[macro_use]`, only libtest can call these tests.
steadfast::main!();

include!("sources/classic.rs");
