//! Tests that do to their process what no test under libtest may do.
#[macro_use]
extern crate steadfast;
steadfast::main!();

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

fn sh(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

fn hang() {
    std::thread::sleep(Duration::MAX);
}

/// Forks twice, leaves the session, closes its stdio, and runs `prepare`. Returns when it has.
fn daemon(prepare: impl FnOnce()) {
    let (mut reader, writer) = std::io::pipe().unwrap();
    unsafe {
        if libc::fork() == 0 {
            if libc::setsid() > 0 && libc::fork() == 0 {
                prepare();
                (0..3).for_each(|fd| drop(libc::close(fd)));
                libc::execlp(c"sleep".as_ptr(), c"sleep".as_ptr(), c"1234".as_ptr(), 0usize);
            }
            libc::_exit(0);
        }
        libc::wait(std::ptr::null_mut());
    }
    drop(writer);
    reader.read_to_end(&mut Vec::new()).unwrap();
}

fn keep_across_exec(fd: impl std::os::fd::IntoRawFd) {
    unsafe { libc::fcntl(fd.into_raw_fd(), libc::F_SETFD, 0) };
}

mod alone {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    static SEEN: AtomicBool = AtomicBool::new(false);

    #[rstest::rstest]
    fn finds_and_spoils_a_clean_process(#[values(1, 2, 3)] _n: u32) {
        let status = fs::read_to_string("/proc/thread-self/status").unwrap();
        let mask = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
        // glibc keeps 32 and 33 for itself, and every Rust program ignores SIGPIPE.
        let signals = |name| u64::from_str_radix(mask(name), 16).unwrap() & !(3 << 31);
        assert_eq!((signals("SigBlk:"), signals("SigIgn:")), (0, 1 << (libc::SIGPIPE - 1)));
        assert!(!SEEN.swap(true, Ordering::SeqCst));
        assert!(std::env::var_os("SPOILT").is_none());
        assert_ne!(std::env::current_dir().unwrap(), std::path::Path::new("/"));
        unsafe {
            std::env::set_var("SPOILT", "1");
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            libc::fcntl(1, libc::F_SETFL, libc::O_NONBLOCK);
        }
        std::env::set_current_dir("/").unwrap();
    }

    #[test]
    fn closes_every_descriptor() {
        (0..256).for_each(|fd| drop(unsafe { libc::close(fd) }));
    }

    #[test]
    fn signals_its_group() {
        unsafe {
            libc::signal(libc::SIGTERM, libc::SIG_IGN);
            assert_eq!(libc::kill(0, libc::SIGTERM), 0);
        }
    }

    #[test]
    fn starts_a_session() {
        assert!(unsafe { libc::setsid() } > 0);
    }
}

#[rstest::rstest]
fn prints_a_hash(#[values(1, 2)] _n: u32) {
    use std::hash::BuildHasher;
    println!("hash {}", std::hash::RandomState::new().hash_one(0));
}

#[rstest::rstest]
fn prints_its_processors(#[values(1, 2)] _n: u32) {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    println!("{}", status.lines().find(|line| line.starts_with("Cpus_allowed_list")).unwrap());
}

#[test]
fn has_an_exit_handler() {
    extern "C" fn note() {
        fs::write("exited", "").unwrap();
    }
    unsafe { libc::atexit(note) };
}

#[rstest::rstest]
fn exits_in_turn(#[values(1, 2, 3, 4)] _n: u32) {
    extern "C" fn write_profile() {
        let profile = File::create("profile").unwrap();
        profile.try_lock().expect("two exits overlap");
        // Only a wide window makes an overlap certain when nothing prevents it.
        std::thread::sleep(Duration::from_millis(50));
    }
    unsafe { libc::atexit(write_profile) };
}

mod dies {
    use super::*;

    #[test]
    fn by_abort() {
        println!("last words");
        std::process::abort();
    }

    #[test]
    fn by_segfault() {
        unsafe { std::ptr::without_provenance_mut::<u8>(8).write_volatile(1) };
    }

    #[test]
    #[should_panic]
    fn by_early_exit() {
        std::process::exit(0);
    }

    #[test]
    #[allow(unconditional_recursion)]
    fn by_overflow() {
        fn deeper(n: u64) -> u64 {
            std::hint::black_box(deeper(n + 1))
        }
        deeper(0);
    }

    #[test]
    fn by_its_exit_handler() {
        extern "C" fn fail() {
            unsafe { libc::_exit(23) };
        }
        unsafe { libc::atexit(fail) };
    }

    #[test]
    fn while_its_fork_returns() {
        if unsafe { libc::fork() } != 0 {
            unsafe { libc::wait(std::ptr::null_mut()) };
            std::process::exit(0);
        }
    }

    #[test]
    fn with_its_parent() {
        daemon(|| ());
        unsafe { libc::kill(libc::getppid(), libc::SIGKILL) };
        hang();
    }

    #[test]
    fn zero_harm_to_the_next() {}
}

mod prints {
    use super::*;

    #[test]
    fn with_its_children() {
        println!("one");
        sh(r"echo two >&2; printf 'three \377 \033 ]]> \n'").status().unwrap();
        print!("four");
        std::io::stdout().flush().unwrap();
        panic!("five");
    }

    #[test]
    fn a_gibibyte() {
        println!("first line");
        let chunk = vec![b'x'; 1 << 20];
        (0..1024).for_each(|_| std::io::stderr().write_all(&chunk).unwrap());
        let mut pid = std::process::id().to_string();
        for role in ["test", "keeper", "warden", "runner"] {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
            let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            print!("\npeak of the {role}: {}", field("VmHWM:").trim());
            pid = field("PPid:").trim().to_owned();
        }
        panic!("last line");
    }
}

mod leaves {
    use super::*;

    fn a_busy_daemon() {
        daemon(|| {
            let lock = File::create("daemon.lock").unwrap();
            lock.lock().unwrap();
            let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            let address = listener.local_addr().unwrap();
            fs::write("daemon", format!("{} {address}", std::process::id())).unwrap();
            keep_across_exec(lock);
            keep_across_exec(listener);
            unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
        });
    }

    #[test]
    fn a_daemon() {
        a_busy_daemon();
    }

    #[steadfast::test(allow_leaks)]
    fn an_allowed_daemon() {
        a_busy_daemon();
    }

    #[test]
    fn a_sleeping_daemon() {
        sh("exec sleep 1234567").spawn().unwrap();
    }

    #[test]
    fn a_child_whose_sleep_is_nearly_over() {
        sh("exec sleep 0.05").spawn().unwrap();
    }

    #[test]
    fn an_unreaped_child() {
        sh("exit 0").spawn().unwrap();
    }

    #[test]
    fn a_killed_child() {
        sh("exec sleep 1234").spawn().unwrap().kill().unwrap();
    }

    #[test]
    fn a_child_that_ends_with_its_input() {
        std::mem::forget(Command::new("cat").stdin(Stdio::piped()).spawn().unwrap());
    }

    #[test]
    fn a_child_that_works_for_a_second_and_ends() {
        if unsafe { libc::fork() } == 0 {
            let start = std::time::Instant::now();
            while start.elapsed() < Duration::from_secs(1) {}
            unsafe { libc::_exit(0) };
        }
    }

    #[test]
    fn a_fixture_to_its_drop() {
        let sandbox = steadfast::Sandbox::new();
        let _process = sandbox.spawn(sh("sleep 1234 & sleep 1234"));
    }
}

mod stuck {
    use super::*;

    /// Waits for `held.lock`, with a child that reads from a pipe.
    fn on_a_lock() {
        let _child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        File::create("held.lock").unwrap().lock().unwrap();
    }

    #[test]
    fn without_a_limit() {
        on_a_lock();
    }

    #[steadfast::test(timeout = "200ms")]
    fn with_its_own_limit() {
        hang();
    }

    /// Its daemon ignores SIGTERM, and its child notes that it got one.
    #[test]
    fn with_a_tree() {
        daemon(|| drop(unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) }));
        let script = r#"trap ': > terminated; exit' TERM; sleep 1234 & echo > "$READY"; wait"#;
        sh(script).status().unwrap();
    }
}

/// Keeps the runner in every phase of its work, for a kill to hit.
#[rstest::rstest]
fn churns(#[values(1, 2, 3, 4, 5, 6, 7, 8)] _round: u32, #[values(0, 1, 2)] kind: u32) {
    match kind {
        0 => {}
        1 => drop(sh("sleep 0.001 & wait").status()),
        _ => daemon(|| ()),
    }
}

#[test]
fn skips() {
    let _sandbox = steadfast::Sandbox::new();
    skip!("no {} here", "GPU");
}

#[test]
fn prints_its_pid() {
    println!("pid {}.", std::process::id());
}

#[test]
#[serial_test::serial]
fn starts_itself_as_a_helper() {
    if std::env::var_os("HELPER").is_some() {
        std::process::exit(7);
    }
    let mut helper = Command::new(std::env::current_exe().unwrap());
    helper.args(["--exact", "starts_itself_as_a_helper"]).env("HELPER", "1");
    assert_eq!(helper.status().unwrap().code(), Some(7));
}
