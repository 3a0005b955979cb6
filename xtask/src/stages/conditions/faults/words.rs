//! What a finding says of a fault, and how much it matters.

use super::faults_in;
use crate::hunt::{Confirmed, Draft, Knowledge};
use crate::model::{Altered, Excerpt, FaultKind, ListingOrder, Origin, Severity};
use crate::tracer::target::PIPE;

/// Programmers know that a pipe keeps only so much in one piece. Less than this is split only on a
/// network, or with buffers that are set unusually small.
const USUALLY_WHOLE: u64 = nix::libc::PIPE_BUF as u64;

/// `call` is the first that was altered, and `line` is where the project makes it.
pub(super) fn draft(
    known: &Knowledge,
    found: &Confirmed,
    call: Option<&Altered>,
    line: Option<Excerpt>,
    first_failed_run: u64,
) -> Draft {
    let mut draft = super::super::suspect::draft(known, found, first_failed_run);
    let mut faults = faults_in(found.culprits());
    let (Some(fault), None) = (faults.next(), faults.next()) else { return draft };
    let is_note = draft.severity == Severity::Note
        || match (fault.kind, call) {
            (FaultKind::Eintr, _) => {
                // Unless the failure tells of the error, the signal itself may be its cause.
                let output = found.sample.failure().map_or("", |failure| &failure.output);
                let tells = ["Interrupted", "EINTR"].iter().any(|word| output.contains(word));
                !tells || call.is_none_or(|call| call.signal.is_none())
            }
            (_, Some(Altered { bytes: Some((_, asked)), .. })) => *asked <= USUALLY_WHOLE,
            _ => false,
        };
    // Each place needs a fix of its own, so each is a cause. Notes are better told once.
    let place = match (&line, call.and_then(|call| call.program.as_ref())) {
        _ if is_note => String::new(),
        (Some(Excerpt { file, line: Some(line), .. }), _) => format!(" at {file}:{line}"),
        (_, Some(program)) => format!(" in `{program}`"),
        _ => String::new(),
    };
    if let Some(trigger) = trigger(fault.kind, call, &place) {
        draft.trigger = trigger;
    }
    let origin = line.map(|source| Origin { label: label(fault.kind).into(), source });
    let severity = if is_note { Severity::Note } else { Severity::Error };
    Draft { severity, origin, ..draft }
}

/// `None` where the catalogue's words say as much.
fn trigger(kind: FaultKind, call: Option<&Altered>, place: &str) -> Option<String> {
    Some(match kind {
        FaultKind::ShortReads | FaultKind::ShortWrites => {
            let Altered { syscall, call, bytes, .. } = call?;
            let stream = if call.target == PIPE { "pipe" } else { "socket" };
            let what = if kind == FaultKind::ShortReads { "read" } else { "write" };
            let (moved, _) = (*bytes)?;
            format!("a short {what}: `{syscall}` on a {stream}{place} moves only {moved} bytes")
        }
        FaultKind::Eintr => {
            let Altered { syscall, signal, .. } = call?;
            let cause = signal.as_ref().map_or_else(
                || "a stop and a continue, as with Ctrl-Z".to_owned(),
                |signal| format!("{signal}, which has a handler"),
            );
            format!("`{syscall}`{place} is interrupted (EINTR) by {cause}")
        }
        FaultKind::DirectoryOrder { order } => {
            let order = match order {
                ListingOrder::Reversed => "the reverse of this file system's order",
                ListingOrder::Ascending => "alphabetical order",
                ListingOrder::Descending => "reverse alphabetical order",
                ListingOrder::Hashed(_) => "another file system's order",
            };
            format!("the directory listing (`read_dir`){place} comes in {order}")
        }
        FaultKind::PortTaken { port } => format!("port {port} is already taken (EADDRINUSE)"),
        FaultKind::NoIpv6 | FaultKind::Control => return None,
    })
}

fn label(kind: FaultKind) -> &'static str {
    match kind {
        FaultKind::ShortReads => "this read comes back short",
        FaultKind::ShortWrites => "this write is cut short",
        FaultKind::Eintr => "this call is interrupted",
        FaultKind::DirectoryOrder { .. } => "the directory is listed here",
        FaultKind::PortTaken { .. } | FaultKind::NoIpv6 | FaultKind::Control => {
            "the address is used here"
        }
    }
}
