//! Decides when a task is held and when it goes on.

use super::{Act, Call, Pause, Place, Side, Site, Until};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::time::{Duration, Instant, SystemTime};
use steadfast_sys::trace::Tracee;

/// The most that pausing every site of a task adds up to: no more than the longest single pause.
pub(crate) const EVERY_SITE_MILLIS: u64 = 2000;

pub(super) struct Held {
    pub tracee: Tracee,
    pub pause: usize,
    pub deadline: Instant,
    /// Its place among the recording's holds.
    pub record: Option<usize>,
}

pub(super) struct Holds<'a> {
    pauses: &'a [Pause],
    times_reached: Vec<u64>,
    /// For each pause, whether the site that it waits for has been reached.
    awaited: Vec<bool>,
    pub held: Vec<Held>,
    competitors: Vec<(TcpListener, UdpSocket)>,
}

impl<'a> Holds<'a> {
    pub(super) fn new(pauses: &'a [Pause]) -> Holds<'a> {
        let (times_reached, awaited) = (vec![0; pauses.len()], vec![false; pauses.len()]);
        Holds { pauses, times_reached, awaited, held: Vec::new(), competitors: Vec::new() }
    }

    pub(super) fn reached(&self) -> Vec<bool> {
        self.times_reached.iter().map(|&times| times > 0).collect()
    }

    /// Tells of a task that has come to a site. `own_port` is an address that the call uses and
    /// that the test has bound before. Returns the hold, if one begins.
    pub(super) fn arrive(
        &mut self,
        tracee: Tracee,
        (side, call): (Side, &Call),
        own_port: Option<SocketAddr>,
    ) -> Option<&mut Held> {
        let is_here = |site: &Site| site.side == side && site.call == *call;
        let mut holding = None;
        for (index, pause) in self.pauses.iter().enumerate() {
            self.awaited[index] |= matches!(&pause.until, Until::Reached(site) if is_here(site));
            let applies = match &pause.place {
                Place::Site(site) => is_here(site),
                Place::EverySite(actor) => {
                    side == Side::After
                        && (call.act.changes_something() || call.act == Act::Start)
                        && actor.covers(&call.actor)
                        && self.times_reached[index] * pause.millis < EVERY_SITE_MILLIS
                }
            };
            self.times_reached[index] += u64::from(applies);
            if applies && pause.millis > 0 && !self.awaited[index] {
                holding.get_or_insert(index);
            }
        }
        let index = holding?;
        let pause = &self.pauses[index];
        if pause.take_port {
            self.competitors.extend(own_port.and_then(take));
        }
        let mut millis = pause.millis;
        if let Until::WallMillis(wanted) = pause.until {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_millis();
            millis = millis.min(u64::from((wanted % 1000 + 1000 - now) % 1000));
        }
        // A day, so that no number in a report can overflow the clock.
        let deadline = Instant::now() + Duration::from_millis(millis.min(86_400_000));
        self.held.push(Held { tracee, pause: index, deadline, record: None });
        self.held.last_mut()
    }

    pub(super) fn ends_when_idle(&self, held: &Held) -> bool {
        matches!(self.pauses[held.pause].until, Until::Idle | Until::Reached(_))
    }

    /// A hold whose time is up, or whose awaited site has been reached.
    pub(super) fn due(&self) -> Option<Tracee> {
        let is_due = |held: &&Held| self.awaited[held.pause] || held.deadline <= Instant::now();
        self.held.iter().find(is_due).map(|held| held.tracee)
    }

    pub(super) fn remove(&mut self, tracee: Tracee) -> Option<Held> {
        let index = self.held.iter().position(|held| held.tracee == tracee)?;
        Some(self.held.remove(index))
    }
}

/// Takes the port as another program might, on loopback only. That fails, as it should, while the
/// test still holds the port for either protocol.
fn take(mut address: SocketAddr) -> Option<(TcpListener, UdpSocket)> {
    match address.ip() {
        IpAddr::V4(ip) if ip.is_unspecified() => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(ip) if ip.is_unspecified() => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        ip if ip.is_loopback() => {}
        _ => return None,
    }
    Some((TcpListener::bind(address).ok()?, UdpSocket::bind(address).ok()?))
}
