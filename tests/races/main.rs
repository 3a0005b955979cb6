//! The search for races, on planted bugs, and the tracer's promise to change nothing else.

mod families;
mod limits;
mod replay;
mod support;
mod tracing;
mod transparency;
mod uses;
