//! The steadfast test runner.
