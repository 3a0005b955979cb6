//! `replay`: applying findings again, to the code as it is now.

use crate::conditions::Menu;
use crate::config::Settings;
use crate::exec::{Lab, Scratch, Stop, catch_interrupts};
use crate::frameworks::{CargoFlags, Filter, Project, Suite};
use crate::hunt::{CaseId, Hunt, Options};
use crate::model::{
    Counts, Finding, Kind, Provocation, Report, Source, Stage, Status, Test, TestIndex, Trial,
    Verdict, count,
};
use crate::output::terminal::{self, inert};
use crate::stats::runs_to_see;
use anyhow::{Context, Result, bail};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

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
    let lab = Lab::new(&suite, scratch, Menu::new(&settings.conditions, &[], &[])?, None)?;
    // A test that has been ignored since is still replayed, but the ignored are no company.
    let mut with_ignored = Suite { not_tried: Vec::new(), ..suite.clone() };
    lab.asking(|ask| Filter::default().list(&mut suite, ask))?;
    if chosen.iter().any(|(test, _)| place_of(&suite, test).is_err()) {
        lab.asking(|ask| Filter::with_ignored(true).list(&mut with_ignored, ask))?;
        suite = with_ignored;
    }
    keep_company(&mut suite, &report, &chosen);

    let each = chosen.iter().map(|(test, _)| place_of(&suite, test)).collect::<Result<Vec<_>>>()?;
    let mut places = each.clone();
    for (&(_, finding), &(target, _)) in chosen.iter().zip(&each) {
        let tests = &suite.targets[target].tests;
        let others = companions(finding).filter_map(|other| tests.binary_search(other).ok());
        places.extend(others.map(|other| (target, other)));
    }
    places.sort_unstable();
    places.dedup();
    let options = Options { budget: None, seed: report.seed, ..Options::from_settings(&settings) };
    let mut hunt = Hunt::new(lab, suite, &places, options, Settings::default());
    let mut failed = false;
    for (&(test, finding), place) in chosen.iter().zip(each) {
        let case = places.binary_search(&place).unwrap_or_default();
        let runs = args.runs.map_or(runs_to_see(finding.with_trigger).min(MOST_RUNS), u64::from);
        let again = replay(&mut hunt, case, test, finding, runs).map_err(Stop::into_error)?;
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
            None => report.whole_suite,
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
        Some((at, target.tests.binary_search(&test.name).ok().filter(|_| same)?))
    });
    let test = inert(&test.to_string());
    place.with_context(|| format!("the test `{test}` is gone, so nothing was tested; hunt again"))
}

/// Whether the test failed again.
fn replay(
    hunt: &mut Hunt,
    case: CaseId,
    test: &Test,
    finding: &Finding,
    runs: u64,
) -> Result<bool, Stop> {
    let say = |text: &str| terminal::print(&format!("  {text}\n"));
    terminal::print(&format!("{}: {}\n", terminal::name(test), inert(&finding.trigger)));
    check_conditions(hunt, finding)?;
    let recipe = &finding.recipe;
    let is_gone = |other: &&String| hunt.target(case).tests.binary_search(other).is_err();
    if let Some(gone) = recipe.with.iter().filter_map(Provocation::companion).find(is_gone) {
        say(&format!("the other test, `{}`, is gone; hunting this one again", inert(gone)));
        return hunt_again(hunt, case, finding);
    }

    let mut trial =
        Trial::new(hunt.place(case), recipe.with.clone(), Duration::from_millis(recipe.limit_ms));
    let (mut counts, mut sample, mut hang_is_real) = (Counts::default(), None, false);
    while counts.runs < runs {
        let outcome = hunt.run_alone(trial.clone())?;
        // A fix may have made the test slower than the limit that it had then.
        if outcome.hung && !hang_is_real {
            let control = Trial::new(trial.subject, recipe.without.clone(), hunt.timeout());
            let control = hunt.run_alone(control)?;
            hang_is_real = true;
            if control.passed() && control.took * 4 > trial.limit && finding.kind != Kind::Random {
                trial.limit += control.took * 10;
                continue;
            }
        }
        let reached = outcome.trace.as_ref().is_none_or(|trace| trace.reached.iter().all(|&r| r));
        let untested = match &outcome.status {
            _ if outcome.trace_error().is_some() => outcome.trace_error(),
            Status::Skipped => Some("the test skips itself"),
            Status::Unknown if finding.kind == Kind::Leak => {
                Some("the test fails, leak or no leak")
            }
            Status::Unknown => Some("its binary did not run it as asked"),
            Status::Passed if !reached && counts.failed == 0 => {
                say("the place of the pause is not reached any more; hunting this test again");
                return hunt_again(hunt, case, finding);
            }
            Status::Passed | Status::Failed(_) => None,
        };
        if let Some(reason) = untested {
            return Err(anyhow::anyhow!("nothing was tested: {reason}").into());
        }
        counts.add(outcome.failed());
        sample = sample.or(outcome.failure().cloned());
    }
    match &sample {
        Some(failure) => {
            say(&format!("failed again, in {counts} runs"));
            terminal::failure(failure);
        }
        None => say(&format!("passed, in all of {}", count(runs as usize, "run"))),
    }
    Ok(sample.is_some())
}

fn check_conditions(hunt: &Hunt, finding: &Finding) -> Result<()> {
    let uses = &hunt.report.conditions;
    for provocation in &finding.recipe.with {
        let Provocation::Condition(name) = provocation else { continue };
        match uses.iter().find(|known| known.name == *name).map(|known| &known.not_tried) {
            Some(None) => {}
            Some(Some(reason)) => bail!("this machine cannot provide `{name}`: {reason}"),
            None => bail!(
                "the condition `{}` is neither built in nor in .config/steadfast.toml; add it there",
                inert(name)
            ),
        }
    }
    Ok(())
}

/// The finding cannot be applied, so the stage that found it looks afresh.
fn hunt_again(hunt: &mut Hunt, case: CaseId, finding: &Finding) -> Result<bool, Stop> {
    let paused = finding.recipe.with.iter().any(|one| matches!(one, Provocation::Pause(_)));
    let stage = if paused { Stage::Timing } else { Stage::Company };
    hunt.report.plan = vec![Stage::Baseline, stage];
    let others = companions(finding).filter_map(|other| hunt.case_of(hunt.place(case).0, other));
    let mut cases: Vec<CaseId> = others.chain([case]).collect();
    cases.sort_unstable();
    cases.dedup();
    hunt.run(&[cases])?;
    let test = hunt.test(case);
    test.findings.iter().for_each(|found| terminal::finding(test, found));
    if !test.needs_fixing() && !test.tried.contains(&stage) {
        let reasons = test.not_tried.iter().chain(&hunt.report.not_tried);
        let reason = reasons.map(|entry| entry.reason.as_str()).next().unwrap_or("interrupted");
        return Err(anyhow::anyhow!("the new hunt did not finish: {reason}").into());
    }
    if !test.needs_fixing() {
        let runs = count(test.runs as usize, "run");
        terminal::print(&format!("  passed: the new hunt found no error, in {runs}\n"));
    }
    Ok(test.needs_fixing())
}
