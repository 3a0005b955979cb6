//! The runner, end to end: each test here runs a real target of `tests/specimens/runner`.

#[cfg(feature = "xtask")]
mod adopt;
mod adoption;
mod ecosystem;
mod endings;
mod isolation;
mod leaks;
mod like_libtest;
mod modes;
mod once;
mod other_tools;
mod shared_server;
mod specimen;
mod staging;
mod timeouts;
