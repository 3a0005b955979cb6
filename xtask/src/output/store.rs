//! Reading and writing report files.

use crate::model::{FORMAT, Report};
use crate::util::{atomic, shell};
use anyhow::{Context, Result, bail};
use std::io::Write;
use std::path::Path;

impl Report {
    pub(crate) fn load(path: &Path) -> Result<Report> {
        let bytes = std::fs::read(path)
            .with_context(|| format!("cannot read the report {}", path.display()))?;
        Report::parse(&bytes).with_context(|| format!("cannot use the report {}", path.display()))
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

    /// Points every replay command at `path`, then replaces that file in one step.
    pub(crate) fn save(&mut self, path: &Path) -> Result<()> {
        for finding in self.tests.iter_mut().flat_map(|test| &mut test.findings) {
            finding.replay = replay_command(path, &finding.id);
        }
        atomic::write(path, |file| {
            serde_json::to_writer_pretty(&mut *file, self)?;
            file.write_all(b"\n")
        })
    }
}

/// The command that replays a finding from any directory in which this one was typed.
fn replay_command(report: &Path, id: &str) -> String {
    let report = std::path::absolute(report).unwrap_or_else(|_| report.to_owned());
    let report = shell::word(&report.to_string_lossy());
    format!("{} replay {report} --finding {}", shell::this_program(), shell::word(id))
}
