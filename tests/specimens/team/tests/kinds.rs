use std::hash::{BuildHasher, RandomState};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{env, fs, thread};

static VERBOSE: AtomicBool = AtomicBool::new(false);

#[test]
fn adds() {
    assert_eq!(1 + 1, 2);
}

#[test]
fn is_quiet_by_default() {
    assert!(!VERBOSE.load(SeqCst), "it is verbose");
}

#[test]
fn is_wrong() {
    assert_eq!(1 + 1, 3);
}

#[test]
fn leaves_a_sleeper() {
    Command::new("sleep").arg("60").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
}

#[test]
fn reaps_a_child() {
    assert!(Command::new("true").status().unwrap().success());
}

#[test]
fn rolls_a_die() {
    assert_ne!(RandomState::new().hash_one(0) % 4, 0);
}

#[test]
fn sleeps_instead_of_joining() {
    let file = env::temp_dir().join(format!("result-{}", std::process::id()));
    let written = file.clone();
    thread::spawn(move || fs::write(written, "done"));
    thread::sleep(Duration::from_millis(50));
    assert_eq!(fs::read_to_string(&file).unwrap(), "done");
    fs::remove_file(file).unwrap();
}

#[test]
fn takes_a_fixed_name() {
    fs::create_dir(env::temp_dir().join("fixed-name")).unwrap();
}

#[test]
fn turns_verbose_on() {
    VERBOSE.store(true, SeqCst);
}
