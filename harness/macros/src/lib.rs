//! The attributes of the steadfast test runner.
