//! Something is taken for done before it is.

mod marker {
    use crate::{Folder, until};

    fn export(script: &str) {
        let folder = Folder::new();
        std::fs::write(folder.0.join("export.sh"), script).unwrap();
        let _job = folder.start("bash", &["export.sh"]);
        until(|| folder.has("finished"));
        assert_eq!(folder.text("rows.csv"), "a\nb\n");
    }

    #[test]
    fn racy() {
        export("echo a > rows.csv\n: > finished\necho b >> rows.csv\n");
    }

    #[test]
    fn sound() {
        export("echo a > rows.csv\necho b >> rows.csv\n: > finished\n");
    }
}

mod trap {
    use crate::{Folder, until};

    unsafe extern "C" {
        safe fn kill(pid: u32, signal: i32) -> i32;
    }

    fn reload(script: &str) {
        const SIGUSR1: i32 = 10;
        let folder = Folder::new();
        let mut service = folder.start("sh", &["-c", script]);
        until(|| folder.has("up"));
        kill(service.0.id(), SIGUSR1);
        assert_eq!(service.0.wait().unwrap().code(), Some(0));
    }

    #[test]
    fn racy() {
        reload(": > up; trap : USR1; read _; exit 0");
    }

    #[test]
    fn sound() {
        reload("trap : USR1; : > up; read _; exit 0");
    }
}

mod sleep {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    fn warm_up(wait: impl FnOnce(std::thread::ScopedJoinHandle<()>)) {
        let warm = AtomicBool::new(false);
        std::thread::scope(|scope| {
            wait(scope.spawn(|| warm.store(true, SeqCst)));
            assert!(warm.load(SeqCst));
        });
    }

    #[test]
    fn racy() {
        warm_up(|_| crate::nap(100));
    }

    #[test]
    fn sound() {
        warm_up(|worker| worker.join().unwrap());
    }
}

mod deadline {
    use std::sync::mpsc;
    use std::time::Duration;

    fn answer() -> mpsc::Receiver<u8> {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(42));
        receiver
    }

    #[test]
    fn racy() {
        assert_eq!(answer().recv_timeout(Duration::from_millis(600)), Ok(42));
    }

    #[test]
    fn sound() {
        assert_eq!(answer().recv(), Ok(42));
    }
}

mod socket {
    use crate::{Folder, until};
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::os::unix::net::{UnixListener, UnixStream};
    use std::path::Path;

    fn call(is_up: fn(&Path) -> bool) {
        let folder = Folder::new();
        // A socket's path must be short, wherever the folder is.
        let handle = File::open(&folder.0).unwrap();
        let path = format!("/proc/self/fd/{}/control.sock", handle.as_raw_fd());
        std::thread::scope(|scope| {
            let server = scope.spawn(|| UnixListener::bind(&path).unwrap());
            until(|| is_up(path.as_ref()));
            UnixStream::connect(&path).unwrap();
            server.join().unwrap();
        });
    }

    #[test]
    fn racy() {
        call(Path::exists);
    }

    #[test]
    fn sound() {
        call(|path| UnixStream::connect(path).is_ok());
    }
}

mod settle {
    use crate::Folder;
    use std::io::Read;

    fn save(wait: fn(&mut std::process::Child)) {
        let folder = Folder::new();
        let mut job = folder.start("sh", &["-c", "echo; read _; echo saved > state"]);
        job.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        job.0.stdin = None;
        wait(&mut job.0);
        assert_eq!(folder.text("state"), "saved\n");
    }

    #[test]
    fn racy() {
        save(|_| crate::nap(700));
    }

    #[test]
    fn sound() {
        save(|job| drop(job.wait()));
    }
}
