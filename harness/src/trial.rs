//! Tests that are made at run time.

use std::fmt;
use std::process::{ExitCode, Termination};
use std::sync::Mutex;
use std::time::Duration;

use crate::registry::{Body, Key, Options, Test};

/// A test that is made at run time, such as one for each data file. [`main!`](crate::main) takes
/// any number of them, and runs them like the others.
///
/// ```
/// use steadfast::Trial;
///
/// steadfast::main!(one_per_file());
///
/// fn one_per_file() -> Vec<Trial> {
///     let files = std::fs::read_dir("tests/data").unwrap().map(Result::unwrap);
///     let trial = |file: std::fs::DirEntry| {
///         Trial::new(format!("parses::{}", file.file_name().display()), move || {
///             std::fs::read_to_string(file.path()).unwrap().trim().parse::<u32>().map(drop)
///         })
///     };
///     files.map(trial).collect()
/// }
/// ```
///
/// Their target needs `harness = false`. The code that makes them runs at every start of the
/// binary, for a listing too. It must give the same names each time, and leave no thread running.
#[must_use = "a trial only runs when it is given to `steadfast::main!`"]
pub struct Trial {
    name: String,
    options: Options,
    keys: Vec<Key>,
    body: Box<dyn FnOnce() -> ExitCode + Send>,
}

impl Trial {
    /// A test with a name of its own. `body` returns what a `#[test]` may: `()` or a `Result`.
    pub fn new<T: Termination>(
        name: impl Into<String>,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> Self {
        let body = Box::new(move || body().report());
        let options = Options { returns_a_value: size_of::<T>() > 0, ..Options::NONE };
        Self { name: name.into(), options, keys: Vec::new(), body }
    }

    /// Like `#[ignore = "reason"]`.
    pub fn ignore(mut self, reason: impl Into<String>) -> Self {
        self.options.ignore = Some(reason.into().leak());
        self
    }

    /// Like `#[should_panic(expected = "..")]`. An empty text accepts any panic.
    pub fn should_panic(mut self, expected: impl Into<String>) -> Self {
        self.options.should_panic = Some(expected.into().leak());
        self
    }

    /// Like `#[steadfast::test(timeout = "..")]`.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.options.timeout = Some(limit);
        self
    }

    /// Like `#[steadfast::test(allow_leaks)]`.
    pub fn allow_leaks(mut self) -> Self {
        self.options.allow_leaks = true;
        self
    }

    /// Like serial_test's `#[serial(key)]`. The empty key is that of a plain `#[serial]`.
    pub fn serial(mut self, key: impl Into<String>) -> Self {
        self.keys.push(Key { name: key.into().leak(), exclusive: true });
        self
    }

    pub(crate) fn register(self) -> &'static Test {
        let body = Mutex::new(Some(self.body));
        let once = move || {
            let body = body.lock().ok().and_then(|mut body| body.take());
            body.map_or(ExitCode::FAILURE, |body| body())
        };
        let options = Options { keys: self.keys.leak(), ..self.options };
        Test::made(&self.name, options, Body::Trial(Box::leak(Box::new(once))))
    }
}

impl fmt::Debug for Trial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Trial").field("name", &self.name).finish_non_exhaustive()
    }
}
