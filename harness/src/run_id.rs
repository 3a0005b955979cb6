//! The name of the run that this process belongs to.

use std::env;
use std::sync::OnceLock;

use crate::{arguments, isolation};

/// Passes the name on to processes that are started anew.
pub(crate) const VARIABLE: &str = "STEADFAST_RUN_ID";

/// A UUID, as nextest's names of runs are. The first call settles it, and forks inherit it.
pub(crate) fn get() -> &'static str {
    static ID: OnceLock<String> = OnceLock::new();
    let inherited = || env::var(VARIABLE).ok().filter(|_| isolation::is_inside_a_test());
    ID.get_or_init(|| inherited().or_else(of_nextest).unwrap_or_else(random))
}

/// nextest starts a runner for each test, with `--exact`, and gives them all one id. The id alone
/// proves nothing: we set it too, and a `cargo test` that a test starts inherits it.
fn of_nextest() -> Option<String> {
    let is_nextests = env::var_os("NEXTEST").is_some_and(|value| value == "1")
        && arguments::words().iter().any(|word| word == "--exact");
    env::var("NEXTEST_RUN_ID").ok().filter(|id| is_nextests && !id.is_empty())
}

/// Whether nextest is giving a failed test another try. That keeps the run's id.
pub(crate) fn is_a_retry() -> bool {
    env::var_os("NEXTEST_ATTEMPT").is_some_and(|attempt| attempt != "1")
}

fn random() -> String {
    // fastrand's own seed is the clock, which two runners may share. std's comes from the system.
    let seed = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
    let mut bytes = [0; 16];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
}
