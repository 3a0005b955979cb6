//! Tests that leave processes behind, and one that does not.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

#[test]
fn leaves_a_daemon() {
    planted::sh("(setsid sleep 600 > /dev/null 2>&1 &)");
}

#[test]
fn leaves_a_child_when_interrupted() {
    let mut child = Command::new("sleep").arg("600").process_group(0).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(400));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn has_a_child_that_ends_with_it() {
    let mut cat = Command::new("cat");
    let mut child =
        cat.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(50));
    drop(child.stdin.take());
    child.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
}
