//! Races between tests in one process. Each puts back what it changes, so no order of them fails.

mod statics {
    use std::sync::{LazyLock, Mutex};

    static LOG: LazyLock<Mutex<Vec<&str>>> = LazyLock::new(Mutex::default);

    #[test]
    fn racy() {
        LOG.lock().unwrap().push("started");
        let lines = std::mem::take(&mut *LOG.lock().unwrap());
        assert_eq!(lines, ["started"]);
    }

    #[test]
    fn neighbour() {
        LOG.lock().unwrap().clear();
    }
}

mod variable {
    use std::env;

    #[test]
    fn racy() {
        assert_eq!(env::var_os("PLANTED_MODE"), None);
    }

    #[test]
    fn neighbour() {
        // SAFETY: no C code reads the environment here.
        unsafe {
            env::set_var("PLANTED_MODE", "strict");
            env::remove_var("PLANTED_MODE");
        }
    }
}

mod turns {
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    static TURN: Mutex<()> = Mutex::new(());
    static LEVEL: AtomicU32 = AtomicU32::new(0);

    fn check(level: u32) {
        let _turn = TURN.lock().unwrap();
        LEVEL.store(level, SeqCst);
        assert_eq!(LEVEL.swap(0, SeqCst), level);
    }

    #[test]
    fn sound() {
        check(1);
    }

    #[test]
    fn neighbour() {
        check(2);
    }
}
