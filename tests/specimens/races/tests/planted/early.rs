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
