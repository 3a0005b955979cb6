//! Tests that make life hard for a tracer.

use std::{env, fs, process, thread};

#[test]
fn refuses_a_tracer() {
    assert!(fs::read_to_string("/proc/self/status").unwrap().contains("TracerPid:\t0\n"));
}

/// Under a tracer it says which processes it has, one of them stopped, and stays.
#[test]
fn lingers_when_traced() {
    let traced = !fs::read_to_string("/proc/self/status").unwrap().contains("TracerPid:\t0\n");
    if let Some(path) = env::var_os("LINGERING").filter(|_| traced) {
        let script = r#"sleep 600 & kill -STOP $!; echo "$0 $$ $!" > "$1"; wait"#;
        let mut shell = process::Command::new("sh");
        shell.args(["-c", script, &process::id().to_string()]).arg(path).status().unwrap();
        thread::park();
    }
}
