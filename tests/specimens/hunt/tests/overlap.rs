//! Tests that fail only for overlaps that one `cargo test` never has.

use std::fs::{self, File};
use std::sync::Mutex;

static SERIAL: Mutex<()> = Mutex::new(());

/// Uses what the whole machine has one of, such as a fixed port or a database.
fn use_the_database() {
    let _serial = SERIAL.lock();
    let database = File::create(std::env::var_os("DATABASE").unwrap()).unwrap();
    database.try_lock().expect("another test has the database");
    std::thread::sleep(std::time::Duration::from_millis(5));
}

#[test]
fn serial_one() {
    use_the_database();
}

#[test]
fn serial_two() {
    use_the_database();
}

#[test]
fn uses_a_fixed_name() {
    fs::create_dir(std::env::temp_dir().join("fixed")).unwrap();
}
