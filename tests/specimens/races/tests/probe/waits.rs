//! One wait with a timeout, under a stream of signals that are ignored by default.

use super::{SIGCHLD, epoll_create1, epoll_wait, kill};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};
use std::{process, thread};

const MILLIS: u32 = 60;
const EPOLL_PWAIT2: i64 = 441;

unsafe extern "C" {
    safe fn sigtimedwait(set: &[u64; 16], info: usize, timeout: &[i64; 2]) -> i32;
    safe fn poll(fds: usize, count: usize, millis: u32) -> i32;
    fn syscall(number: i64, ...) -> i64;
}

pub fn probe(call: &str) {
    let (timeout, timespec) =
        (Duration::from_millis(MILLIS.into()), [0, i64::from(MILLIS) * 1_000_000]);
    let (mut socket, _peer) = UnixStream::pair().unwrap();
    socket.set_nonblocking(true).unwrap();
    while socket.write(&[0; 4096]).is_ok() {}
    socket.set_nonblocking(false).unwrap();
    socket.set_read_timeout(Some(timeout)).unwrap();
    socket.set_write_timeout(Some(timeout)).unwrap();
    // They never stop, so a timeout that begins anew with each is never reached.
    thread::spawn(|| {
        loop {
            kill(process::id(), SIGCHLD);
            thread::sleep(Duration::from_millis(2));
        }
    });

    let would_block = |error: io::Error| error.kind() == io::ErrorKind::WouldBlock;
    let (epoll, mut events, start) = (epoll_create1(0), [0; 2], Instant::now());
    let timed_out = match call {
        "epoll_wait" => epoll_wait(epoll, &mut events, 1, MILLIS as i32) == 0,
        // SAFETY: there is room for one event, and the timeout outlives the call.
        "epoll_pwait2" => unsafe {
            syscall(EPOLL_PWAIT2, i64::from(epoll), &mut events, 1_i64, &timespec, 0_i64) == 0
        },
        "sigtimedwait" => {
            sigtimedwait(&[0; 16], 0, &timespec) < 0 && would_block(io::Error::last_os_error())
        }
        "poll" => poll(0, 0, MILLIS) == 0,
        "read" => socket.read(&mut [0]).is_err_and(would_block),
        _ => socket.write(&[0]).is_err_and(would_block),
    };
    let ending =
        if timed_out { "timed out".into() } else { io::Error::last_os_error().to_string() };
    // Socket timeouts count in clock ticks, of at most 10 ms.
    let is_early = start.elapsed() + Duration::from_millis(10) < timeout;
    println!("{ending}, {}", if is_early { "early" } else { "not early" });
}
