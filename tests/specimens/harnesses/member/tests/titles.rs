//! Each test starts to set the window's title, past libtest's capture, and never ends it.

use std::io::{Write, stdout};

fn title() {
    stdout().write_all(b"\x1b]0;working").and_then(|()| stdout().flush()).unwrap();
}

#[test]
fn a_passes() {
    title();
}

#[test]
fn b_fails() {
    title();
    panic!("after the title");
}

#[test]
fn c_passes() {
    title();
}
