//! `report.json`.

use super::artifacts::Artifacts;
use super::client::ClientRun;
use serde::{Serialize, Serializer};
use std::io::Write;
use std::path::Path;
use steadfast_fixtures::{LaunchError, ServerReport};

/// New fields do not change it.
const FORMAT: u32 = 1;

#[derive(Default, Serialize)]
pub(super) struct Report {
    reason: Option<String>,
    detail: Option<String>,
    pub(super) signal: Option<&'static str>,
    #[serde(flatten)]
    pub(super) artifacts: Artifacts,
    client: Option<ClientRun>,
    #[serde(serialize_with = "embed")]
    server: Option<ServerReport>,
}

fn embed<S: Serializer>(server: &Option<ServerReport>, to: S) -> Result<S::Ok, S::Error> {
    let json = server.as_ref().map(|server| server.to_json().parse::<serde_json::Value>());
    json.transpose().map_err(serde::ser::Error::custom)?.serialize(to)
}

impl Report {
    pub(super) fn ran(&mut self, client: ClientRun, server: ServerReport) {
        self.reason = server.reason().map(ToString::to_string);
        self.client = Some(client);
        self.server = Some(server);
    }

    pub(super) fn never_ready(&mut self, error: &LaunchError) {
        self.reason = Some(error.reason().to_string());
        self.detail = Some(error.detail().into());
        self.server = error.report().cloned();
    }

    fn status(&self) -> &'static str {
        if self.reason.is_none() { "passed" } else { "failed" }
    }

    pub(super) fn summary(&self) -> String {
        let count = self.artifacts.count();
        format!("{} with {count} artifact{}", self.status(), if count == 1 { "" } else { "s" })
    }

    pub(super) fn write(&self, path: &Path) -> anyhow::Result<()> {
        #[derive(Serialize)]
        struct Stored<'a> {
            format: u32,
            status: &'a str,
            #[serde(flatten)]
            report: &'a Report,
        }
        let stored = Stored { format: FORMAT, status: self.status(), report: self };
        crate::util::atomic::write(path, |sink| {
            serde_json::to_writer_pretty(&mut *sink, &stored)?;
            writeln!(sink)
        })
    }
}
