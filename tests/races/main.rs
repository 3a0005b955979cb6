//! The search for races, on planted bugs, and the tracer's promise to change nothing else.

mod clocks;
mod families;
mod limits;
mod memory;
mod randomness;
mod replay;
mod support;
mod tracing;
mod transparency;
mod uses;
