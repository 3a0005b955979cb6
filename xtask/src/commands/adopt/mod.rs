//! `adopt`: hands a project's test targets to the runner, and proves that they list the same tests.

mod binary;
mod dependency;
mod edits;
mod journal;
mod manifest;
mod plan;
mod root;
mod set_up;
mod tokens;

use crate::frameworks::{CargoFlags, Workspace};
use anyhow::{Result, bail};
use binary::{Binary, Build, Failure};
use journal::Journal;
use plan::Plan;
use std::path::Path;
use std::process::ExitCode;

/// Hand test targets to the runner
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Show the edits, and make none
    #[arg(short = 'n', long)]
    dry_run: bool,

    #[command(flatten)]
    source: dependency::Source,

    #[command(flatten)]
    cargo: CargoFlags,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    if args.cargo.archive.is_some() {
        bail!("an archive has no sources to edit; run `adopt` in the project");
    }
    let workspace = Workspace::find(&args.cargo)?;
    let root = workspace.metadata.workspace_root.as_std_path();
    let journal = Journal::open(&root.join("Cargo.lock"))?;
    let build = Build { workspace: &workspace, journal: &journal };
    match adopt(&args, &build, root) {
        Ok(report) => {
            anstream::print!("{report}");
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => bail!("{error:#}\n{}", journal.undo_all()),
    }
}

fn adopt(args: &Args, build: &Build, root: &Path) -> Result<String> {
    let before = match build.run()? {
        Ok(binaries) => binaries,
        Err(failure) => bail!("the tests do not build as they are:\n{}", failure.messages),
    };
    let mut plan = Plan::new(&before, &build.workspace.metadata, &args.source)?;
    if args.dry_run || plan.targets.is_empty() {
        // The build may have made a lock file.
        build.journal.undo_all();
        let ending = if args.dry_run { "This was a dry run" } else { "There is nothing to adopt" };
        let (diff, targets) = (plan.edits().diff(root), plan.describe("would adopt"));
        return Ok(format!("{diff}{targets}{ending}: no file was changed.\n"));
    }
    loop {
        let edits = plan.edits();
        build.journal.apply(&edits)?;
        let Err(failure) = build.run()?.and_then(|after| compare(&plan, &after)) else {
            build.journal.keep();
            let (diff, targets) = (edits.diff(root), plan.describe("adopted"));
            return Ok(format!(
                "{diff}{targets}Each adopted target lists the same tests as before.\n"
            ));
        };
        if !plan.simplify(&failure.targets) {
            bail!("the tests are not the same with the runner:\n{}", failure.messages);
        }
        anstream::eprintln!("note: those edits do not suit every target; trying with fewer");
    }
}

/// Checks that the runner is in charge of each target, and lists what libtest did.
fn compare(plan: &Plan, after: &[Binary]) -> Result<(), Failure> {
    let mut failure = Failure::default();
    for target in &plan.targets {
        let rebuilt = after.iter().find(|binary| binary.id == target.binary.id);
        let problem = match rebuilt.map(Binary::list) {
            None => Some("cargo no longer builds it".to_owned()),
            Some(Err(error)) => Some(format!("{error:#}")),
            Some(Ok(listing)) => listing.problem_since(&target.listing),
        };
        if let Some(problem) = problem {
            failure.messages += &format!("{}: {problem}\n", target.binary.label);
            failure.targets.push(target.binary.id.clone());
        }
    }
    if failure.targets.is_empty() { Ok(()) } else { Err(failure) }
}
