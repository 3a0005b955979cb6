//! Each test uses one thing, for the tracer to notice.

use std::io::{IsTerminal, Read};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, io, process, thread};

unsafe extern "C" {
    safe fn umask(mask: u32) -> u32;
    safe fn fcntl(fd: i32, command: i32, ...) -> i32;
    safe fn sigprocmask(how: i32, set: usize, old: &mut [u64; 16]) -> i32;
    safe fn sigaction(signal: i32, action: usize, old: &mut [u64; 32]) -> i32;
    safe fn getpriority(which: i32, who: u32) -> i32;
    safe fn tzset();
}

macro_rules! tests {
    ($($name:ident: $body:expr;)*) => { $(#[test] fn $name() { let _ = $body; })* };
}

tests! {
    makes_a_map: std::collections::HashSet::<u8>::new();
    computes: std::collections::BTreeSet::<String>::from_iter((0..99_999).map(|n| n.to_string()));
    prints: println!("to libtest");
    starts_a_process: process::Command::new("true").status();
    starts_a_thread: thread::spawn(|| ()).join();
    opens_a_socket: std::os::unix::net::UnixStream::pair();
    asks_for_the_mask: sigprocmask(0, 0, &mut [0; 16]);
    asks_what_a_signal_does: sigaction(2, 0, &mut [0; 32]);
    reads_stdin: io::stdin().read(&mut [0]);
    asks_about_stdin: io::stdin().is_terminal();
    probes_a_descriptor: fcntl(5, 1);
    looks_for_a_file: fs::exists("missing");
    reads_a_file: fs::read("/etc/passwd");
    makes_a_directory: fs::create_dir("made");
    writes_a_file: fs::write("written", "");
    sets_the_umask: umask(0o22);
    reads_the_wall_clock: SystemTime::now();
    reads_the_steady_clock: Instant::now();
    sleeps: thread::sleep(Duration::from_nanos(1));
    counts_processors: thread::available_parallelism();
    reads_variables: (env::var("TERM"), env::var_os("NOT_SET"));
    reads_a_variable_on_a_thread: thread::spawn(|| env::var("COLUMNS")).join();
    reads_the_zone: tzset();
    reads_all_variables: env::vars_os().count();
    reads_variables_from_proc: fs::read("/proc/self/environ");
    opens_stdin_by_name: fs::File::open("/dev/stdin");
    makes_an_unusual_call: getpriority(0, 0);
}

/// What runs before `main` is part of every test, but no part of libtest.
#[unsafe(link_section = ".init_array")]
#[used]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        if env::var_os("CONSTRUCT").is_some() {
            let _ = (env::var_os("TERM"), thread::available_parallelism(), Instant::now());
        }
    }
    construct
};
