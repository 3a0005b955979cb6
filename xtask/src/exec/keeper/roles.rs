//! The entry points of the guard, the keeper and the tracer.

use super::job::{self, Answer, Greeting, Job, Ran};
use super::watch::{Exits, watch};
use crate::exec::protection::{Confinement, Overlay};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};
use steadfast_sys::{fork, inherit, reaper, signal};

pub(super) const ROLE: &str = "STEADFAST_HUNT_ROLE";

/// How long a test has after SIGTERM. It is short because every hang and every leak pays it.
pub(super) const GRACE: Duration = Duration::from_millis(200);

/// How long killed processes get to go. Only one that is stuck in the kernel takes this long.
pub(super) const BOUND: Duration = Duration::from_secs(10);

/// How long a keeper gets to finish by itself once the hunt has gone.
const KEEPER_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) enum Role {
    Guard,
    Keeper,
    /// A keeper that is no subreaper and has no guard. It runs only traced jobs.
    OpenKeeper,
    Tracer,
}

const ROLES: [(&str, Role); 4] = [
    ("guard", Role::Guard),
    ("keeper", Role::Keeper),
    ("open-keeper", Role::OpenKeeper),
    ("tracer", Role::Tracer),
];

/// It gets the same arguments, so that another project's xtask takes the same way into this
/// library. `/proc/self/exe` still works when a build has replaced the file.
pub(super) fn this_program_as(role: Role) -> Command {
    let mut arguments = env::args_os();
    let mut command = Command::new("/proc/self/exe");
    command.arg0(arguments.next().unwrap_or_default()).args(arguments);
    command.env(ROLE, ROLES[role as usize].0);
    command
}

/// If this process was started in a role, plays it to the end.
pub(crate) fn play_role() -> Option<ExitCode> {
    let asked = env::var(ROLE).ok()?;
    let (name, role) = ROLES.into_iter().find(|(name, _)| *name == asked)?;
    let played = play(role);
    if let Err(error) = &played {
        eprintln!("flake-hunt's {name} failed: {error}");
    }
    Some(ExitCode::from(if played.is_ok() { 0 } else { 2 }))
}

fn play(role: Role) -> io::Result<()> {
    // Out of reach of whatever is sent to the hunt's process group or terminal. Until then, the
    // mask that it has from the hunt is all that keeps an interrupt from killing it.
    if !matches!(role, Role::Tracer) {
        fork::new_session()?;
    }
    signal::reset_inherited();
    inherit::occupy_low_fds()?;
    match role {
        Role::Guard => guard(),
        Role::Keeper => keep(true),
        Role::OpenKeeper => keep(false),
        Role::Tracer => super::launch::trace(),
    }
}

fn become_keeper(subreaper: bool) -> io::Result<()> {
    reaper::name_as_keeper();
    reaper::set_subreaper(subreaper)
}

fn guard() -> io::Result<()> {
    become_keeper(true)?;
    let mut keeper = this_program_as(Role::Keeper).spawn()?;
    let (keeper_gone, done) = mpsc::channel();
    let hunt_gone = keeper_gone.clone();
    thread::spawn(move || {
        let _ = keeper.wait();
        keeper_gone.send(())
    });
    thread::spawn(move || {
        // Asking for no event reports only the hang-up, and leaves the jobs to the keeper.
        let hunt = io::stdin();
        let mut hang_up = [PollFd::new(hunt.as_fd(), PollFlags::empty())];
        while poll(&mut hang_up, PollTimeout::NONE).is_err() {}
        thread::sleep(KEEPER_GRACE);
        hunt_gone.send(())
    });
    let _ = done.recv();
    reaper::end_descendants(GRACE, BOUND, |_, _| {});
    Ok(())
}

fn keep(subreaper: bool) -> io::Result<()> {
    become_keeper(subreaper)?;
    let hunt = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let Ok(confinement) = job::receive::<Confinement>(&hunt) else { return Ok(()) };
    let confined = confinement.enter(|| {
        job::send(&hunt, &Greeting::MapIds(std::process::id()))?;
        job::receive::<Result<(), String>>(&hunt)?.map_err(anyhow::Error::msg)
    });
    let said = confined.as_ref().map(drop).map_err(|error| format!("{error:#}"));
    let (Ok(()), Ok(mut overlay)) = (job::send(&hunt, &Greeting::Confined(said)), confined) else {
        return Ok(());
    };
    let exits = Exits::new()?;
    while let Ok(job) = job::receive::<Job>(&hunt) {
        let mut run = || -> anyhow::Result<Option<Ran>> {
            overlay.as_mut().map(|overlay| overlay.show(&job.view)).transpose()?;
            let Some(ran) = watch(&job, &exits, hunt.as_fd(), subreaper)? else { return Ok(None) };
            let destroyed = overlay.as_mut().map(Overlay::discard).transpose()?;
            Ok(Some(Ran { destroyed: destroyed.unwrap_or_default(), ..ran }))
        };
        let Some(ran) = run().transpose() else { break };
        let answer: Answer = ran.map_err(|error| format!("{error:#}"));
        if job::send(&hunt, &answer).is_err() {
            break;
        }
    }
    Ok(())
}
