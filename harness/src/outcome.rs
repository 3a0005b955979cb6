//! How a test went.

use std::borrow::Cow;
use std::process::ExitStatus;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Passed,
    /// With a note, which is empty when the output says it all.
    Failed(String),
    /// With a reason, which may be empty.
    Ignored(String),
}

impl Verdict {
    /// A pass, encoded.
    pub(crate) const PASSED: &[u8] = b"P";

    pub(crate) fn encode(&self) -> Cow<'static, [u8]> {
        match self {
            Self::Passed => Cow::Borrowed(Self::PASSED),
            Self::Failed(note) => [b"F", note.as_bytes()].concat().into(),
            Self::Ignored(reason) => [b"I", reason.as_bytes()].concat().into(),
        }
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        match bytes.split_first()? {
            (b'P', _) => Some(Self::Passed),
            (b'F', note) => Some(Self::Failed(String::from_utf8_lossy(note).into())),
            (b'I', reason) => Some(Self::Ignored(String::from_utf8_lossy(reason).into())),
            _ => None,
        }
    }

    /// Judges a test's process by the verdict that it `left` and by how it ended. The status alone
    /// proves nothing: the code under test may call `exit(0)`.
    pub(crate) fn of_process(left: &[u8], status: ExitStatus) -> Self {
        match Self::decode(left) {
            Some(verdict) if status.success() => verdict,
            Some(verdict) => verdict
                .and_failed(format!("the test returned, but its process then ended with {status}")),
            None => {
                Self::Failed(format!("the test's process ended before the test did, with {status}"))
            }
        }
    }

    /// A failure with `note`, after whatever was wrong already.
    pub(crate) fn and_failed(self, note: String) -> Self {
        match self {
            Self::Failed(earlier) if !earlier.is_empty() => {
                Self::Failed(format!("{earlier}\nnote: {note}"))
            }
            _ => Self::Failed(note),
        }
    }

    pub(crate) fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(_))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) verdict: Verdict,
    /// stdout and stderr as they came, of the test and of its children.
    pub(crate) output: Vec<u8>,
    /// Empty if there is none.
    pub(crate) warning: String,
    pub(crate) time: Duration,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, output: Vec::new(), warning: String::new(), time: Duration::ZERO }
    }
}

/// A duration as the options spell it, to the millisecond.
pub(crate) fn spelt(duration: Duration) -> impl std::fmt::Display {
    humantime::format_duration(Duration::new(
        duration.as_secs(),
        duration.subsec_millis() * 1_000_000,
    ))
}
