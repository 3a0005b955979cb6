//! libtest's command line and environment, and our few additions.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{CommandFactory, Parser, ValueEnum};

use crate::registry::{Kind, Test};

/// When libtest calls a test slow.
const SLOW_AFTER: Duration = Duration::from_secs(60);

/// Runs each test in its own process. The flags are libtest's, and none needs a nightly compiler.
#[derive(Parser, Debug)]
#[command(args_override_self = true, disable_version_flag = true)]
pub(crate) struct Arguments {
    /// Run only tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub(crate) filters: Vec<String>,
    /// Leave out tests whose names contain this; may be repeated
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true)]
    pub(crate) skip: Vec<String>,
    /// Match whole names, not parts of them
    #[arg(long)]
    pub(crate) exact: bool,
    /// Run only the ignored tests
    #[arg(long, conflicts_with = "include_ignored")]
    pub(crate) ignored: bool,
    /// Run the ignored tests too
    #[arg(long)]
    pub(crate) include_ignored: bool,
    /// Leave out `#[should_panic]` tests
    #[arg(long)]
    pub(crate) exclude_should_panic: bool,
    /// List the tests and run none
    #[arg(long)]
    pub(crate) list: bool,
    /// Run the tests, even with --bench
    #[arg(long)]
    pub(crate) test: bool,
    /// Report every test as ignored, as `cargo bench` expects
    #[arg(long)]
    pub(crate) bench: bool,
    /// How many tests run at once [env: RUST_TEST_THREADS]
    #[arg(long, value_name = "N")]
    pub(crate) test_threads: Option<NonZeroUsize>,
    /// Start no more tests after a failure
    #[arg(long)]
    pub(crate) fail_fast: bool,
    /// Run in a random order, and print its seed [env: RUST_TEST_SHUFFLE]
    #[arg(long)]
    shuffle: bool,
    /// Run in the order that this seed gives [env: RUST_TEST_SHUFFLE_SEED]
    #[arg(long, value_name = "SEED")]
    pub(crate) shuffle_seed: Option<u64>,
    /// Let tests print directly [env: RUST_TEST_NOCAPTURE]
    #[arg(long, visible_alias = "nocapture")]
    pub(crate) no_capture: bool,
    /// Show what passing tests printed, too
    #[arg(long)]
    pub(crate) show_output: bool,
    /// How results are printed
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The same as --format terse
    #[arg(short, long)]
    quiet: bool,
    /// When results are coloured
    #[arg(long, value_enum, default_value = "auto")]
    pub(crate) color: clap::ColorChoice,
    /// Show how long each test took
    #[arg(long)]
    pub(crate) report_time: bool,
    /// Fail a test that passes too slowly [env: RUST_TEST_TIME_UNIT, RUST_TEST_TIME_INTEGRATION]
    #[arg(long)]
    ensure_time: bool,
    /// Also write one line for each test to this file
    #[arg(long, value_name = "PATH")]
    pub(crate) logfile: Option<PathBuf>,
    /// Accepted, and never needed
    #[arg(short = 'Z', value_parser = ["unstable-options"], value_name = "FLAG")]
    unstable: Option<String>,

    /// Fail a test that runs longer and has no timeout of its own [env: STEADFAST_TIMEOUT]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = OURS)]
    pub(crate) timeout: Option<Duration>,
    /// When to show what a running test waits for [default: 60s] [env: STEADFAST_SLOW_AFTER]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = OURS)]
    slow_after: Option<Duration>,
    /// Warn of processes that a test leaves behind, and let it pass [env: STEADFAST_ALLOW_LEAKS]
    #[arg(long, help_heading = OURS)]
    pub(crate) allow_leaks: bool,
    /// For debuggers: run in this process, with no capture, timeout or leak check
    /// [env: STEADFAST_IN_PROCESS]
    #[arg(long, alias = "force-run-in-process", help_heading = OURS)]
    pub(crate) in_process: bool,
    /// Start the binary again for each test, as on macOS and Windows [env: STEADFAST_PORTABLE]
    #[arg(long, help_heading = OURS)]
    pub(crate) portable: bool,

    /// Set for the processes of `--portable`: run the one test named, and leave the verdict here.
    #[arg(long, hide = true)]
    pub(crate) verdict_file: Option<PathBuf>,
    /// The limit of `--ensure-time`.
    #[arg(skip)]
    pub(crate) critical_time: Option<Duration>,
}

const OURS: &str = "Beyond libtest";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Pretty,
    Terse,
    Json,
    Junit,
}

impl Arguments {
    /// Fills in from the environment whatever the command line has left open.
    pub(crate) fn with_environment(mut self, kind: Kind) -> Result<Self, String> {
        fill(&mut self.test_threads, "RUST_TEST_THREADS", |text| {
            text.parse().map_err(|_| "expected a number above 0".into())
        })?;
        fill(&mut self.shuffle_seed, "RUST_TEST_SHUFFLE_SEED", |text| {
            text.parse().map_err(|_| "expected a whole number".into())
        })?;
        fill(&mut self.timeout, "STEADFAST_TIMEOUT", duration)?;
        fill(&mut self.slow_after, "STEADFAST_SLOW_AFTER", duration)?;
        self.allow_leaks |= switch("STEADFAST_ALLOW_LEAKS")?;
        self.in_process |= switch("STEADFAST_IN_PROCESS")?;
        self.portable |= switch("STEADFAST_PORTABLE")?;

        let libtest_switch = |name| std::env::var(name).is_ok_and(|value| value != "0");
        self.no_capture |= libtest_switch("RUST_TEST_NOCAPTURE");
        if self.shuffle || libtest_switch("RUST_TEST_SHUFFLE") {
            self.shuffle_seed.get_or_insert_with(|| fastrand::u64(..));
        }
        if self.ensure_time {
            self.report_time = true;
            self.critical_time = critical_time(kind)?;
        }
        Ok(self)
    }

    pub(crate) fn format(&self) -> Format {
        self.format.unwrap_or(if self.quiet { Format::Terse } else { Format::Pretty })
    }

    pub(crate) fn slow_after(&self) -> Duration {
        self.slow_after.unwrap_or(SLOW_AFTER)
    }

    /// What libtest needs in order to run `tests` one at a time, with no capture.
    pub(crate) fn for_libtest(&self, tests: &[&Test]) -> Vec<String> {
        let ignored = (self.ignored || self.include_ignored).then_some("--include-ignored");
        let quiet = (self.format() == Format::Terse).then_some("--quiet");
        let threads = format!("--test-threads={}", self.jobs());
        let words = tests.iter().map(|test| test.name()).chain(ignored).chain(quiet);
        words.chain(["--exact", &threads, "--nocapture"]).map(str::to_owned).collect()
    }

    /// How many tests may run at once.
    pub(crate) fn jobs(&self) -> usize {
        // Tests that count on a process of their own must at least not overlap in a shared one.
        let cores = || std::thread::available_parallelism().ok().filter(|_| !self.in_process);
        self.test_threads.or_else(cores).map_or(1, NonZeroUsize::get)
    }
}

/// The command line, with the program's name.
pub(crate) fn words() -> Vec<OsString> {
    let words: Vec<_> = std::env::args_os().collect();
    // Before `main`, std has them only from glibc.
    #[cfg(all(target_os = "linux", not(target_env = "gnu")))]
    if let (true, Ok(line)) = (words.is_empty(), std::fs::read("/proc/self/cmdline")) {
        let words = line.strip_suffix(&[0]).unwrap_or(&line).split(|&byte| byte == 0);
        return words.map(|word| std::os::unix::ffi::OsStringExt::from_vec(word.into())).collect();
    }
    words
}

/// Variables that teach rusty-fork the flags on our command line that it does not know. It passes
/// the command line on to the process that it starts, and fails the test at an unknown flag.
pub(crate) fn for_rusty_fork() -> Vec<(String, OsString)> {
    let (words, flags) = (words(), Arguments::command());
    let given = |long: &str| {
        let mut flags = words.iter().filter_map(|word| word.to_str()?.strip_prefix("--"));
        flags.any(|flag| flag.split('=').next() == Some(long))
    };
    let variable = |flag: &clap::Arg| {
        let long = flag.get_long()?;
        let is_new = flag.get_help_heading() == Some(OURS) || long == "no-capture";
        let name = format!("RUSTY_FORK_FLAG_{}", long.to_uppercase().replace('-', "_"));
        let what = if flag.get_action().takes_values() { "drop-arg" } else { "drop" };
        (is_new && given(long)).then(|| (name, what.into()))
    };
    flags.get_arguments().filter_map(variable).collect()
}

fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| "expected a time above zero with its unit, such as 30s or 2m".into())
}

/// Reads a variable into `slot` if that is empty. An empty variable counts as unset.
fn fill<T>(
    slot: &mut Option<T>,
    name: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<(), String> {
    if let (None, Some(text)) = (&slot, std::env::var_os(name).filter(|text| !text.is_empty())) {
        let parsed = parse(&text.to_string_lossy());
        *slot = Some(parsed.map_err(|fix| format!("{name} is {text:?}: {fix}"))?);
    }
    Ok(())
}

fn switch(name: &str) -> Result<bool, String> {
    let mut on = None;
    fill(&mut on, name, |text| match text {
        "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err("expected 1 or 0".into()),
    })?;
    Ok(on.unwrap_or(false))
}

/// libtest's variables and defaults, in milliseconds.
fn critical_time(kind: Kind) -> Result<Option<Duration>, String> {
    let (name, default) = match kind {
        Kind::Unit => ("RUST_TEST_TIME_UNIT", 100),
        Kind::Integration => ("RUST_TEST_TIME_INTEGRATION", 1000),
        Kind::Unknown => return Ok(None),
    };
    let mut critical = None;
    fill(&mut critical, name, |text| {
        let critical = text.split_once(',').and_then(|(_, critical)| critical.parse().ok());
        critical.ok_or_else(|| "expected WARN,CRITICAL in milliseconds, such as 500,1000".into())
    })?;
    Ok(Some(Duration::from_millis(critical.unwrap_or(default))))
}
