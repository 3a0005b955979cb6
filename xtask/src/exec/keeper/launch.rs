//! Starting a test, directly or under the tracer.

use super::job::{self, Job, Launch, Tracing};
use super::roles::{ROLE, Role, this_program_as};
use crate::conditions::Stdin;
use crate::model::Trace;
use crate::tracer::{self, Plan};
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use steadfast_sys::inherit::Inherited;

/// The command that starts one copy of `job`.
pub(super) fn command(job: &Job) -> io::Result<Command> {
    let Some(tracing) = &job.tracing else { return Ok(job.launch.command()) };
    job::send(File::create(tracing.folder.join("launch"))?, &job.launch)?;
    let mut command = this_program_as(Role::Tracer);
    command.env(FOLDER, &tracing.folder).process_group(0);
    Inherited::default().apply_to(&mut command);
    Ok(command)
}

/// The test's end of its stdin, and the other end if that must stay open.
pub(super) fn stdin(kind: Stdin) -> io::Result<(OwnedFd, Option<OwnedFd>)> {
    Ok(match kind {
        Stdin::Null => (File::open("/dev/null")?.into(), None),
        Stdin::EmptyPipe => (io::pipe()?.0.into(), None),
        Stdin::OpenPipe => io::pipe().map(|(read, write)| (read.into(), Some(write.into())))?,
        Stdin::Terminal => {
            let terminal = nix::pty::openpty(None, None)?;
            (terminal.slave, Some(terminal.master))
        }
    })
}

impl Launch {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(&self.directory).process_group(0);
        command.env_remove(ROLE).env_remove(FOLDER);
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let Launch { ignored, blocked, umask, open_files, stack, cpus, low_fds, .. } = self.clone();
        Inherited { ignored, blocked, umask, open_files, stack, cpus, low_fds }
            .apply_to(&mut command);
        command
    }
}

/// Tells the tracer where its files are.
const FOLDER: &str = "STEADFAST_HUNT_TRACE";

impl Tracing {
    pub(crate) fn new(folder: &Path, plan: &Plan) -> io::Result<Tracing> {
        fs::write(folder.join("plan"), serde_json::to_vec(plan)?)?;
        Ok(Tracing { folder: folder.to_owned() })
    }

    /// The test's status and its trace, unless the tracer was killed before it could tell.
    pub(crate) fn result(&self) -> Option<(Option<ExitStatus>, Trace)> {
        let file = File::open(self.folder.join("trace")).ok()?;
        let (status, trace): (Option<i32>, Trace) = job::receive(file).ok()?;
        Some((status.map(ExitStatus::from_raw), trace))
    }
}

/// The tracer's role.
pub(super) fn trace() -> io::Result<()> {
    // With no subreaper above, the tracer is all that holds the test, so it must not be orphaned.
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
    let folder = std::path::PathBuf::from(std::env::var_os(FOLDER).unwrap_or_default());
    let launch: Launch = job::receive(File::open(folder.join("launch"))?)?;
    let plan = serde_json::from_slice(&fs::read(folder.join("plan"))?)?;
    let result = File::create(folder.join("trace"))?;
    let (status, trace) = tracer::run(&plan, launch.command());
    job::send(result, &(status.map(ExitStatus::into_raw), trace))
}
