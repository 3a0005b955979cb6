//! Failures whose cause takes some telling.

use std::hash::{BuildHasher, RandomState};
use std::process::{Command, Stdio};

planted::scripts! {
    has_two_causes: r#"[ -t 0 ] || [ $(umask) = 0077 ] || echo fine"# => "fine";
    needs_two_at_once: r#"[ -t 0 ] && [ $(umask) = 0002 ] || echo fine"# => "fine";
    hangs_on_an_open_pipe: "[ -p /dev/stdin ] && cat; echo fine" => "fine";
    dawdles_on_an_open_pipe: "[ -p /dev/stdin ] && timeout 1.5 cat; echo fine" => "fine";
    always_fails: "echo wrong" => "fine";
    always_passes: "echo fine" => "fine";
    passes_and_writes_into_git_dir: r#"cd "$T"; git init -q; git config a.b c; echo fine"# => "fine";
}

#[test]
fn fails_by_chance() {
    assert!(RandomState::new().hash_one(0) % 4 != 0, "bad luck");
}

/// It knows a subreaper by its arguments, since the tests of the hunt run under one themselves.
#[test]
fn expects_no_subreaper() {
    let script = r#"exec 3<&0; (read _ <&3; exec sed -n "s/^PPid:\t//p" /proc/self/status) &"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut parent = shell.spawn().unwrap();
    let gate = parent.stdin.take();
    parent.wait().unwrap();
    drop(gate);
    let adopter = std::io::read_to_string(parent.stdout.unwrap()).unwrap();
    let adopter = adopter.trim();
    let words = std::fs::read_to_string(format!("/proc/{adopter}/cmdline")).unwrap_or_default();
    assert!(!(words.contains("\0flake-hunt\0") && words.contains("\0expects_no_subreaper\0")));
}
