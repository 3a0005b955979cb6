//! Where to look first, going by a logged message. A wrong hint only changes the order of the search.

use crate::frameworks::log::Entry;
use crate::model::StageId;

/// The condition that stands for a busy CI machine.
pub(super) const LOAD: &str = "cpu-contention";

/// Parts of a message in lower case, the stages that they point to, and how the names of the
/// conditions start that they point to.
#[rustfmt::skip]
const SIGNS: &[(&[&str], &[&str], &[&str])] = &[
    (&["timed out", "timedout", "timeout", "elapsed", "deadline", "it hung", "never", "in time", "wouldblock"],
        &["timing", "memory"], &[]),
    (&["refused", "connectionreset", "brokenpipe", "broken pipe", "disconnected", "recverror", "senderror"],
        &["timing"], &["proxy"]),
    (&["addrinuse", "already in use"], &["timing", "company"], &["port-"]),
    (&["text file busy", "executablefilebusy", "alreadyexists", "notempty", "bad file descriptor", "ebadf",
        "notpresent", "poisonerror", "already set", "already initiali"], &["timing", "company", "memory"], &[]),
    (&["notfound", "no such file", "kind: empty", "eof while parsing"], &["timing", "company"], &["home-"]),
    (&["unexpectedeof", "writezero", "fill whole buffer"], &["timing"], &["short-"]),
    (&["interrupted", "eintr"], &[], &["eintr"]),
    (&["no child process", "echild"], &[], &["sigchld-ignored"]),
    (&["too many open files", "emfile"], &[], &["few-open-files"]),
    (&["stack overflow"], &[], &["small-stack"]),
    (&["sun_len", "name too long"], &[], &["tmpdir-long"]),
    (&["cross-device", "crossesdevices"], &[], &["tmpdir-other-filesystem"]),
    (&["/private/var/", "/private/tmp/"], &[], &["tmpdir-symlink"]),
    (&["permission", "0o", "mode"], &[], &["umask-"]),
    (&["proxy", "502 bad gateway"], &[], &["proxy"]),
    (&["\\u{1b}[", "\\x1b["], &[], &["colour-"]),
    (&["who you are", "identity unknown", "user.email"], &[], &["git-no-identity"]),
    (&["gpg"], &[], &["git-signing"]),
    (&["\"master\"", "\"main\"", "'master'", "'main'"], &[], &["git-default-branch"]),
    (&["not a git repository", "not a tty", "not a terminal"], &[], &["git-dir", "stdin-"]),
    (&["systemtimeerror", "expired", "utc", "gmt", "midnight"], &["clock"], &["zone-"]),
    (&["left != right", "left: [", "left: {"], &["random"], &["directory-order"]),
];

#[derive(Default)]
pub(super) struct Hints {
    stages: Vec<&'static str>,
    conditions: Vec<&'static str>,
}

impl Hints {
    pub(super) fn of(entry: &Entry) -> Hints {
        let mut hints = Hints::default();
        let Some(failure) = &entry.failure else { return hints };
        let message = failure.message.to_lowercase();
        for (signs, stages, conditions) in SIGNS {
            if signs.iter().any(|sign| message.contains(sign)) {
                hints.stages.extend(*stages);
                hints.conditions.extend(*conditions);
            }
        }
        if has_date_or_time(&message) {
            hints.stages.push("clock");
            hints.conditions.push("zone-");
        }
        if !hints.conditions.is_empty() {
            hints.stages.push("conditions");
        }
        // With a process for each test, the others can reach it only through files and ports.
        hints.stages.retain(|stage| !(entry.is_isolated && *stage == "company"));
        hints
    }

    pub(super) fn has_stage(&self, stage: StageId) -> bool {
        !self.stages.is_empty() && self.stages.contains(&&*stage.to_string())
    }

    pub(super) fn has_condition(&self, name: &str) -> bool {
        self.conditions.iter().any(|start| name.starts_with(start))
    }
}

fn has_date_or_time(message: &str) -> bool {
    let shape: String = message.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    ["0000-00-00", "00:00:00"].iter().any(|form| shape.contains(form))
}
