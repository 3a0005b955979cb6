//! What a process sees of the time, through every way of reading it and of waiting.

use super::{SIGCHLD, epoll_create1, epoll_wait, kill};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::process::{self, Command};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{env, thread};

const REALTIME: i32 = 0;
const MONOTONIC: i32 = 1;
const ABSOLUTE: i32 = 1;
const FUTEX: i64 = if cfg!(target_arch = "x86_64") { 202 } else { 98 };

type Timespec = [i64; 2];

unsafe extern "C" {
    safe fn time(into: usize) -> i64;
    safe fn gettimeofday(into: &mut [i64; 2], zone: usize) -> i32;
    safe fn clock_gettime(clock: i32, into: &mut Timespec) -> i32;
    safe fn clock_nanosleep(clock: i32, flags: i32, until: &Timespec, left: usize) -> i32;
    safe fn sem_timedwait(semaphore: &mut [u64; 4], until: &Timespec) -> i32;
    safe fn poll(fds: usize, count: usize, millis: u32) -> i32;
    safe fn select(
        count: i32,
        read: &mut [u64; 16],
        write: usize,
        other: usize,
        left: &mut [i64; 2],
    ) -> i32;
    safe fn timerfd_create(clock: i32, flags: i32) -> i32;
    safe fn timerfd_settime(fd: i32, flags: i32, new: &[Timespec; 2], old: usize) -> i32;
    safe fn alarm(seconds: u32) -> u32;
    fn syscall(number: i64, ...) -> i64;
}

fn spec(length: Duration) -> Timespec {
    [length.as_secs() as i64, length.subsec_nanos().into()]
}

fn after(clock: i32, length: Duration) -> Timespec {
    let mut now = [0; 2];
    clock_gettime(clock, &mut now);
    spec(Duration::new(now[0] as u64, now[1] as u32) + length)
}

fn on_timerfd(clock: i32, flags: i32, when: Timespec) -> bool {
    let fd = timerfd_create(clock, 0);
    timerfd_settime(fd, flags, &[[0; 2], when], 0);
    // SAFETY: the descriptor is new.
    unsafe { File::from_raw_fd(fd) }.read_exact(&mut [0; 8]).is_ok()
}

/// Waits for `millis` in every way, and names each that ends too early, much too late or wrongly.
pub fn waits(millis: u32) {
    let length = Duration::from_millis(millis.into());
    let (idle, _peer) = UnixStream::pair().unwrap();
    let ways: &[(&str, &dyn Fn() -> bool)] = &[
        ("sleep", &|| (thread::sleep(length), true).1),
        ("channel", &|| park(length)),
        // SAFETY: both pointers outlive the call.
        ("futex", &|| unsafe { syscall(FUTEX, &0_u32, 0_i64, 0_i64, &spec(length)) } < 0),
        ("semaphore", &|| sem_timedwait(&mut [0; 4], &after(REALTIME, length)) < 0),
        ("sleep until", &|| {
            clock_nanosleep(MONOTONIC, ABSOLUTE, &after(MONOTONIC, length), 0) == 0
        }),
        ("interrupted sleep until", &|| {
            thread::spawn(move || (thread::sleep(length / 2), kill(process::id(), SIGCHLD)));
            clock_nanosleep(REALTIME, ABSOLUTE, &after(REALTIME, length), 0) == 0
        }),
        ("poll", &|| poll(0, 0, millis) == 0),
        ("epoll", &|| epoll_wait(epoll_create1(0), &mut [0; 2], 1, millis as i32) == 0),
        ("select", &|| {
            let (mut set, mut left) =
                ([0; 16], [length.as_secs() as i64, length.subsec_micros().into()]);
            set[0] = 1 << idle.as_raw_fd();
            select(64, &mut set, 0, 0, &mut left) == 0 && set[0] == 0 && left == [0, 0]
        }),
        ("timerfd", &|| on_timerfd(MONOTONIC, 0, spec(length))),
        ("timerfd until", &|| on_timerfd(REALTIME, ABSOLUTE, after(REALTIME, length))),
        ("socket", &|| {
            idle.set_read_timeout(Some(length)).is_ok() && (&idle).read(&mut [0]).is_err()
        }),
        ("child", &|| {
            Command::new("sleep").arg(length.as_secs_f64().to_string()).status().unwrap().success()
        }),
        ("server", &|| {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            thread::spawn(move || {
                (thread::sleep(length), listener.accept().unwrap().0.write(&[1]))
            });
            client.set_read_timeout(Some(length + Duration::from_secs(100))).unwrap();
            client.read_exact(&mut [0]).is_ok()
        }),
    ];
    // Socket timeouts count in clock ticks, of at most 10 ms.
    let expected = length - Duration::from_millis(10)..length + Duration::from_secs(90);
    for (name, wait) in ways {
        let (steady, wall) = (Instant::now(), SystemTime::now());
        let (is_right, took) = (wait(), [steady.elapsed(), wall.elapsed().unwrap()]);
        if !is_right || !took.iter().all(|took| expected.contains(took)) {
            println!("{name}: {is_right}, {took:?}");
        }
    }
    println!("{} waits", ways.len());
}

fn park(length: Duration) -> bool {
    let (_sender, receiver) = mpsc::channel::<()>();
    receiver.recv_timeout(length) == Err(mpsc::RecvTimeoutError::Timeout)
}

/// Sleeps for a moment after doing something that the tracer cannot move in time.
pub fn sleep_beside(what: &str) {
    let _connection = match what.parse::<u16>() {
        Ok(port) => Some(TcpStream::connect(("127.0.0.1", port)).unwrap()),
        Err(_) => (alarm(600), None).1,
    };
    thread::sleep(Duration::from_millis(50));
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap()
}

/// Prints the day since 1970 by each way of telling it, and then a file's time as it was set.
pub fn days() {
    let file = File::create("stamped").unwrap();
    let mut by_timeval = [0; 2];
    gettimeofday(&mut by_timeval, 0);
    let child = Command::new("/bin/date").env_clear().arg("+%s").output().unwrap().stdout;
    let seconds = [
        since_1970(SystemTime::now()).as_secs(),
        time(0) as u64,
        by_timeval[0] as u64,
        since_1970(file.metadata().unwrap().modified().unwrap()).as_secs(),
        String::from_utf8(child).unwrap().trim().parse().unwrap(),
    ];
    let built = fs::metadata(env::current_exe().unwrap()).unwrap().modified().unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(7)).unwrap();
    let set = since_1970(fs::metadata("stamped").unwrap().modified().unwrap());
    println!(
        "{:?}, set to {set:?}, built before: {}",
        seconds.map(|it| it / 86_400),
        built.elapsed().is_ok()
    );
}

/// Prints three reads of the wall clock in nanoseconds, the last after a sleep.
pub fn reads() {
    let (first, second) = (SystemTime::now(), SystemTime::now());
    thread::sleep(Duration::from_millis(1));
    for read in [first, second, SystemTime::now()] {
        println!("{}", since_1970(read).as_nanos());
    }
}
