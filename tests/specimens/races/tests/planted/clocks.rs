//! Two clock reads with no system call between them.

mod second {
    fn stamp() -> u64 {
        std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
    }

    #[test]
    fn racy() {
        let created = stamp();
        assert_eq!(created, stamp());
    }

    #[test]
    fn sound() {
        let created = stamp();
        assert!(created.abs_diff(stamp()) < 3600);
    }
}

mod expiry {
    use std::time::{Duration, Instant};

    const LEASE: Duration = Duration::from_millis(700);

    #[test]
    fn racy() {
        let ends = Instant::now() + LEASE;
        assert!(Instant::now() < ends);
    }

    #[test]
    fn sound() {
        let now = Instant::now();
        assert!(now < now + LEASE);
    }
}

/// It needs a whole second to pass, wherever that begins.
mod fresh {
    use std::time::Duration;

    fn check(longest: Duration) {
        let path = std::env::temp_dir().join(format!("fresh-{}", std::process::id()));
        let made = std::fs::File::create(&path).unwrap().metadata().unwrap().modified().unwrap();
        std::fs::remove_file(path).unwrap();
        let ages = [(); 2].map(|()| made.elapsed().unwrap());
        assert!(ages[1] < longest);
    }

    #[test]
    fn racy() {
        check(Duration::from_secs(1));
    }
}
