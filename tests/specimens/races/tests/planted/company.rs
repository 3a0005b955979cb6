//! Tests that only fail with `neighbour` in their process. Its nap keeps them apart by chance.

fn run_something() {
    crate::nap(100);
    assert!(std::process::Command::new("sh").args(["-c", ":"]).status().unwrap().success());
}

mod lock {
    use crate::Folder;
    use std::fs::File;

    fn reopen(folder: &Folder) -> File {
        let path = folder.0.join("index.lock");
        File::create(&path).unwrap().lock().unwrap();
        File::open(path).unwrap()
    }

    #[test]
    fn neighbour() {
        super::run_something();
    }

    #[test]
    fn racy() {
        reopen(&Folder::new()).try_lock().unwrap();
    }

    #[test]
    fn sound() {
        reopen(&Folder::new()).lock().unwrap();
    }
}

mod busy {
    use crate::Folder;
    use std::io::Write;
    use std::os::unix::fs::OpenOptionsExt;
    use std::process::Command;

    fn hook(folder: &Folder) -> std::path::PathBuf {
        let path = folder.0.join("hook");
        let file = std::fs::File::options().write(true).create_new(true).mode(0o700).open(&path);
        file.unwrap().write_all(b"#!/bin/sh\n").unwrap();
        path
    }

    #[test]
    fn neighbour() {
        super::run_something();
    }

    #[test]
    fn racy() {
        Command::new(hook(&Folder::new())).status().unwrap();
    }

    #[test]
    fn sound() {
        Command::new("sh").arg(hook(&Folder::new())).status().unwrap();
    }
}

mod variable {
    use std::env;

    #[test]
    fn neighbour() {
        crate::nap(100);
        // SAFETY: these tests read the environment only through std, which locks it.
        unsafe { env::set_var("PLANTED_THEME", "dark") };
        assert!(env::current_dir().is_ok());
        // SAFETY: as above.
        unsafe { env::remove_var("PLANTED_THEME") };
    }

    #[test]
    fn racy() {
        assert!(env::var_os("PLANTED_THEME").is_none());
    }

    #[test]
    fn sound() {
        assert!(env::var_os("PLANTED_OTHER").is_none());
    }
}

mod directory {
    use std::path::Path;

    #[test]
    fn neighbour() {
        crate::nap(100);
        std::env::set_current_dir("/").unwrap();
        std::env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    }

    #[test]
    fn racy() {
        assert!(Path::new("tests/planted").exists());
    }

    #[test]
    fn sound() {
        assert!(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/planted").exists());
    }
}

mod serial {
    //! The same window, closed by a mutex.
    use std::sync::Mutex;

    static TURN: Mutex<()> = Mutex::new(());

    #[test]
    fn neighbour() {
        let _turn = TURN.lock();
        std::env::set_current_dir("/").unwrap();
        std::env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    }

    #[test]
    fn sound() {
        let _turn = TURN.lock();
        assert!(std::path::Path::new("tests/planted").exists());
    }
}

mod once {
    //! Both go through one set-up, so a pause inside it only keeps the other waiting.
    use std::sync::Once;
    use std::time::{Duration, Instant};

    fn set_up() {
        static SET_UP: Once = Once::new();
        SET_UP.call_once(|| std::env::set_current_dir("/").unwrap());
    }

    #[test]
    fn neighbour() {
        set_up();
    }

    #[test]
    fn timed() {
        let (start, worker) = (Instant::now(), std::thread::spawn(|| crate::nap(500)));
        set_up();
        assert!(start.elapsed() < Duration::from_millis(400));
        worker.join().unwrap();
    }
}

mod path {
    use std::{env, fs, process};

    fn write_and_read(name: &str, text: &str) -> String {
        let path = env::temp_dir().join(format!("{name}-{}.txt", process::id()));
        fs::write(&path, text).unwrap();
        let found = fs::read_to_string(&path).unwrap_or_default();
        let _ = fs::remove_file(path);
        found
    }

    #[test]
    fn neighbour() {
        crate::nap(100);
        write_and_read("report", "theirs");
    }

    #[test]
    fn racy() {
        assert_eq!(write_and_read("report", "ours"), "ours");
    }

    #[test]
    fn sound() {
        assert_eq!(write_and_read("summary", "ours"), "ours");
    }
}

mod descriptor {
    use crate::Folder;
    use std::fs::File;
    use std::os::fd::{AsRawFd, RawFd};

    unsafe extern "C" {
        safe fn fsync(fd: RawFd) -> i32;
    }

    #[test]
    fn neighbour() {
        crate::nap(100);
        File::create(Folder::new().0.join("log")).unwrap();
    }

    #[test]
    fn racy() {
        let folder = Folder::new();
        let closed = File::create(folder.0.join("data")).unwrap().as_raw_fd();
        assert_eq!(fsync(closed), -1);
    }

    #[test]
    fn sound() {
        assert_eq!(fsync(RawFd::MAX), -1);
    }
}

/// Here the test that fails is the one whose file is closed.
mod twice {
    use crate::Folder;
    use std::fs::File;
    use std::io::Write;
    use std::os::fd::{AsRawFd, RawFd};

    unsafe extern "C" {
        fn close(fd: RawFd) -> i32;
    }

    #[test]
    fn neighbour() {
        crate::nap(100);
        let closed = File::open("/dev/null").unwrap().as_raw_fd();
        // SAFETY: none. This is the planted bug.
        unsafe { close(closed) };
    }

    #[test]
    fn racy() {
        let folder = Folder::new();
        let mut file = std::mem::ManuallyDrop::new(File::create(folder.0.join("data")).unwrap());
        file.write_all(b"row").unwrap();
    }

    #[test]
    fn sound() {
        assert!(std::env::temp_dir().is_dir());
    }
}
