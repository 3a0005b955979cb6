//! `replay`: applying findings again, to the code as it is now.

mod finding;

use crate::conditions::Choice;
use crate::config::Settings;
use crate::exec::{Pool, Scratch, Stop, catch_interrupts};
use crate::frameworks::{Built, CargoFlags, Filter, Project, Suite};
use crate::hunt::{Hunt, Knowledge, Options};
use crate::model::{Finding, Provocation, Report, Source, Test, TestIndex, Verdict};
use crate::output::Progress;
use crate::output::terminal::{self, inert};
use crate::stats::runs_to_see;
use anyhow::{Context, Result, bail};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

/// The most runs that a rare failure gets unless more are asked for.
const MOST_RUNS: u64 = 2000;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The JSON report of a hunt
    report: PathBuf,
    /// Only the finding with this id [default: all, though notes do not change the exit status]
    #[arg(long, value_name = "ID")]
    finding: Option<String>,
    /// Runs for each finding [default: enough to see it 99 times in 100]
    #[arg(long, value_name = "N")]
    runs: Option<NonZero<u64>>,
    /// The project, if it is neither here nor where it was hunted
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Take the test binaries from a cargo-nextest archive, and build nothing
    #[arg(long, value_name = "FILE")]
    archive: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let report = Report::load(&args.report)?;
    let chosen = args.chosen(&report)?;
    if chosen.is_empty() {
        terminal::print("The report has no finding to replay.\n");
        return Ok(ExitCode::SUCCESS);
    }
    report.check_secrets()?;
    let project = args.project(&report, &chosen)?;
    let settings = project.settings()?;
    let scratch = Scratch::new()?;
    let mut suite = project.build(scratch.path())?;
    catch_interrupts()?;
    let all = Choice::new(&settings.conditions, &[], &[])?;
    let mut pool = Pool::new(&suite, scratch, all, Instant::now(), None)?;
    // A test that has been ignored since is still replayed, but the ignored are no company.
    let mut with_ignored = Suite { not_tried: Vec::new(), ..suite.clone() };
    pool.asking(|ask| Filter::default().list(&mut suite, ask))?;
    if chosen.iter().any(|(test, _)| place_of(&suite, test).is_err()) {
        pool.asking(|ask| Filter::with_ignored(true).list(&mut with_ignored, ask))?;
        suite = with_ignored;
    }
    keep_company(&mut suite, &report, &chosen);

    let each = chosen.iter().map(|(test, _)| place_of(&suite, test)).collect::<Result<Vec<_>>>()?;
    let options = Options { budget: None, seed: report.seed, ..Options::from_settings(&settings) };
    let (all, protections) = (pool.chosen().clone(), pool.protections());
    let known = Knowledge::new(suite, &[], Vec::new(), all, protections, options);
    // What the project has accepted is replayed all the same.
    let nothing_accepted = Settings::default();
    let mut progress = Progress::new(&nothing_accepted, None);
    let mut hunt = Hunt::new(known, &mut pool, &mut progress);
    let mut failed = false;
    for (&(test, finding), index) in chosen.iter().zip(each) {
        let id = hunt.known.id(index);
        hunt.build_some(&[id], &[]).map_err(Stop::into_error)?;
        match hunt.known.binary(id).target.built() {
            Some(Built::Failed(failure)) => {
                bail!("the doctest does not build:\n{}", failure.output)
            }
            Some(Built::NothingToRun) => {
                bail!("the doctest is not run any more, so nothing was tested")
            }
            Some(Built::Program { .. }) | None => {}
        }
        let runs = args.runs.map_or(runs_to_see(finding.with_trigger).min(MOST_RUNS), u64::from);
        let again =
            finding::replay(&mut hunt, id, test, finding, runs).map_err(Stop::into_error)?;
        failed |= again && (args.finding.is_some() || finding.needs_fixing());
    }
    Ok(ExitCode::from(u8::from(failed)))
}

type Chosen<'a> = (&'a Test, &'a Finding);

impl Args {
    fn chosen<'a>(&self, report: &'a Report) -> Result<Vec<Chosen<'a>>> {
        let wanted =
            |(_, finding): &Chosen| self.finding.as_ref().is_none_or(|id| *id == finding.id);
        let chosen: Vec<Chosen> = report.findings().filter(wanted).collect();
        if let (Some(id), []) = (&self.finding, &chosen[..]) {
            let ids: Vec<&str> =
                report.findings().map(|(_, one)| one.id.as_str()).take(20).collect();
            let has = if ids.is_empty() { "none".to_owned() } else { ids.join(", ") };
            bail!("the report has no finding `{}`; it has {}", inert(id), inert(&has));
        }
        Ok(chosen)
    }

    /// The project that is here, if it has the package, since a report often comes from another
    /// machine or another checkout. Otherwise the one that was hunted.
    fn project(&self, report: &Report, chosen: &[Chosen]) -> Result<Project> {
        let (workspace, build_flags, started_in) = match &report.source {
            Source::Cargo { workspace, build_flags, started_in } => {
                (workspace, build_flags, started_in)
            }
            Source::Command { directory, command } => {
                let here = std::env::current_dir()?;
                let directory = if directory.is_dir() { directory.clone() } else { here };
                return Ok(Project::Command { directory, words: command.clone() });
            }
        };
        let targets: Vec<_> =
            chosen.iter().map(|(test, _)| (test.target_kind, &*test.target)).collect();
        let mut flags = CargoFlags::again(build_flags, started_in, &targets);
        (flags.manifest_path, flags.archive) = (self.manifest_path.clone(), self.archive.clone());
        let package = &chosen[0].0.package;
        match Project::cargo(&flags) {
            given if self.manifest_path.is_some() || self.archive.is_some() => return given,
            Ok(here) if here.has_package(package) => return Ok(here),
            _ => flags.manifest_path = Some(workspace.join("Cargo.toml")),
        }
        Project::cargo(&flags).ok().filter(|there| there.has_package(package)).with_context(|| {
            format!(
                "the package `{}` is neither here nor in {}; pass --manifest-path",
                inert(package),
                workspace.display()
            )
        })
    }
}

/// Leaves each binary the tests that the hunt ran: one that a filter kept out then, or that was
/// broken, must not run now.
fn keep_company(suite: &mut Suite, report: &Report, chosen: &[Chosen]) {
    let named: Vec<&String> = chosen.iter().flat_map(|(_, finding)| companions(finding)).collect();
    for target in suite.targets.iter_mut() {
        if !target.runs_several_tests() {
            continue;
        }
        let ours = report
            .tests
            .iter()
            .filter(|test| test.target == target.name && test.package == target.package);
        let known: std::collections::HashMap<&String, Verdict> =
            ours.map(|test| (&test.name, test.verdict)).collect();
        target.tests.retain(|test| match known.get(test) {
            _ if named.contains(&test) => true,
            Some(verdict) => *verdict != Verdict::Broken,
            // A log's tests were hunted among all the others of their binaries.
            None => report.whole_suite || report.log.is_some(),
        });
    }
}

/// The other tests that a finding names.
fn companions(finding: &Finding) -> impl Iterator<Item = &String> {
    finding.recipe.with.iter().chain(&finding.recipe.without).filter_map(Provocation::companion)
}

fn place_of(suite: &Suite, test: &Test) -> Result<TestIndex> {
    let place = suite.targets.iter().enumerate().find_map(|(at, target)| {
        let same = (&target.package, target.kind, &target.name)
            == (&test.package, test.target_kind, &test.target);
        // A doctest's name has its line, and its id does not.
        let is_it = |name: &String| match target.doctest {
            Some(_) => target.id(name, "") == test.id,
            None => *name == test.name,
        };
        Some((at, same.then(|| target.tests.iter().position(is_it))??))
    });
    let test = inert(&test.to_string());
    place.with_context(|| format!("the test `{test}` is gone, so nothing was tested; hunt again"))
}
