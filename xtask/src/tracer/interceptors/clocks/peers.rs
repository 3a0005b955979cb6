//! Notices when a run talks to a program outside it, whose time is not the tracer's to change.

use crate::tracer::names;
use crate::tracer::tree::Tree;
use nix::libc;
use std::collections::HashSet;
use steadfast_sys::port;
use steadfast_sys::trace::Syscall::{bind, connect, getsockname, sendto};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

/// From here up, by the kernel's default, are the ports of sockets that were never bound.
const FIRST_EPHEMERAL_PORT: u16 = 32_768;

#[derive(Default)]
pub(super) struct Peers {
    /// The Unix sockets that the run has bound. It may reach each by another path.
    names: HashSet<String>,
    pub any_outside: bool,
}

/// The calls whose returns [`Peers::returning`] needs. By them the tree learns its ports, too.
pub(super) fn calls() -> Filter {
    Filter::default()
        .with(When::Always, &[bind, connect, getsockname])
        .with(When::Given(4), &[sendto])
}

impl Peers {
    pub(super) fn returning(
        &mut self,
        tree: &mut Tree,
        tracee: Tracee,
        call: &Invocation,
        result: i64,
    ) {
        let is_under_way = result == -i64::from(libc::EINPROGRESS);
        let (address, length) = match (call.syscall, call.arguments) {
            _ if result < 0 && !is_under_way => return,
            (bind | connect, [_, address, length, ..]) => (address, length),
            (sendto, [.., address, length]) if address != 0 => (address, length),
            _ => return,
        };
        if let Some(name) = unix_name(tracee, address, length) {
            match call.syscall {
                bind => _ = self.names.insert(name),
                _ => self.any_outside |= !self.names.contains(&name),
            }
        } else if let Some(peer) =
            tree.objects.address(tracee, address, length).and_then(|it| it.address)
            && call.syscall != bind
            && !tree.objects.ports.contains(&peer.port())
        {
            self.any_outside |= match call.syscall {
                _ if !peer.ip().is_loopback() => true,
                // It may be the reply to one of the run's own.
                sendto => peer.port() < FIRST_EPHEMERAL_PORT,
                // With nobody listening, it is about to be refused.
                _ => !is_under_way || !port::listeners(peer.port()).is_ok_and(|all| all.is_empty()),
            };
        }
    }
}

fn unix_name(tracee: Tracee, address: u64, length: u64) -> Option<String> {
    let bytes = tracee.read(address, (length as u32 as usize).min(size_of::<libc::sockaddr_un>()));
    let path = String::from_utf8_lossy(bytes.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes())?);
    // An abstract name starts with a zero.
    Some(names::base_name(path.split('\0').find(|part| !part.is_empty())?).to_owned())
}
