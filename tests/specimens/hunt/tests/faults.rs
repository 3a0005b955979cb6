//! Each fragile test fails under one rare result, at the line that is marked with its name. No sound
//! one fails under any.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::time::Duration;
use std::{env, fs, thread};

const LONG: [u8; 10_000] = [b'x'; 10_000];

/// How many bytes arrive of what `write` sends into a pipe.
fn sent(write: impl FnOnce(&mut io::PipeWriter)) -> usize {
    let (mut reader, mut writer) = io::pipe().unwrap();
    write(&mut writer);
    drop(writer);
    reader.read_to_end(&mut Vec::new()).unwrap()
}

/// A socket on which `message` has been sent over TCP.
fn receiving(message: &[u8]) -> TcpStream {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    TcpStream::connect(listener.local_addr().unwrap()).unwrap().write_all(message).unwrap();
    listener.accept().unwrap().0
}

/// A socket with a timeout, on which nothing comes.
fn silent() -> (UnixStream, UnixStream) {
    let (near, far) = UnixStream::pair().unwrap();
    near.set_read_timeout(Some(Duration::from_millis(5))).unwrap();
    (near, far)
}

/// The names in a new directory with many files.
fn listed(name: &str) -> Vec<std::ffi::OsString> {
    let folder = env::temp_dir().join(format!("{name}{}", std::process::id()));
    fs::create_dir(&folder).unwrap();
    "mqajxebtwc".chars().for_each(|name| fs::write(folder.join(name.to_string()), "").unwrap());
    let entries = fs::read_dir(&folder).unwrap();
    let names = entries.map(|it| it.unwrap().file_name()).collect(); // directory_order
    fs::remove_dir_all(folder).unwrap();
    names
}

/// One that the hunt's own test has reserved.
fn fixed_port() -> u16 {
    env::var("FIXED_PORT").unwrap().parse().unwrap()
}

mod fragile {
    use super::*;

    #[test]
    fn short_reads() {
        let (mut reader, mut writer) = io::pipe().unwrap();
        thread::spawn(move || writer.write_all(&[LONG, LONG].concat()));
        reader.read_exact(&mut [0; LONG.len()]).unwrap();
        assert_eq!(reader.read(&mut [0; LONG.len()]).unwrap(), LONG.len()); // short_reads
    }

    #[test]
    fn short_writes() {
        let both = [IoSlice::new(b"head"), IoSlice::new(&LONG)];
        let arrived = sent(|pipe| drop(pipe.write_vectored(&both))); // short_writes
        assert_eq!(arrived, 4 + LONG.len());
    }

    #[test]
    fn eintr() {
        let (mut near, _far) = silent();
        assert_eq!(near.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock); // eintr
    }

    /// No file system happens to have this order.
    #[test]
    fn directory_order() {
        assert!(!listed("fragile").is_sorted());
    }

    #[test]
    fn port_taken() {
        TcpListener::bind(("127.0.0.1", fixed_port())).unwrap(); // port_taken
    }
}

mod sound {
    use super::*;

    #[test]
    fn moves_every_byte() {
        assert_eq!(sent(|pipe| pipe.write_all(&LONG).unwrap()), LONG.len());
        let mut received = Vec::new();
        receiving(&LONG).read_to_end(&mut received).unwrap();
        assert_eq!(received, LONG);
    }

    #[test]
    fn relies_only_on_what_is_never_split() {
        assert_eq!(receiving(b"hello").read(&mut [0; 8192]).unwrap(), 5);
        assert_eq!(sent(|pipe| drop(pipe.write(&LONG[..4096]))), 4096);
        let (near, far) = UnixDatagram::pair().unwrap();
        assert_eq!(near.send(&LONG).unwrap(), LONG.len());
        assert_eq!(far.recv(&mut [0; LONG.len()]).unwrap(), LONG.len());
        let file = env::temp_dir().join(format!("file{}", std::process::id()));
        assert_eq!(fs::File::create(&file).unwrap().write(&LONG).unwrap(), LONG.len());
        assert_eq!(fs::File::open(&file).unwrap().read(&mut [0; 1 << 16]).unwrap(), LONG.len());
        fs::remove_file(file).unwrap();
    }

    #[test]
    fn is_interrupted_only_where_it_tries_again() {
        let (mut near, mut far) = silent();
        assert_eq!(near.read_exact(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
        far.write_all(b"!").unwrap();
        assert_eq!(near.read(&mut [0]).unwrap(), 1);
    }

    #[test]
    fn sorts() {
        let mut names = listed("sound");
        names.sort();
        assert_eq!(names[..3], ["a", "b", "c"]);
    }

    #[test]
    fn falls_back_to_any_port() {
        let fixed = TcpListener::bind(("127.0.0.2", fixed_port()));
        fixed.or_else(|_| TcpListener::bind("127.0.0.1:0")).unwrap();
    }

    #[test]
    fn lists_only_to_remove() {
        let folder = env::temp_dir().join(format!("removed{}", std::process::id()));
        fs::create_dir_all(folder.join("inner/deeper")).unwrap();
        fs::write(folder.join("file"), "").unwrap();
        fs::write(folder.join("inner/file"), "").unwrap();
        fs::remove_dir_all(folder).unwrap();
    }
}

mod handler {
    #[test]
    fn eintr() {
        const SIGWINCH: i32 = 28;
        extern "C" fn ignore(_: i32) {}
        unsafe extern "C" {
            fn signal(signal: i32, handler: extern "C" fn(i32)) -> usize;
            fn usleep(micros: u32) -> i32;
        }
        // SAFETY: the handler does nothing.
        unsafe { signal(SIGWINCH, ignore) };
        // SAFETY: it takes no pointer.
        let result = unsafe { usleep(5000) }; // handler::eintr
        assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
    }
}
