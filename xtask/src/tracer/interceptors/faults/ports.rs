//! Addresses that cannot be had. The call is refused before the kernel looks at the address, so no
//! real port is touched, and whoever has it is not disturbed.

use crate::model::FaultKind;
use nix::libc;
use std::net::{Ipv6Addr, SocketAddr};
use steadfast_sys::trace::Syscall::{bind, connect};
use steadfast_sys::trace::{Invocation, Tracee};

/// Where both calls have the length of their address.
const ADDRESS_LENGTH: usize = 2;

/// If the fault is about `address`: makes sure that the call fails, and gives the errno for it.
pub(super) fn refuse(
    tracee: Tracee,
    call: &Invocation,
    address: SocketAddr,
    kind: FaultKind,
) -> Option<i32> {
    let (fd, ip) = (call.arguments[0] as i32, address.ip().to_canonical());
    let errno = match (kind, call.syscall) {
        (FaultKind::NoIpv6, bind | connect) if ip == Ipv6Addr::LOCALHOST => libc::EADDRNOTAVAIL,
        (FaultKind::PortTaken { port }, _) if port != address.port() => return None,
        (FaultKind::PortTaken { .. }, bind) => libc::EADDRINUSE,
        // Whoever has the port does not listen on it. Another run's server must get no visit.
        (FaultKind::PortTaken { .. }, connect)
            if (ip.is_loopback() || ip.is_unspecified()) && tracee.has_tcp_socket(fd) =>
        {
            libc::ECONNREFUSED
        }
        _ => return None,
    };
    tracee.set_argument(ADDRESS_LENGTH, 0);
    Some(errno)
}
