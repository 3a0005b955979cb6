//! `merge`: one report from those of a hunt's shards.

mod check;
mod join;

use crate::conditions::BUILT_IN;
use crate::config::{self, Settings};
use crate::model::Report;
use crate::output::{Outputs, checkout};
use crate::util::atomic;
use anyhow::{Result, bail};
use std::path::PathBuf;
use std::process::ExitCode;

/// Join the reports of a hunt's shards
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// One report for each shard
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,

    /// Where the joined report goes
    #[arg(long, value_name = "FILE")]
    report: PathBuf,

    /// Accept shards that are missing, stopped or out of budget; the report says so
    #[arg(long)]
    partial: bool,

    #[command(flatten)]
    outputs: Outputs,
}

/// A report, and what to call it.
struct Part {
    name: String,
    report: Report,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    atomic::check(&args.report)?;
    args.outputs.prepare()?;
    let load =
        |path: &PathBuf| Ok(Part { name: path.display().to_string(), report: Report::load(path)? });
    let parts = args.reports.iter().map(load).collect::<Result<Vec<_>>>()?;
    let mut problems = check::conflicts(&parts);
    let gaps = check::gaps(&parts);
    if !args.partial && !gaps.is_empty() {
        problems.extend(gaps.iter().map(|gap| format!("{} {}", gap.what, gap.reason)));
        problems.push("(--partial joins shards with some missing or unfinished)".into());
    }
    if !problems.is_empty() {
        bail!("these reports are not one whole hunt:\n  {}", problems.join("\n  "));
    }

    let mut report = join::join(parts.into_iter().map(|part| part.report).collect(), gaps);
    let settings = settings_of(&report)?;
    settings.iter().for_each(|settings| settings.accept(&mut report));
    report.save(&args.report, None)?;
    args.outputs.conclude(&report, &settings.unwrap_or_default(), &args.report, args.partial)
}

/// Without a checkout there are none, and what the shards accepted stands.
fn settings_of(report: &Report) -> Result<Option<Settings>> {
    let root = checkout(report);
    let built_in: Vec<_> = BUILT_IN.iter().map(|condition| condition.name).collect();
    root.join(config::FILE).exists().then(|| Settings::load(&root, &built_in)).transpose()
}
