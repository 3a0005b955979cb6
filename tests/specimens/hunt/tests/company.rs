//! Tests that depend on the others in their process.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static VERBOSE: AtomicBool = AtomicBool::new(false);
static LOADED: AtomicBool = AtomicBool::new(false);

#[test]
fn a_quiet_default() {
    assert!(!VERBOSE.load(SeqCst));
}

#[test]
fn b_loads_the_table() {
    LOADED.store(true, SeqCst);
}

#[test]
fn c_reads_the_table() {
    assert!(LOADED.load(SeqCst));
}

#[test]
fn d_innocent() {
    assert_eq!(1 + 1, 2);
}

#[test]
fn e_turns_verbose_on() {
    VERBOSE.store(true, SeqCst);
}
