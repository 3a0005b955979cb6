//! A process per test with nothing but the standard library: the binary is started again.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::Isolation;
use crate::capture::Capture;
use crate::outcome::{Outcome, Verdict, spelt};
use crate::run::Run;
use crate::{body, libtest};

/// The standard library cannot wait for a child with a limit, so it is polled. Each pause is a
/// tenth of the time that has passed, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_micros(500), Duration::from_millis(50));

pub(super) struct Spawn {
    run: &'static Run,
    binary: &'static Path,
    variables: Vec<(String, OsString)>,
}

impl Spawn {
    pub(super) fn new(run: &'static Run) -> Result<Self, String> {
        // With SIGCHLD ignored, the kernel would discard every status.
        #[cfg(target_os = "linux")]
        let _ = steadfast_sys::signal::set_default(steadfast_sys::signal::SIGCHLD);
        Ok(Self { run, binary: super::binary()?, variables: super::variables(run) })
    }

    fn try_run(&self, index: usize, slow: &dyn Fn(&str)) -> io::Result<Outcome> {
        let test = self.run.schedule.tests[index];
        // Files, since a process left behind would keep a pipe from ever ending.
        let scratch = tempfile::Builder::new().prefix("steadfast-").tempdir()?;
        let (verdict, output) = (scratch.path().join("verdict"), scratch.path().join("output"));
        let (printed, mut unread) = (File::create(&output)?, File::open(&output)?);
        let mut child = self.run.target.has_libtest.then(|| libtest::Child::new(self.run, test));
        let mut command = match &child {
            Some(child) => child.command(None)?,
            None => self.command(test.name(), &verdict),
        };
        command.envs(self.variables.iter().cloned());
        if !self.run.arguments.no_capture {
            command.stdout(printed.try_clone()?).stderr(printed.try_clone()?);
        } else if child.is_some() {
            command.stdout(printed.try_clone()?);
        }

        let mut capture = Capture::default();
        let mut read = || -> io::Result<()> {
            // Only what is there by now, since a process left behind may write for ever.
            let length = printed.metadata()?.len().saturating_sub(unread.stream_position()?);
            let mut news = BufReader::new((&unread).take(length));
            while let bytes @ [_, ..] = news.fill_buf()? {
                match &mut child {
                    Some(child) => child.take(bytes, &mut capture),
                    None => capture.push(bytes),
                }
                let length = bytes.len();
                news.consume(length);
            }
            Ok(())
        };
        let start = Instant::now();
        let limit = self.run.timeout(test);
        let status = self.wait(command.spawn()?, limit, slow, &mut || drop(read()))?;
        let time = start.elapsed();
        read()?;
        let ended =
            status.ok_or_else(|| format!("timed out after {}", spelt(limit.unwrap_or_default())));
        let verdict = match (child, ended) {
            (Some(child), ended) => child.judge(ended, &mut capture),
            (None, Ok(status)) => {
                Verdict::of_process(&fs::read(verdict).unwrap_or_default(), status)
            }
            (None, Err(why)) => Verdict::Failed(why),
        };
        Ok(Outcome { output: capture.finish(), time, ..verdict.into() })
    }

    /// This binary, as the process of one test: see [`be_the_test`].
    fn command(&self, test: &str, verdict_file: &Path) -> Command {
        let mut command = Command::new(self.binary);
        command.arg("--verdict-file").arg(verdict_file).args(["--exact", "--", test]);
        command.env("RUSTY_FORK_FLAG_VERDICT_FILE", "drop-arg");
        command
    }

    /// `None` if it had to be killed.
    fn wait(
        &self,
        mut child: Child,
        limit: Option<Duration>,
        slow: &dyn Fn(&str),
        meanwhile: &mut dyn FnMut(),
    ) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        let mut slow_after = Some(self.run.arguments.slow_after());
        loop {
            let time = start.elapsed();
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            if limit.is_some_and(|limit| time >= limit) {
                child.kill()?;
                return child.wait().map(|_| None);
            }
            if slow_after.take_if(|after| time >= *after).is_some() {
                slow(&format!("its process is {}", child.id()));
            }
            meanwhile();
            std::thread::sleep((time / 10).clamp(PAUSES.0, PAUSES.1));
        }
    }
}

impl Isolation for Spawn {
    fn run(&self, index: usize, slow: &dyn Fn(&str)) -> Outcome {
        let failed =
            |error| Verdict::Failed(format!("cannot run the test's process: {error}")).into();
        self.try_run(index, slow).unwrap_or_else(failed)
    }
}

/// What the started binary does.
pub(crate) fn be_the_test(run: &Run, verdict_file: &Path) -> Result<(), String> {
    let [test] = run.schedule.tests[..] else {
        return Err("this test is gone: trials must have the same names at every start".into());
    };
    #[cfg(target_os = "linux")]
    steadfast_sys::signal::reset_inherited();
    // The test may change the directory.
    let verdict_file = std::path::absolute(verdict_file).map_err(|error| error.to_string())?;
    let verdict = body::run_on_thread(run.target, test);
    super::stop_shared_servers();
    let written = fs::write(&verdict_file, verdict.encode());
    written.map_err(|error| format!("cannot write {}: {error}", verdict_file.display()))
}
