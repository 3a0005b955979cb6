//! One blocking transfer of a mebibyte, during which something happens.

use super::{CAUGHT, SIGUSR1, count, signal};
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{self, Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::{fs, thread};

const BYTES: usize = 1 << 20;
const MSG_WAITALL: i32 = 0x100;

/// `struct msghdr`: no address, the buffers and their number, no control data.
type Message = [usize; 7];

unsafe extern "C" {
    fn send(fd: i32, bytes: *const u8, length: usize, flags: i32) -> isize;
    fn recv(fd: i32, bytes: *mut u8, length: usize, flags: i32) -> isize;
    fn sendmsg(fd: i32, message: &Message, flags: i32) -> isize;
    fn recvmsg(fd: i32, message: &mut Message, flags: i32) -> isize;
    safe fn tgkill(process: u32, thread: u32, signal: i32) -> i32;
    safe fn sendfile(to: i32, from: i32, offset: &mut i64, length: usize) -> isize;
}

/// Until the main thread sleeps with no signal waiting for the process.
fn await_main_thread() {
    let path = format!("/proc/self/task/{}/status", process::id());
    let is_settled = |status: String| {
        status.contains("State:\tS") && status.contains("ShdPnd:\t0000000000000000")
    };
    while !is_settled(fs::read_to_string(&path).unwrap()) {
        thread::yield_now();
    }
}

pub fn probe(call: &str, event: &str) {
    signal(SIGUSR1, count);
    let data: Vec<u8> = (0..251).collect::<Vec<u8>>().repeat(BYTES / 250)[..BYTES].into();
    let (near, far): (OwnedFd, OwnedFd) = match call {
        "write" | "writev" => io::pipe().map(|(read, write)| (write.into(), read.into())).unwrap(),
        _ => UnixStream::pair().map(|(near, far)| (near.into(), far.into())).unwrap(),
    };
    let (fd, mut near, mut far) = (near.as_raw_fd(), fs::File::from(near), fs::File::from(far));
    let receives = call.starts_with("recv");
    if call == "sendfile" {
        fs::write("sent", &data).unwrap();
    }
    if receives {
        far.write_all(&data[..100]).unwrap();
    }
    // The main thread's child, so that its SIGCHLD goes to the main thread.
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();

    let mut arrived = if receives { vec![0; BYTES] } else { Vec::new() };
    let moved = thread::scope(|scope| {
        let peer = scope.spawn(|| {
            await_main_thread();
            if event.starts_with("a child's end") {
                bystander.wait().unwrap();
                await_main_thread();
            }
            if event.ends_with("a handled signal") {
                tgkill(process::id(), process::id(), SIGUSR1);
                while CAUGHT.load(SeqCst) == 0 {
                    thread::yield_now();
                }
            }
            let (mut far, mut read) = (far, Vec::new());
            if receives {
                let _ = far.write_all(&data[100..]);
            } else if !event.ends_with("the reader's") {
                far.read_to_end(&mut read).unwrap();
            }
            read
        });
        // The cut falls in the second buffer, and a third follows.
        let parts = [&data[..10], &data[10..BYTES / 2], &data[BYTES / 2..]].map(IoSlice::new);
        // SAFETY: each pointer comes with the length of its buffer, which outlives the call.
        let moved = unsafe {
            match call {
                "write" => near.write(&data).unwrap() as isize,
                "writev" => near.write_vectored(&parts).unwrap() as isize,
                "send" => send(fd, data.as_ptr(), BYTES, 0),
                "sendmsg" => sendmsg(fd, &[0, 0, parts.as_ptr() as usize, 3, 0, 0, 0], 0),
                "sendfile" => {
                    let file = fs::File::open("sent").unwrap();
                    sendfile(fd, file.as_raw_fd(), &mut 0, BYTES)
                }
                "recv" => recv(fd, arrived.as_mut_ptr(), BYTES, MSG_WAITALL),
                _ => {
                    let (first, second) = arrived.split_at_mut(BYTES / 2);
                    let mut parts = [first, second].map(IoSliceMut::new);
                    recvmsg(fd, &mut [0, 0, parts.as_mut_ptr() as usize, 2, 0, 0, 0], MSG_WAITALL)
                }
            }
        };
        drop(near);
        arrived.extend(peer.join().unwrap());
        usize::try_from(moved).unwrap()
    });
    let is_intact = event.ends_with("the reader's") || arrived == data[..moved];
    println!(
        "{}, {}",
        if moved == BYTES { "whole" } else { "short" },
        if is_intact { "intact" } else { "damaged" }
    );
}
