//! Turns descriptors, paths and socket addresses into the things that they stand for.

use super::names;
use crate::model::{Object, ObjectKind};
use crate::util::secrets;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;
use steadfast_sys::trace::{Invocation, Syscall, Tracee};

/// Targets that are no file's name.
pub(crate) const PIPE: &str = "<pipe>";
pub(crate) const SOCKET: &str = "<socket>";
pub(crate) const PORT: &str = "<port>";
pub(crate) const ANY_PORT: &str = "<any port>";
pub(crate) const OUTPUT: &str = "<output>";
pub(crate) const EVENT: &str = "<event>";

/// An object with the stable name that sites use for it.
#[derive(Clone, Default)]
pub(super) struct Operand {
    pub object: Option<Object>,
    pub target: String,
    pub relative: bool,
    pub address: Option<SocketAddr>,
}

impl Operand {
    pub(super) fn new(
        kind: ObjectKind,
        id: impl Into<String>,
        target: impl Into<String>,
    ) -> Operand {
        Operand { object: Some(Object { kind, id: id.into() }), ..Operand::word(target) }
    }

    pub(super) fn word(target: impl Into<String>) -> Operand {
        Operand { target: target.into(), ..Operand::default() }
    }

    fn file(path: String) -> Operand {
        // First, since a secret may have slashes and digits, at which it would be cut.
        let path = secrets::mask_whole(&path);
        // The test itself may have cut one, at a slash. Only the target gets into a report.
        let target = names::file(&secrets::mask(names::base_name(&path)));
        Operand::new(ObjectKind::File, path, target)
    }
}

/// Which of a socket's two timeouts.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    Receive,
    Send,
}

#[derive(Default)]
pub(super) struct Objects {
    /// Where the run's own output goes.
    outputs: Vec<String>,
    /// Both ends of a connection stand for the address that was listened on.
    sockets: HashMap<String, Object>,
    /// By direction. Zero is none.
    socket_timeouts: HashMap<String, [Duration; 2]>,
    real_directories: HashMap<String, String>,
    /// Where the dynamic loader looks first. Cargo sets several.
    library_path: Vec<String>,
    /// The ports that traced tasks have bound.
    pub ports: HashSet<u16>,
    /// The descriptors that the first process has closed, and has not been seen to open again.
    pub closed: HashSet<i32>,
}

fn link(path: String) -> Option<String> {
    Some(fs::read_link(path).ok()?.to_string_lossy().into_owned())
}

/// What `/proc` calls the descriptor: a path, or words such as `pipe:[7]`.
pub(super) fn descriptor_link(tracee: Tracee, fd: u64) -> Option<String> {
    link(format!("/proc/{}/fd/{}", tracee.0, fd as i32))
}

/// What runtimes read from `/proc/self`, which a descriptor shows under the pid.
fn is_start_up_file(link: &str) -> bool {
    link.starts_with("/proc/") && matches!(names::base_name(link), "maps" | "cgroup" | "mountinfo")
}

impl Objects {
    /// Learns what the first process was given.
    pub(super) fn note_start(&mut self, tracee: Tracee) {
        let variables = fs::read(format!("/proc/{}/environ", tracee.0)).unwrap_or_default();
        let variables = String::from_utf8_lossy(&variables);
        let path = variables.split('\0').find_map(|one| one.strip_prefix("LD_LIBRARY_PATH="));
        let directories = path.unwrap_or_default().split(':').filter(|one| one.starts_with('/'));
        self.library_path = directories.map(Into::into).collect();
        self.outputs = [1, 2].into_iter().filter_map(|fd| descriptor_link(tracee, fd)).collect();
    }

    /// Whether the call looks into a directory in which the dynamic loader searches.
    pub(super) fn is_loaders_look(&self, tracee: Tracee, call: &Invocation) -> bool {
        let address = match call.syscall {
            Syscall::stat => call.arguments[0],
            Syscall::newfstatat => call.arguments[1],
            _ => return false,
        };
        // With no path it asks about a library that it has open, which is no step either.
        tracee.read_string(address).is_none_or(|path| {
            path.is_empty() || self.library_path.iter().any(|known| path.starts_with(known))
        })
    }

    pub(super) fn name_socket(&mut self, tracee: Tracee, fd: u64, object: Object) {
        self.sockets.extend(descriptor_link(tracee, fd).map(|link| (link, object)));
    }

    pub(super) fn set_socket_timeout(
        &mut self,
        tracee: Tracee,
        fd: u64,
        direction: Direction,
        timeout: Duration,
    ) {
        if let Some(link) = descriptor_link(tracee, fd) {
            self.socket_timeouts.entry(link).or_default()[direction as usize] = timeout;
        }
    }

    /// Whether the descriptor leads to the run's own output.
    pub(super) fn is_output(&self, tracee: Tracee, fd: u64) -> bool {
        descriptor_link(tracee, fd).is_some_and(|link| self.outputs.contains(&link))
    }

    pub(super) fn has_socket_timeouts(&self) -> bool {
        !self.socket_timeouts.is_empty()
    }

    pub(super) fn socket_timeout(
        &self,
        tracee: Tracee,
        fd: u64,
        direction: Direction,
    ) -> Option<Duration> {
        self.has_socket_timeouts().then_some(())?;
        let timeout = self.socket_timeouts.get(&descriptor_link(tracee, fd)?)?[direction as usize];
        (!timeout.is_zero()).then_some(timeout)
    }

    /// `None` for a descriptor that is closed or of no interest.
    pub(super) fn descriptor(&self, tracee: Tracee, fd: u64) -> Option<Operand> {
        let link = descriptor_link(tracee, fd)?;
        Some(if self.outputs.contains(&link) {
            Operand::word(OUTPUT)
        } else if link.starts_with("pipe:") {
            Operand::new(ObjectKind::Pipe, link, PIPE)
        } else if let Some(object) = self.sockets.get(&link) {
            Operand::new(object.kind, &object.id, SOCKET)
        } else if link.starts_with("socket:") {
            Operand::new(ObjectKind::Socket, link, SOCKET)
        } else if !link.starts_with('/') {
            Operand::new(ObjectKind::Other, link, EVENT)
        } else if names::is_system_file(&link) || is_start_up_file(&link) {
            return None;
        } else {
            Operand::file(link.trim_end_matches(" (deleted)").into())
        })
    }

    /// The file that the string at `address` names, from the directory `from`.
    pub(super) fn path(&mut self, tracee: Tracee, from: u64, address: u64) -> Option<Operand> {
        let path = tracee.read_string(address).filter(|path| !path.is_empty())?;
        self.named(tracee, from, path)
    }

    pub(super) fn program(&mut self, tracee: Tracee, from: u64, address: u64) -> Option<Operand> {
        let path = tracee.read_string(address)?;
        Some(self.named(tracee, from, path.clone()).unwrap_or_else(|| Operand::file(path)))
    }

    fn named(&mut self, tracee: Tracee, from: u64, mut path: String) -> Option<Operand> {
        let relative = !path.starts_with('/') && from as i32 == nix::libc::AT_FDCWD;
        if relative {
            path = format!("{}/{path}", link(format!("/proc/{}/cwd", tracee.0))?);
        } else if !path.starts_with('/') {
            path = format!("{}/{path}", descriptor_link(tracee, from)?);
        } else if let Some((fd, rest)) =
            path.strip_prefix("/proc/self/fd/").and_then(|p| p.split_once('/'))
        {
            path = format!("{}/{rest}", descriptor_link(tracee, fd.parse().ok()?)?);
        }
        if names::is_system_file(&path) {
            return None;
        }
        Some(Operand { relative, ..Operand::file(self.real(path)) })
    }

    /// The path as a descriptor on the same file would show it.
    fn real(&mut self, path: String) -> String {
        let split = path.rsplit_once('/').filter(|_| !path.starts_with("/proc/"));
        let Some((directory, name)) = split else { return path };
        if !self.real_directories.contains_key(directory) {
            let Ok(real) = fs::canonicalize(directory) else { return path };
            self.real_directories.insert(directory.into(), real.to_string_lossy().into_owned());
        }
        let directory = &self.real_directories[directory];
        if matches!(name, "" | ".") { directory.clone() } else { format!("{directory}/{name}") }
    }

    /// The `sockaddr` at `address`.
    pub(super) fn address(&mut self, tracee: Tracee, address: u64, length: u64) -> Option<Operand> {
        use nix::libc::{AF_INET, AF_INET6, AF_UNIX, AT_FDCWD, sockaddr_storage};
        let bytes =
            tracee.read(address, (length as u32 as usize).min(size_of::<sockaddr_storage>()));
        let (family, rest) = bytes.split_first_chunk()?;
        let ip = match i32::from(u16::from_ne_bytes(*family)) {
            AF_INET => IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?),
            AF_INET6 => IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?),
            AF_UNIX => {
                let name = String::from_utf8_lossy(rest);
                return match name.split('\0').next()? {
                    "" => Some(Operand::new(
                        ObjectKind::Socket,
                        secrets::mask(&name).replace('\0', "@"),
                        SOCKET,
                    )),
                    path => self.named(tracee, AT_FDCWD as u64, path.into()),
                };
            }
            _ => return None,
        };
        let port = u16::from_be_bytes(*rest.first_chunk()?);
        let operand = match port {
            0 => Operand::word(ANY_PORT),
            _ => Operand::new(ObjectKind::Port, port.to_string(), PORT),
        };
        Some(Operand { address: Some(SocketAddr::new(ip, port)), ..operand })
    }
}
