//! A process per test with nothing but the standard library: the binary is started again.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::Isolation;
use crate::body;
use crate::capture::Capture;
use crate::outcome::{Outcome, Verdict, spelt};
use crate::run::Run;

/// The standard library cannot wait for a child with a limit, so it is polled. Each pause is a
/// tenth of the time that has passed, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_micros(500), Duration::from_millis(50));

pub(super) struct Spawn {
    run: &'static Run,
    binary: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl Spawn {
    pub(super) fn new(run: &'static Run) -> Result<Self, String> {
        // With SIGCHLD ignored, the kernel would discard every status.
        #[cfg(target_os = "linux")]
        let _ = steadfast_sys::signal::set_default(steadfast_sys::signal::SIGCHLD);
        let binary = std::env::current_exe();
        let binary = binary.map_err(|error| format!("cannot find the test binary: {error}"))?;
        Ok(Self { run, binary, variables: super::variables(run) })
    }

    fn try_run(&self, index: usize, slow: &dyn Fn(&str)) -> io::Result<Outcome> {
        let test = self.run.schedule.tests[index];
        // Files, since a process left behind would keep a pipe from ever ending.
        let scratch = tempfile::Builder::new().prefix("steadfast-").tempdir()?;
        let (verdict, output) = (scratch.path().join("verdict"), scratch.path().join("output"));
        let printed = File::create(&output)?;
        let mut command = Command::new(&self.binary);
        command.arg("--verdict-file").arg(&verdict).args(["--exact", "--", test.name()]);
        command.envs(self.variables.iter().cloned());
        if !self.run.arguments.no_capture {
            command.stdout(printed.try_clone()?).stderr(printed.try_clone()?);
        }

        let start = Instant::now();
        let limit = self.run.timeout(test);
        let verdict = match self.wait(command.spawn()?, limit, slow)? {
            Some(status) => Verdict::of_process(&fs::read(verdict).unwrap_or_default(), status),
            None => {
                Verdict::Failed(format!("timed out after {}", spelt(limit.unwrap_or_default())))
            }
        };
        let time = start.elapsed();
        let mut capture = Capture::default();
        if let Ok(output) = File::open(output) {
            io::copy(&mut output.take(printed.metadata()?.len()), &mut capture)?;
        }
        Ok(Outcome { output: capture.finish(), time, ..verdict.into() })
    }

    /// `None` if it had to be killed.
    fn wait(
        &self,
        mut child: Child,
        limit: Option<Duration>,
        slow: &dyn Fn(&str),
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
