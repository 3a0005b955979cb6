//! Each test claims a file as its attribute claims a key, and fails if somebody is in its way.
#[macro_use]
extern crate steadfast;
steadfast::main!();

use std::fs::File;
use std::time::Duration;

use rstest::rstest;
use serial_test::{file_serial, parallel, serial};

fn claim(key: &str, exclusive: bool) -> File {
    let file = File::create(format!("claim-{key}")).unwrap();
    if exclusive { file.try_lock() } else { file.try_lock_shared() }.expect("two tests overlap");
    // Only a wide window makes an overlap certain when nothing prevents it.
    std::thread::sleep(Duration::from_millis(30));
    file
}

/// Returns only if the other side runs at the same time.
fn meet(me: &str, other: &str) {
    File::create(me).unwrap();
    steadfast::wait_for(other, || File::open(other).ok());
}

#[test]
#[serial]
fn below() {
    claim("", true);
}

#[serial]
#[test]
fn above() -> std::io::Result<()> {
    claim("", true).sync_all()
}

#[test]
#[parallel]
fn shared_below() {
    claim("", false);
}

#[parallel]
#[test]
fn shared_above() {
    claim("", false);
}

#[rstest]
#[serial]
fn cases(#[values(1, 2)] _n: u32) {
    claim("", true);
}

#[serial]
#[rstest]
fn above_rstest() {
    claim("", true);
}

#[steadfast::test]
#[test_case::test_case(1)]
#[serial]
#[test_case::test_case(2)]
fn table(_n: u32) {
    claim("", true);
}

#[steadfast::test]
#[tokio::test]
#[serial]
async fn on_tokio() {
    claim("", true);
}

#[serial]
mod whole_module {
    #[test]
    fn one() {
        super::claim("", true);
    }

    #[test]
    fn two() {
        super::claim("", true);
    }
}

mod keys {
    use super::*;

    #[test]
    #[serial(a, b)]
    fn both() {
        let _both = (claim("a", true), claim("b", true));
    }

    #[serial(b, a)]
    #[test]
    fn both_reversed() {
        let _both = (claim("b", true), claim("a", true));
    }

    #[test]
    #[serial_test::serial(a, crate = serial_test)]
    fn first() {
        claim("a", true);
    }

    #[test]
    #[parallel(b)]
    fn second() {
        claim("b", false);
    }
}

#[test]
#[file_serial]
fn on_a_file_below() {
    claim("file", true);
}

#[file_serial]
#[test]
fn on_a_file_above() {
    claim("file", true);
}

mod indirect {
    use serial_test::serial as one_at_a_time;

    #[one_at_a_time]
    fn helper() {
        super::claim("", true);
    }

    fn outer_helper() {
        helper();
    }

    #[test]
    fn by_a_helper() {
        helper();
    }

    #[tokio::test]
    async fn by_two_helpers() {
        outer_helper();
    }

    #[test]
    #[one_at_a_time]
    fn by_another_name() {
        super::claim("", true);
    }
}

mod together {
    use super::*;

    #[test]
    #[serial(left)]
    fn one_key() {
        meet("left", "right");
    }

    #[test]
    #[serial(right)]
    fn another_key() {
        meet("right", "left");
    }

    #[test]
    #[parallel(same)]
    fn one_reader() {
        meet("one", "another");
    }

    #[test]
    #[parallel(same)]
    fn another_reader() {
        meet("another", "one");
    }
}
