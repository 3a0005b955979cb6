//! Prints what a process can observe of signals, job control and exec. A tracer must not change it.
//!
//! With no harness, so that the main thread is the only one unless a probe starts another.

mod time;
mod transfers;
mod waits;

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

unsafe extern "C" {
    safe fn kill(pid: u32, signal: i32) -> i32;
    safe fn signal(signal: i32, handler: extern "C" fn(i32)) -> usize;
    safe fn epoll_create1(flags: i32) -> i32;
    safe fn epoll_wait(fd: i32, events: &mut [u64; 2], most: i32, millis: i32) -> i32;
    safe fn waitpid(pid: u32, status: &mut i32, options: i32) -> i32;
}

const SIGKILL: i32 = 9;
const SIGUSR1: i32 = 10;
const SIGCONT: i32 = 18;
const SIGSTOP: i32 = 19;
const SIGCHLD: i32 = 17;
const REAL_TIME: i32 = 40;
const WUNTRACED: i32 = 2;
const WCONTINUED: i32 = 8;

static CAUGHT: AtomicU32 = AtomicU32::new(0);

extern "C" fn count(_: i32) {
    CAUGHT.fetch_add(1, SeqCst);
}

fn probe(name: &str) -> Child {
    Command::new(env::current_exe().unwrap()).arg(name).stdout(Stdio::piped()).spawn().unwrap()
}

fn line(child: &mut Child) -> String {
    BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
}

/// Starts a probe that says when it is about to wait, and sees it asleep.
fn waiting(name: &str) -> Child {
    let mut child = probe(name);
    line(&mut child);
    while !fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap().contains(") S ") {
        thread::yield_now();
    }
    child
}

fn wait_in_epoll(millis: i32) {
    let fd = epoll_create1(0);
    println!("waiting");
    match epoll_wait(fd, &mut [0; 2], 1, millis) {
        0 => println!("timed out"),
        _ => println!("{:?}, {} caught", io::Error::last_os_error().kind(), CAUGHT.load(SeqCst)),
    }
}

fn change(child: &Child, options: i32) -> std::process::ExitStatus {
    let mut status = 0;
    waitpid(child.id(), &mut status, options);
    ExitStatusExt::from_raw(status)
}

/// Makes the call fail with EPERM here and in all descendants, as a container's profile does.
fn deny(call: &str) {
    #[repr(C)]
    struct Op(u16, u8, u8, u32);
    #[repr(C)]
    struct Program(u16, *const Op);
    unsafe extern "C" {
        fn prctl(option: i32, ...) -> i32;
    }
    const NO_NEW_PRIVS: i32 = 38;
    const SET_SECCOMP: i32 = 22;
    let (on_x86_64, on_aarch64) = match call {
        "ptrace" => (101, 117),
        "seccomp" => (317, 277),
        _ => (310, 270),
    };
    let number = if cfg!(target_arch = "x86_64") { on_x86_64 } else { on_aarch64 };
    let (load_number, if_it) = (Op(0x20, 0, 0, 0), Op(0x15, 0, 1, number));
    let (fail, allow) = (Op(6, 0, 0, 0x0005_0001), Op(6, 0, 0, 0x7fff_0000));
    let filter = [load_number, if_it, fail, allow];
    // SAFETY: the program describes `filter`, which outlives the calls.
    unsafe {
        assert_eq!(prctl(NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64), 0);
        assert_eq!(prctl(SET_SECCOMP, 2_u64, &Program(4, filter.as_ptr())), 0);
    }
}

fn main() {
    match env::args().nth(1).unwrap_or_default().as_str() {
        "waits" => time::waits(env::args().nth(2).unwrap().parse().unwrap()),
        "sleep beside" => time::sleep_beside(&env::args().nth(2).unwrap()),
        "days" => time::days(),
        "reads" => time::reads(),
        "signals" => {
            for number in [SIGUSR1, REAL_TIME] {
                signal(number, count);
                kill(std::process::id(), number);
            }
            let mut child = waiting("wait for ever");
            kill(child.id(), REAL_TIME + 1);
            println!(
                "{} caught, child ended by {:?}",
                CAUGHT.load(SeqCst),
                child.wait().unwrap().signal()
            );
        }
        "job control" => {
            let mut child = probe("spin");
            kill(child.id(), SIGSTOP);
            let stopped = change(&child, WUNTRACED).stopped_signal();
            let switches = || fs::read_to_string(format!("/proc/{}/schedstat", child.id())).ok();
            // A child that runs on is charged for it between any two looks.
            let stays = (0..1000).any(|_| {
                let before = switches();
                thread::sleep(Duration::from_millis(20));
                switches() == before
            });
            kill(child.id(), SIGCONT);
            let continued = change(&child, WCONTINUED).continued();
            kill(child.id(), SIGKILL);
            child.wait().unwrap();
            println!("stopped by {stopped:?}, stays stopped: {stays}, continued: {continued}");
        }
        "vfork" => {
            let status = Command::new("sh").args(["-c", "exit 7"]).status().unwrap();
            let missing = Command::new("/no/such/program").spawn().map(drop).unwrap_err();
            println!("{:?}, {:?}", status.code(), missing.kind());
        }
        "exec from a thread" => {
            let script = format!("[ $$ = {} ] && echo same pid", std::process::id());
            thread::spawn(thread::park);
            let error = thread::spawn(move || Command::new("sh").args(["-c", &script]).exec());
            panic!("{:?}", error.join());
        }
        "handled signal in epoll" => {
            let mut child = waiting("wait for ever");
            kill(child.id(), SIGUSR1);
            println!("{}", line(&mut child));
            child.wait().unwrap();
        }
        "stop in epoll" => {
            let mut child = waiting("wait for ever");
            kill(child.id(), SIGSTOP);
            change(&child, WUNTRACED);
            kill(child.id(), SIGCONT);
            println!("{}", line(&mut child));
            child.wait().unwrap();
        }

        "transfer" => transfers::probe(&env::args().nth(2).unwrap(), &env::args().nth(3).unwrap()),
        "timed wait" => waits::probe(&env::args().nth(2).unwrap()),

        name @ ("without ptrace" | "without seccomp" | "without process_vm_readv") => {
            deny(&name["without ".len()..]);
            panic!(
                "{}",
                Command::new(env::args().nth(2).unwrap()).args(env::args().skip(3)).exec()
            );
        }
        "wait for ever" => {
            signal(SIGUSR1, count);
            wait_in_epoll(-1);
        }
        "wait briefly" => wait_in_epoll(200),
        "spin" => {
            let start = Instant::now();
            while start.elapsed() < Duration::from_secs(60) {}
        }
        _ => {}
    }
}
