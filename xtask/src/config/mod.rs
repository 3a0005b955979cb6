//! The project's `.config/steadfast.toml`: defaults, conditions of its own, and accepted findings.

mod accepted;
mod file;
mod mistake;
mod read;
#[cfg(test)]
mod tests;

use crate::model::Family;
use accepted::Accepted;
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

/// Where the settings are, from the workspace's root.
pub(crate) const FILE: &str = ".config/steadfast.toml";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    pub budget: Option<Duration>,
    pub timeout: Option<Duration>,
    pub tolerance: Option<Duration>,
    pub jobs: Option<usize>,
    pub seed: Option<u64>,
    pub only: Vec<Family>,
    /// Families and conditions to leave out.
    pub without: Vec<String>,
    pub conditions: Vec<CustomCondition>,
    accepted: Vec<Accepted>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CustomCondition {
    pub name: String,
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
    /// A command that is given the test's command as further arguments.
    pub wrapper: Vec<String>,
    pub fix: Option<String>,
}

impl Settings {
    /// `built_in` holds the names of the conditions that need no settings.
    pub(crate) fn load(root: &Path, built_in: &[&str]) -> Result<Settings> {
        let path = root.join(FILE);
        let bytes = match fs::read(&path) {
            Err(error) if is_absent(&error) && !path.is_symlink() => return Ok(Settings::default()),
            other => other.with_context(|| format!("cannot read {}", path.display()))?,
        };
        match read::settings(&bytes, built_in) {
            Ok(settings) => Ok(settings),
            Err(mistakes) => {
                let lines = mistakes.iter().map(|mistake| format!("{}:{mistake}", path.display()));
                bail!("{}", lines.collect::<Vec<_>>().join("\n"))
            }
        }
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// A length of time with its unit, such as `250ms`, `30s`, `1.5m` or `1h 30m`.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    // Far beyond any hunt, and far below what overflows a deadline.
    const LONGEST: Duration = Duration::from_secs(28 * 24 * 60 * 60);
    let text = text.trim();
    match humantime::parse_duration(text) {
        Ok(length) if length <= LONGEST => Ok(length),
        // To humantime, `M` is a month.
        Ok(_) | Err(humantime::DurationError::NumberOverflow) => {
            Err(format!("`{text}` is more than 28 days; minutes are written `10m`"))
        }
        Err(_) if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) => {
            Err(format!("`{text}` has no unit; write `{text}s`, `{text}m` or `{text}ms`"))
        }
        Err(_) => Err(format!("`{text}` is not a length of time; write `250ms`, `30s` or `10m`")),
    }
}
