//! Tests whose failures a CI log shows.

use planted::sh;

fn assert_prints(script: &str, expected: &str) {
    assert_eq!(sh(script), expected);
}

/// It has two causes, which give two values at one line.
#[test]
fn a_file_has_the_usual_mode() {
    assert_prints("touch $T/new; stat -c %a $T/new", "644");
}

#[test]
fn bystander() {}
