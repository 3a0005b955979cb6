//! Tests that depend on the date, or on a wall clock that never steps back.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

mod midnight {
    fn is_today(then: u64, now: u64) -> bool {
        then / 86_400 == now / 86_400
    }

    #[test]
    fn racy() {
        let now = super::now();
        assert!(is_today(now - 120, now));
    }

    /// It fails if the clock steps back, as any test does that brackets a timestamp.
    #[test]
    fn sound() {
        let [before, stamp, after] = [super::now(), super::now(), super::now()];
        assert!(before <= stamp && stamp <= after);
    }

    #[test]
    fn timeless() {
        assert!(is_today(0, 1));
    }
}

mod today {
    /// The hunt's test gives it the day that it is.
    #[test]
    fn racy() {
        let unlucky: u64 = std::env::var("UNLUCKY_DAY").map_or(0, |day| day.parse().unwrap());
        assert!((super::now() / 86_400).abs_diff(unlucky) > 1);
    }

    #[test]
    fn hopeless() {
        assert!(super::now() == 0 || std::env::var_os("UNLUCKY_DAY").is_none());
    }
}

mod step {
    use super::*;

    #[test]
    fn racy() {
        assert!(SystemTime::now().elapsed().unwrap() < Duration::from_secs(600));
    }
}
