//! A mount namespace in which everyone keeps their ids.

use anyhow::{Context, Result};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};
use std::{fs, io};

/// Moves this process into a mount namespace of its own, in which it may mount.
pub(super) fn enter(have_ids_mapped: impl FnOnce() -> Result<()>) -> Result<()> {
    // Root needs no user namespace, and in one would lose its powers over the rest of the machine.
    if unshare(CloneFlags::CLONE_NEWNS).is_err() {
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)
            .context("user namespaces are denied")?;
        have_ids_mapped().context("user namespaces are restricted")?;
    }
    let none = None::<&str>;
    // What is mounted here must not show outside.
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_SLAVE, none)
        .context("mounting is denied, even in a user namespace")
}

/// Gives the new user namespace of process `pid` the ids that this process has.
///
/// Root may map every id, and so can still change owners and drop its privileges in there. Only a
/// process outside the namespace can do that.
pub(crate) fn map_ids(pid: u32) -> io::Result<()> {
    for (map, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let unchanged = |range: &str| {
            let mut numbers = range.split_whitespace();
            let (first, count) = (numbers.next()?, numbers.nth(1)?);
            Some(format!("{first} {first} {count}\n"))
        };
        let ours = fs::read_to_string(format!("/proc/self/{map}"))?;
        let theirs = format!("/proc/{pid}/{map}");
        if fs::write(&theirs, ours.lines().filter_map(unchanged).collect::<String>()).is_err() {
            fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
            fs::write(&theirs, format!("{own} {own} 1\n"))?;
        }
    }
    Ok(())
}
