//! One place in which trials run, one after another.

use super::protection::looks_refused;
use super::setup::Setup;
use super::shared::lock;
use super::{Shared, Stop};
use crate::conditions::{Effect, Tmpdir};
use crate::exec::keeper::{Job, Keeper, Launch, Lost, Ran, Tracing};
use crate::frameworks::{CommandLine, End, Selection, Target, plain_failure};
use crate::model::{Outcome, Protection, Provocation, Status, TargetKind, Trace, Trial};
use crate::tracer::Plan;
use anyhow::{Context, anyhow};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Once;
use std::time::Duration;

/// How much of each end of the output is read: room for a backtrace, and for each test's line.
const KEEP: usize = 256 * 1024;
const KEEP_PER_TEST: usize = 1024;

/// Listing runs no test, so only a binary that ignores the flag takes this long.
const LISTING_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Slot<'a> {
    shared: &'a Shared,
    index: usize,
    /// By their protection, and whether they are subreapers.
    keepers: HashMap<(Protection, bool), Keeper>,
}

impl<'a> Slot<'a> {
    pub(super) fn new(shared: &'a Shared, index: usize) -> Slot<'a> {
        Slot { shared, index, keepers: HashMap::new() }
    }

    pub(super) fn run(&mut self, target: &Target, trial: &Trial) -> Result<Outcome, Stop> {
        let protection = trial.protection.unwrap_or(self.strongest());
        let pins = &self.shared.pins;
        let was_rebuilt = !pins.replaced(target).is_empty();
        let mut outcome = self.attempt(target, trial, protection, was_rebuilt);
        let replaced = pins.replaced(target);
        if replaced.is_empty() || matches!(outcome, Err(Stop::Interrupted)) {
            return outcome;
        }
        // A build replaced a program in mid-run, so the run may have used either.
        if !was_rebuilt {
            outcome = self.attempt(target, trial, protection, true);
        }
        let outcome = outcome?;
        let in_doubt = protection != Protection::Overlay && has_failure(&outcome);
        match replaced.iter().find(|program| in_doubt && pins.is_named_in(target, program)) {
            Some(program) => {
                static SAID: Once = Once::new();
                SAID.call_once(|| {
                    let program = program.display();
                    eprintln!(
                        "{program} was rebuilt in mid-hunt: failures that use it do not count"
                    );
                });
                Ok(Outcome { took: outcome.took, cpu: outcome.cpu, ..Outcome::default() })
            }
            None => Ok(outcome),
        }
    }

    fn attempt(
        &mut self,
        target: &Target,
        trial: &Trial,
        protection: Protection,
        was_rebuilt: bool,
    ) -> Result<Outcome, Stop> {
        let conditions = self.shared.menu.among(&trial.provocations);
        let effects: Vec<Effect> = conditions.flat_map(|one| one.effects).copied().collect();
        let stack = effects.iter().find_map(|effect| match effect {
            Effect::StackKib(most) => Some(most * 1024),
            _ => None,
        });
        target.run_in_parts(Selection::of(trial, target), stack, |part| {
            self.run_part(target, trial, part, &effects, protection, was_rebuilt)
        })
    }

    fn run_part(
        &mut self,
        target: &Target,
        trial: &Trial,
        mut selection: Selection,
        effects: &[Effect],
        protection: Protection,
        was_rebuilt: bool,
    ) -> Result<Outcome, Stop> {
        if selection.needs_seed {
            let Some(seed) = self.seed_for(target, &selection)? else {
                return Ok(Outcome::default());
            };
            selection.shuffle = Some(seed);
        }
        let private_tmpdir = !trial.has(&Provocation::SharedTmpdir);
        let (mut setup, mut job) = self.prepare(target, effects, private_tmpdir, protection)?;
        job.view.keeps_builds = trial.keeps_builds;
        let program = self.add_program(&mut job, target, protection, was_rebuilt)?;
        let line = target.command_line(&selection);
        select(&mut job, &selection, &line);
        let arguments = line.arguments;
        (job.limit, job.overtime) = (trial.limit, trial.overtime);
        job.twin = trial.has(&Provocation::Twin);
        job.linger = trial.has(&Provocation::Leftovers).then_some(trial.linger);
        job.interrupt = trial.find(|provocation| match provocation {
            Provocation::Interrupt(interrupt) => Some(*interrupt),
            _ => None,
        });
        // A runner or a wrapper may start the test where the tracer cannot follow.
        let is_indirect = target.kind != TargetKind::Command && job.launch.words[0] != program;
        let plan = plan(trial, is_indirect.then_some(&program));
        if let Some(plan) = &plan {
            job.tracing = Some(Tracing::new(setup.folder(), plan).context(SCRATCH)?);
        }

        let ran = self.execute(&job, protection, !trial.has(&Provocation::NoSubreaper))?;
        let Some(ran) = ran else {
            let lost = End::KilledKeeper.outcome("");
            return Ok(Outcome { arguments, cut_short: true, ..lost });
        };
        let (traced_status, mut trace) = job.tracing.as_ref().and_then(Tracing::result).unzip();
        if trace.is_none() && ran.hang.is_none() {
            trace = plan.map(|plan| plan.failed(tracer_lost(&ran)));
        }
        if trace.as_ref().is_some_and(|trace: &Trace| trace.error.is_some()) {
            return Ok(Outcome { trace, ..Outcome::default() });
        }

        let hang = if ran.deadlocked {
            "it hung: every thread is blocked, and none has a timer".to_owned()
        } else {
            format!("it hung: no end after {:.1} s", trial.limit.as_secs_f64())
        };
        let copies = ran.copies.iter().map(|(status, output)| {
            let status = status.map(ExitStatus::from_raw);
            let status = if job.tracing.is_some() { traced_status.flatten() } else { status };
            let end = match (&ran.hang, status) {
                (Some(picture), _) => End::Hung(&hang, picture),
                (None, Some(status)) => End::Exited(status),
                (None, None) => End::KilledKeeper,
            };
            target.read(&selection, &end, output)
        });
        let mut outcome = copies.max_by_key(Outcome::failed).unwrap_or_default();
        let output = ran.copies.first().map_or("", |(_, output)| output);
        setup.ended_well = !has_failure(&outcome) && !outcome.cut_short && job.interrupt.is_none();
        let crosses_anyway = effects.contains(&Effect::Tmpdir(Tmpdir::OtherFileSystem));
        let refused = has_failure(&outcome)
            && ran
                .copies
                .iter()
                .any(|(_, output)| looks_refused(protection, output, crosses_anyway));
        if job.linger.is_some() {
            outcome.status = leak_status(&ran, outcome.passed() || job.interrupt.is_some());
        } else if outcome.passed()
            && let Some(damage) = setup.decoy.as_ref().and_then(|decoy| decoy.damage())
        {
            let message = format!("it passed, but wrote into the other repository: {damage}");
            outcome.status = Status::Failed(plain_failure(&message, output));
        }
        let Ran { took, cpu, leftovers, census, hang, deadlocked, destroyed, .. } = ran;
        Ok(Outcome {
            arguments,
            took,
            cpu,
            hung: hang.is_some(),
            deadlocked,
            destroyed,
            refused,
            leftovers,
            census,
            trace,
            ..outcome
        })
    }

    /// What `target` prints for `arguments`, if it succeeds.
    pub(super) fn ask(
        &mut self,
        target: &Target,
        arguments: &[String],
    ) -> Result<Option<String>, Stop> {
        self.output_of(target, |job| {
            job.launch.words.extend(arguments.iter().map(Into::into));
            job.keep = usize::MAX / 4;
        })
    }

    /// Runs a command in the project's root, and gives its wait status, unless it had to be ended,
    /// and its output.
    pub(super) fn run_words(
        &mut self,
        words: Vec<OsString>,
        limit: Duration,
    ) -> Result<(Option<i32>, String), Stop> {
        let launch =
            Launch { words, directory: self.shared.root.clone().into(), ..Launch::default() };
        let job = Job { launch, limit, keep: KEEP, ..Job::default() };
        let ran = self.execute(&job, self.strongest(), true)?;
        Ok(ran.and_then(|mut ran| ran.copies.pop()).unwrap_or_default())
    }

    fn strongest(&self) -> Protection {
        self.shared.protections()[0]
    }

    /// What `target` prints for a command line that runs no test, if it succeeds. A binary that
    /// writes files even then gets as little protection as it needs.
    fn output_of(
        &mut self,
        target: &Target,
        add_arguments: impl Fn(&mut Job),
    ) -> Result<Option<String>, Stop> {
        for &protection in self.shared.protections() {
            let (mut setup, mut job) = self.prepare(target, &[], true, protection)?;
            job.view.keeps_builds = true;
            let was_rebuilt = !self.shared.pins.replaced(target).is_empty();
            self.add_program(&mut job, target, protection, was_rebuilt)?;
            add_arguments(&mut job);
            let ran = self.execute(&Job { limit: LISTING_LIMIT, ..job }, protection, true)?;
            let (status, output) = ran.and_then(|mut ran| ran.copies.pop()).unwrap_or_default();
            setup.ended_well = status == Some(0);
            if setup.ended_well || !looks_refused(protection, &output, false) {
                return Ok(setup.ended_well.then_some(output));
            }
        }
        Ok(None)
    }

    /// A seed with which the subject runs last.
    fn seed_for(&mut self, target: &Target, selection: &Selection) -> Result<Option<u64>, Stop> {
        let key = format!("{:?} {} {:?}", target.program, selection.subject, selection.tests);
        if let Some(&seed) = lock(&self.shared.seeds).get(&key) {
            return Ok(seed);
        }
        let mut stop = None;
        let found = target.seed_for_last(selection, &mut |line| {
            let output = self.output_of(target, |job| select(job, selection, line));
            output.map_err(|reason| stop = Some(reason)).ok().flatten()
        });
        stop.map_or(Ok(()), Err)?;
        lock(&self.shared.seeds).insert(key, found);
        Ok(found)
    }

    fn prepare(
        &self,
        target: &Target,
        effects: &[Effect],
        private_tmpdir: bool,
        protection: Protection,
    ) -> anyhow::Result<(Setup, Job)> {
        let mut setup = Setup::new(self.shared, protection).context(SCRATCH)?;
        let job = setup.job(self.shared, self.index, target, effects, private_tmpdir);
        Ok((setup, Job { keep: KEEP, ..job.context(SCRATCH)? }))
    }

    /// Makes `job` run `target` as it was when the hunt began, and gives the program's path.
    fn add_program(
        &self,
        job: &mut Job,
        target: &Target,
        protection: Protection,
        was_rebuilt: bool,
    ) -> anyhow::Result<PathBuf> {
        let Job { launch, view, .. } = job;
        let at = launch.words.len() + target.runner.len();
        launch.words.extend(target.words());
        if !was_rebuilt {
            return Ok(target.program.clone());
        }
        (view.pinned, view.keeps_builds) = (self.shared.pins.copy(target)?, false);
        if protection != Protection::Overlay {
            let values = launch.env.iter_mut().filter_map(|(_, value)| value.as_mut());
            for word in launch.words.iter_mut().chain(values) {
                let is_own = target.programs().any(|program| program == *word);
                if is_own && let Some(copy) = self.shared.pins.stand_in(word.as_ref()) {
                    *word = copy.into();
                }
            }
        }
        Ok(launch.words[at].clone().into())
    }

    /// `None` if the test killed its keeper.
    fn execute(
        &mut self,
        job: &Job,
        protection: Protection,
        subreaper: bool,
    ) -> Result<Option<Ran>, Stop> {
        let keeper = match self.keepers.remove(&(protection, subreaper)) {
            Some(keeper) => keeper,
            None => (self.shared.start_keeper(protection, subreaper))
                .context("cannot start a process to run tests in")?,
        };
        lock(&self.shared.running).insert(self.index, keeper.pid());
        let ran = keeper.run(job, self.shared.cancel.as_fd());
        lock(&self.shared.running).remove(&self.index);
        match ran {
            Ok(ran) => {
                self.keepers.insert((protection, subreaper), keeper);
                Ok(Some(ran))
            }
            Err(Lost::Killed) => Ok(None),
            Err(Lost::Cancelled) => Err(Stop::Interrupted),
            Err(Lost::CannotStart(error)) => {
                Err(anyhow!("cannot start {}: {error}", job.launch.words[0].display()).into())
            }
        }
    }
}

const SCRATCH: &str = "cannot write in the scratch folder; make room there, or set TMPDIR";

/// Adds the command line of `selection` to the job.
fn select(job: &mut Job, selection: &Selection, line: &CommandLine) {
    job.launch.words.extend(line.arguments.iter().map(Into::into));
    line.env.iter().for_each(|(name, value)| job.launch.set(name, value));
    job.keep += selection.tests.iter().map(|test| KEEP_PER_TEST + test.len()).sum::<usize>();
}

fn has_failure(outcome: &Outcome) -> bool {
    outcome.failed() || outcome.others.iter().any(|(_, status)| status.failure().is_some())
}

fn tracer_lost(ran: &Ran) -> String {
    let status = ran.copies.first().and_then(|(status, _)| *status);
    let status = ExitStatus::from_raw(status.unwrap_or_default());
    format!("the tracer ended before the test did ({status}); a test must not signal its parent")
}

fn plan(trial: &Trial, program: Option<&PathBuf>) -> Option<Plan> {
    let program = program.map(|path| path.to_string_lossy().into_owned());
    let mut plan = Plan { record: trial.record, clocks: trial.clocks, program, ..Plan::default() };
    let mut traced = false;
    for provocation in &trial.provocations {
        match provocation {
            Provocation::Pause(pause) => plan.pauses.push((**pause).clone()),
            Provocation::Traced | Provocation::NoSubreaper => {}
            _ => continue,
        }
        traced = true;
    }
    traced.then_some(plan)
}

/// What a failed test leaves behind is the failure's doing, and says nothing.
fn leak_status(ran: &Ran, counts: bool) -> Status {
    let lines: Vec<&str> = ran.leftovers.iter().map(|left| left.description.as_str()).collect();
    match lines.first() {
        _ if !counts || ran.hang.is_some() => Status::Unknown,
        None => Status::Passed,
        Some(first) => {
            Status::Failed(plain_failure(&format!("left running: {first}"), &lines.join("\n")))
        }
    }
}
