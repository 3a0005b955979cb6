//! Failures whose cause takes some telling.

use std::hash::{BuildHasher, RandomState};

planted::scripts! {
    has_two_causes: r#"[ -t 0 ] || [ $(umask) = 0077 ] || echo fine"# => "fine";
    needs_two_at_once: r#"[ -t 0 ] && [ $(umask) = 0002 ] || echo fine"# => "fine";
    hangs_on_an_open_pipe: "[ -p /dev/stdin ] && cat; echo fine" => "fine";
    always_fails: "echo wrong" => "fine";
    always_passes: "echo fine" => "fine";
    passes_and_writes_into_git_dir: r#"cd "$T"; git init -q; git config a.b c; echo fine"# => "fine";
}

#[test]
fn fails_by_chance() {
    assert!(RandomState::new().hash_one(0) % 4 != 0, "bad luck");
}

/// It knows a subreaper by its name, since the tests of the hunt run under one themselves.
#[test]
fn expects_no_subreaper() {
    let script = r#"(sh -c 'while kill -0 $1; do :; done 2> /dev/null
        exec sed -n "s/^PPid:\t//p" /proc/self/status' sh $(sh -c 'echo $PPID') &) | cat"#;
    let adopter = planted::sh(script);
    let environment = std::fs::read(format!("/proc/{adopter}/environ")).unwrap_or_default();
    let mark = format!("MARK={}\0", std::env::var("MARK").unwrap());
    let environment = String::from_utf8_lossy(&environment);
    assert!(!(environment.contains(&mark) && environment.contains("STEADFAST_HUNT_ROLE")));
}
