//! Takes a port that the test has let go, as another program might.

use super::Chosen;
use crate::model::{Pause, Side};
use crate::tracer::Plan;
use crate::tracer::interceptor::Interceptor;
use crate::tracer::journal::Entry;
use crate::tracer::tree::Tree;
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, SockaddrStorage};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsRawFd, OwnedFd};
use steadfast_sys::port::{self, Claim};
use steadfast_sys::trace::Tracee;

struct Competitors<'a> {
    pauses: Vec<&'a Pause>,
    taken: Vec<Competitor>,
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    let pauses: Vec<_> = plan.pauses.iter().filter(|one| one.take_port && one.millis > 0).collect();
    (!pauses.is_empty()).then(|| Box::new(Competitors { pauses, taken: Vec::new() }) as _)
}

impl Interceptor for Competitors<'_> {
    fn arrived(&mut self, tree: &mut Tree, _: Tracee, side: Side, entry: &Entry) -> bool {
        let mut sites = self.pauses.iter().filter_map(|pause| pause.site());
        // Only a port that the test itself has bound before.
        if let Some(address) = entry.address.filter(|at| tree.objects.ports.contains(&at.port()))
            && side == Side::Before
            && sites.any(|site| site.side == side && site.call == entry.call)
        {
            self.taken.extend(Competitor::take(address));
        }
        false
    }
}

/// Holds the port until it is dropped.
struct Competitor {
    _sockets: (OwnedFd, UdpSocket),
    _claim: Claim,
}

impl Competitor {
    /// On loopback only. It fails while the kernel would give the port to nobody else: while the
    /// test still has it for either protocol, listening or not, or has left it in `TIME_WAIT`.
    /// It also leaves a port that has a listener on another address, or that a `Launch` has claimed.
    fn take(mut address: SocketAddr) -> Option<Competitor> {
        match address.ip() {
            IpAddr::V4(ip) if ip.is_unspecified() => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(ip) if ip.is_unspecified() => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            ip if ip.is_loopback() => {}
            _ => return None,
        }
        let claim = port::claim(address.port()).ok()??;
        port::listeners(address.port()).ok()?.is_empty().then_some(())?;
        // `TcpListener` sets SO_REUSEADDR, which would get past such a reservation.
        let family = if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
        let tcp = socket::socket(family, SockType::Stream, SockFlag::SOCK_CLOEXEC, None).ok()?;
        socket::bind(tcp.as_raw_fd(), &SockaddrStorage::from(address)).ok()?;
        let udp = UdpSocket::bind(address).ok()?;
        socket::listen(&tcp, Backlog::MAXCONN).ok()?;
        Some(Competitor { _sockets: (tcp, udp), _claim: claim })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use nix::sys::socket::{SockaddrIn, sockopt};

    #[test]
    fn a_port_that_is_in_use_on_another_address_is_left_alone() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        assert!(Competitor::take(([127, 0, 0, 2], port).into()).is_none());
    }

    #[test]
    fn a_port_that_a_launch_has_claimed_is_left_alone() {
        let launch = steadfast_fixtures::Launch::new(["sh", "-c", "echo up; exec sleep 600"]);
        let idle = launch.ready_log("up").start();
        assert!(Competitor::take((Ipv4Addr::LOCALHOST, idle.port()).into()).is_none());
    }

    #[test]
    fn a_port_that_is_reserved_without_listening_is_left_alone() {
        let flags = SockFlag::SOCK_CLOEXEC;
        let reserved = socket::socket(AddressFamily::Inet, SockType::Stream, flags, None).unwrap();
        socket::setsockopt(&reserved, sockopt::ReuseAddr, &true).unwrap();
        socket::bind(reserved.as_raw_fd(), &SockaddrIn::new(127, 0, 0, 1, 0)).unwrap();
        let address: SockaddrIn = socket::getsockname(reserved.as_raw_fd()).unwrap();
        assert!(Competitor::take((Ipv4Addr::LOCALHOST, address.port()).into()).is_none());
    }
}
