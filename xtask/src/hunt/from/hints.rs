//! Where to look first, going by a logged message. A wrong hint only changes the order of the search.

use crate::frameworks::log::Entry;
use crate::model::StageId::{self, Clock, Company, Conditions, Memory, Random, Timing};

/// The condition that stands for a busy CI machine.
pub(super) const LOAD: &str = "cpu-contention";

/// Parts of a message in lower case, the stages that they point to, and how the names of the
/// conditions start that they point to.
#[rustfmt::skip]
const SIGNS: &[(&[&str], &[StageId], &[&str])] = &[
    (&["timed out", "timedout", "timeout", "elapsed", "deadline", "it hung", "never", "in time", "wouldblock"],
        &[Timing, Memory], &[]),
    (&["refused", "connectionreset", "brokenpipe", "broken pipe", "disconnected", "recverror", "senderror"],
        &[Timing], &["proxy"]),
    (&["addrinuse", "already in use"], &[Timing, Company], &["port-"]),
    (&["text file busy", "executablefilebusy", "alreadyexists", "notempty", "bad file descriptor", "ebadf",
        "notpresent", "poisonerror", "already set", "already initiali"], &[Timing, Company, Memory], &[]),
    (&["notfound", "no such file", "kind: empty", "eof while parsing"], &[Timing, Company], &["home-"]),
    (&["unexpectedeof", "writezero", "fill whole buffer"], &[Timing], &["short-"]),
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
    (&["systemtimeerror", "expired", "utc", "gmt", "midnight"], &[Clock], &["zone-"]),
    (&["left != right", "left: [", "left: {"], &[Random], &["directory-order"]),
];

#[derive(Default)]
pub(super) struct Hints {
    stages: Vec<StageId>,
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
            hints.stages.push(Clock);
            hints.conditions.push("zone-");
        }
        if !hints.conditions.is_empty() {
            hints.stages.push(Conditions);
        }
        // With a process for each test, the others can reach it only through files and ports.
        hints.stages.retain(|stage| !(entry.is_isolated && *stage == Company));
        hints
    }

    pub(super) fn has_stage(&self, stage: StageId) -> bool {
        self.stages.contains(&stage)
    }

    pub(super) fn has_condition(&self, name: &str) -> bool {
        self.conditions.iter().any(|start| name.starts_with(start))
    }
}

fn has_date_or_time(message: &str) -> bool {
    let shape: String = message.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    ["0000-00-00", "00:00:00"].iter().any(|form| shape.contains(form))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conditions::BUILT_IN;

    #[test]
    fn every_hint_points_to_a_condition_that_exists() {
        for start in SIGNS.iter().flat_map(|(.., conditions)| *conditions).chain(&[LOAD]) {
            assert!(BUILT_IN.iter().any(|condition| condition.name.starts_with(start)), "{start}");
        }
    }
}
