//! `flake-hunt`: from the command line to the exit status.

use crate::conditions::{Choice, Effect};
use crate::config::{Settings, duration};
use crate::exec::{Pool, Scratch, catch_interrupts};
use crate::frameworks::log::CiLog;
use crate::frameworks::{CargoFlags, Filter, Project, Suite};
use crate::hunt::{self, Hunt, Knowledge, Options, Scope, from};
use crate::model::{Ending, Family, Report, Source};
use crate::output::{Outputs, Progress, ReportFile};
use crate::stages;
use crate::util::secrets;
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Find the cause of the failures in this log of `cargo test` or nextest, or in this JUnit file;
    /// `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["since", "shard", "command", "partial"])]
    from: Option<PathBuf>,
    /// Hunt for this long, the build aside, such as 30s or 10m [default: until each stage is done]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    budget: Option<Duration>,
    /// Runs at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// The same seed gives the same mixes and orders [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Only these families of provoking
    #[arg(long, value_name = "FAMILY", value_delimiter = ',')]
    only: Vec<Family>,
    /// Not these families or conditions
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    without: Vec<String>,
    /// A test that never passes within this time is broken [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// A time budget that only a longer pause uses up is a note [default: 250ms]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    tolerance: Option<Duration>,
    /// Where the JSON report goes [default: a new file, and a copy at target/steadfast/report.json]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Go on from the last hunt of the same tests, which was stopped or ran out of budget
    #[arg(long)]
    resume: bool,
    /// With nothing found, exit with 0 even if not every test went through the plan
    #[arg(long)]
    partial: bool,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    cargo: CargoFlags,
    /// Hunt this command, in place of a cargo project's tests
    #[arg(last = true, value_name = "COMMAND", help_heading = "Arguments")]
    command: Vec<String>,
}

impl Options {
    /// What the project's settings ask for, and the defaults for the rest.
    pub(crate) fn from_settings(settings: &Settings) -> Options {
        /// A stall that a loaded CI machine has every day.
        const TOLERANCE: Duration = Duration::from_millis(250);
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Options {
            jobs: settings.jobs.unwrap_or_else(cores),
            // Small enough to type, and for any JSON reader to keep whole.
            seed: settings.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)),
            budget: settings.budget,
            timeout: settings.timeout,
            tolerance: settings.tolerance.unwrap_or(TOLERANCE),
        }
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let log = args.from.as_deref().map(CiLog::load).transpose()?;
    let mut project = args.project()?;
    if let Some(log) = log.as_ref().filter(|log| !project.narrow_to(log)) {
        bail!(log.lacking(&args.filter));
    }
    let settings = project.settings()?;
    let mut chosen = args.chosen(&settings)?;
    if let Some(path) = &args.report {
        crate::util::atomic::check(path)?;
    }
    args.outputs.prepare()?;
    let scratch = Scratch::new()?;
    let mut suite = project.build(scratch.path())?;

    let start = Instant::now();
    secrets::learn(suite.targets.iter().flat_map(|target| target.env.clone()));
    secrets::learn(settings.conditions.iter().flat_map(|condition| &condition.env));
    let file = ReportFile::new(
        args.report.as_deref(),
        &suite.output_dir,
        &args.selection(&suite, log.as_ref()),
    )?;
    let earlier = if args.resume { file.earlier()? } else { None };
    suite.outputs = args.outputs.files().cloned().chain(file.places()).collect();
    let options = args.options(&settings, earlier.as_ref());
    if matches!(&suite.source, Source::Command { .. }) && suite.targets[0].name == "cargo" {
        let dies = |effect: &Effect| *effect == Effect::Ignore(steadfast_sys::signal::SIGCHLD);
        chosen.rule_out(|effect| dies(effect).then(|| "cargo itself cannot run so".to_owned()));
    }
    catch_interrupts()?;
    let mut pool = Pool::new(&suite, scratch, chosen, start, options.budget)?;
    let found = pool.asking(|ask| match &log {
        Some(log) => log.list(&mut suite, &args.filter, ask).map(Some),
        None => args.filter.list(&mut suite, ask).map(|()| None),
    })?;
    args.check_some_test(&suite)?;
    suite.whole &= args.scope.since.is_none();

    let mut stages = stages::all(pool.chosen());
    let hunted =
        found.as_ref().map_or_else(|| args.scope.tests(&suite), |it| Ok(from::tests(it)))?;
    let (plan, root) = (stages::plan(&stages), suite.root.clone());
    let outputs = std::mem::take(&mut suite.outputs);
    let mut known =
        Knowledge::new(suite, &hunted, plan, pool.chosen().clone(), pool.protections(), options);
    known.head.shard = args.scope.shard;
    if let Some((log, found)) = log.as_ref().zip(found) {
        known.follow_log(log, &found, &root);
    }
    known.digest_builds(&outputs);
    if let Some(earlier) = earlier {
        known.resume(earlier)?;
    }
    let mut progress = Progress::new(&settings, Some(&file));
    let report = hunt::run(&mut Hunt::new(known, &mut pool, &mut progress), &mut stages)?;
    drop((progress, pool));
    // Whoever interrupts a hunt does not want the script around it to go on.
    let partial = args.partial && report.ending != Ending::Interrupted;
    args.outputs.conclude(&report, &settings, file.path(), partial)
}

impl Args {
    fn project(&self) -> Result<Project> {
        let Some(first) = self.command.first() else {
            let mut flags = self.cargo.clone();
            flags.skips_doctests = self.filter.passes_over_doctests();
            return Project::cargo(&flags);
        };
        if first.starts_with('-') {
            bail!("after `--` comes a command to hunt, not `{first}`; put flags before the `--`");
        }
        if self.cargo.are_given() || self.filter != Filter::default() {
            bail!(
                "a command is hunted as it is; drop the filters and cargo's flags, or the command"
            );
        }
        let directory = std::env::current_dir().context("the current directory is gone")?;
        Ok(Project::Command { directory, words: self.command.clone() })
    }

    /// What tells this hunt from the others in the project, whatever their budgets.
    fn selection(&self, suite: &Suite, log: Option<&CiLog>) -> String {
        let targets = suite.targets.iter().map(|it| (&it.package, it.kind, &it.name));
        let tests = (&suite.source, targets.collect::<BTreeSet<_>>(), &self.filter, &self.scope);
        let logged: String =
            log.iter().flat_map(|log| &log.entries).map(|it| it.to_string()).collect();
        format!("{tests:?} {:?} {:?}{logged}", self.only, self.without)
    }

    fn chosen(&self, settings: &Settings) -> Result<Choice> {
        let only = if self.only.is_empty() { &settings.only } else { &self.only };
        // Asking for a family on the command line beats leaving it out in the file.
        let asked = |name: &&String| self.only.iter().any(|family| family.to_string() == **name);
        let without = settings.without.iter().filter(|name| !asked(name)).chain(&self.without);
        Choice::new(&settings.conditions, only, &without.cloned().collect::<Vec<_>>())
    }

    fn options(&self, settings: &Settings, earlier: Option<&Report>) -> Options {
        let defaults = Options::from_settings(settings);
        Options {
            jobs: self.jobs.map_or(defaults.jobs, usize::from),
            seed: self.seed.or(earlier.map(|report| report.seed)).unwrap_or(defaults.seed),
            budget: self.budget.or(defaults.budget),
            timeout: self.timeout.or(defaults.timeout),
            tolerance: self.tolerance.unwrap_or(defaults.tolerance),
        }
    }

    fn check_some_test(&self, suite: &Suite) -> Result<()> {
        if suite.places().next().is_some() {
            return Ok(());
        }
        let hint =
            suite.not_tried.iter().map(|entry| format!(" ({}: {})", entry.what, entry.reason));
        let hint: String = hint.collect();
        match self.filter.names.as_slice() {
            [] => bail!("the chosen targets have no test to hunt{hint}"),
            names => bail!(
                "no test matches `{}`; `cargo test -- --list` shows the names, and a doctest needs `--doc`{hint}",
                names.join("` or `")
            ),
        }
    }
}
