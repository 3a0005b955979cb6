//! Reading and writing report files.

use super::masking::masked;
use crate::model::{FORMAT, Report};
use crate::util::{atomic, shell};
use anyhow::{Context, Result, bail};
use std::io::Write;
use std::path::Path;

impl Report {
    /// Reads a report, with the secrets that a replay needs put back where they are set here.
    pub(crate) fn load(path: &Path) -> Result<Report> {
        let bytes = std::fs::read(path)
            .with_context(|| format!("cannot read the report {}", path.display()))?;
        let mut report = Report::parse(&bytes)
            .with_context(|| format!("cannot use the report {}", path.display()))?;
        report.restore_secrets();
        Ok(report)
    }

    fn parse(bytes: &[u8]) -> Result<Report> {
        const DAMAGED: &str = "it is damaged, or not from flake-hunt; hunt again to get a new one";
        #[derive(serde::Deserialize)]
        struct Head {
            format: serde_json::Value,
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let Head { format } = serde_json::from_slice(bytes).context(DAMAGED)?;
        if format != FORMAT {
            bail!(
                "it has format {format}, and this release reads format {FORMAT}; \
                 use the release that wrote it, or a later one"
            );
        }
        serde_json::from_slice(bytes).context(DAMAGED)
    }

    /// Points every replay command at `path`, then replaces that file and its `copy`, each in one
    /// step. Secrets stay out of both.
    pub(crate) fn save(&mut self, path: &Path, copy: Option<&Path>) -> Result<()> {
        for finding in self.tests.iter_mut().flat_map(|test| &mut test.findings) {
            finding.replay = replay_command(path, &finding.id);
        }
        let mut json = serde_json::to_vec_pretty(&masked(self)?)?;
        json.push(b'\n');
        let write = |path| atomic::write(path, |file| file.write_all(&json));
        [path].into_iter().chain(copy).try_for_each(write)
    }
}

/// The command that replays a finding from any directory in which this one was typed.
fn replay_command(report: &Path, id: &str) -> String {
    let report = std::path::absolute(report).unwrap_or_else(|_| report.to_owned());
    let report = shell::word(&report.to_string_lossy());
    format!("{} replay {report} --finding {}", shell::this_program(), shell::word(id))
}
