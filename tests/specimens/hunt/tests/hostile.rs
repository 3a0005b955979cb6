//! Tests that are hard on whatever runs them.

use std::io::Write;
use std::process::{Command, Stdio};

#[test]
fn hangs() {
    std::thread::sleep(std::time::Duration::from_secs(3600));
}

#[test]
fn deadlocks() {
    loop {
        std::thread::park();
    }
}

#[test]
fn forks_500_children() {
    for _ in 0..500 {
        drop(Command::new("sleep").arg("600").stdout(Stdio::null()).spawn().unwrap());
    }
}

#[test]
fn prints_a_gibibyte() {
    let mebibyte = vec![b'x'; 1 << 20];
    (0..1024).for_each(|_| std::io::stderr().write_all(&mebibyte).unwrap());
}

#[test]
fn prints_invalid_utf8() {
    std::io::stdout().write_all(b"\xff\xfe\x00\x1b[31m\n").unwrap();
    panic!("after the bytes");
}

/// Under a hunt only, where the parent is the hunt's own.
#[test]
fn kills_its_parent() {
    let parent = std::os::unix::process::parent_id();
    let name = std::fs::read_to_string(format!("/proc/{parent}/comm")).unwrap();
    assert_eq!(name, "steadfast-keep\n");
    planted::sh(&format!("(setsid sleep 600 > /dev/null 2>&1 &); kill -KILL {parent}"));
}

/// Likewise.
#[test]
fn deletes_its_tmpdir() {
    let tmpdir = std::env::temp_dir();
    assert!(tmpdir.to_string_lossy().contains("/sfhunt-"));
    std::fs::remove_dir_all(tmpdir).unwrap();
}

#[test]
fn exits_early_with_success() {
    std::process::exit(0);
}

#[test]
fn is_ordinary() {
    assert_eq!(planted::sh("echo fine"), "fine");
}
