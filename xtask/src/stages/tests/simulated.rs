//! A suite that exists only as a function from runs to results, with a clock of its own.

use crate::conditions::Choice;
use crate::exec::{Executor, Stop, Ticket};
use crate::frameworks::{Selection, Suite, Target};
use crate::hunt::{self, Event, Hunt, Knowledge, Options, Reporter, Tier};
use crate::model::{Failure, Outcome, Protection, Provocation, Report, Status, Trace, Trial, Uses};
use std::sync::Arc;
use std::time::Duration;

const CORES: usize = 2;

/// One test's part in a run.
pub(super) struct Call<'a> {
    pub test: &'a str,
    pub trial: &'a Trial,
    /// The tests that ran before it in its process.
    pub after: &'a [&'a str],
    /// Whether another run was in progress when this one began.
    pub overlaps: bool,
    pub rng: &'a mut fastrand::Rng,
}

impl Call<'_> {
    pub(super) fn under(&self, condition: &str) -> bool {
        self.trial.has(&Provocation::Condition(condition.to_owned()))
    }
}

/// What the test does.
#[derive(Clone)]
pub(super) struct Act {
    pub cpu: Duration,
    pub sleep: Duration,
    pub failure: Option<&'static str>,
    pub destroys: Option<&'static str>,
    pub uses: Uses,
}

pub(super) const PASS: Act = Act {
    cpu: Duration::from_millis(10),
    sleep: Duration::ZERO,
    failure: None,
    destroys: None,
    uses: Uses::ANYTHING,
};

pub(super) fn fail_if(fails: bool, message: &'static str) -> Act {
    Act { failure: fails.then_some(message), ..PASS }
}

pub(super) struct Simulation {
    pub tests: Vec<String>,
    pub options: Options,
    pub protections: Vec<Protection>,
    pub tier: fn(&str) -> Tier,
    pub build: &'static str,
    pub earlier: Option<Report>,
}

/// What came of it.
pub(super) struct Hunted {
    pub report: Report,
    /// Each run with the time at which it began, and the name of its subject.
    pub runs: Vec<(Duration, String, Trial)>,
    pub took: Duration,
    pub most_at_once: usize,
    /// When the plan was done, and each earlier guess at that with the time when it was made.
    pub plan_done: Option<Duration>,
    pub estimates: Vec<(Duration, Duration)>,
}

impl Simulation {
    /// Of tests named `t000` and so on.
    pub(super) fn of(tests: usize) -> Simulation {
        let tolerance = Duration::from_millis(250);
        Simulation {
            tests: (0..tests).map(|number| format!("t{number:03}")).collect(),
            options: Options { jobs: CORES, seed: 1, budget: None, timeout: None, tolerance },
            protections: vec![Protection::Overlay, Protection::None],
            tier: |_| Tier::Required,
            build: "first",
            earlier: None,
        }
    }

    pub(super) fn budget(mut self, seconds: f64) -> Simulation {
        self.options.budget = Some(Duration::from_secs_f64(seconds));
        self
    }

    pub(super) fn hunt(self, behave: impl FnMut(Call) -> Act) -> Hunted {
        let suite = Suite::simulated(vec![Target::simulated("it", &self.tests)]);
        let tiers = suite.places().map(|at| (at, (self.tier)(&self.tests[at.1])));
        let (tiers, chosen) = (tiers.collect::<Vec<_>>(), Choice::new(&[], &[], &[]).unwrap());
        let mut stages = crate::stages::all(&chosen);
        let (plan, rng) =
            (crate::stages::plan(&stages), fastrand::Rng::with_seed(self.options.seed));
        let mut known =
            Knowledge::new(suite, &tiers, plan, chosen, &self.protections, self.options);
        known.binaries[0].build = Some(self.build.to_owned());
        self.earlier.into_iter().for_each(|earlier| known.resume(earlier).unwrap());

        let clock = std::cell::Cell::default();
        let mut machine =
            Machine { behave, rng, clock: &clock, active: vec![], runs: vec![], most_at_once: 0 };
        let mut watcher = Watcher { clock: &clock, plan_done: None, estimates: Vec::new() };
        let report =
            hunt::run(&mut Hunt::new(known, &mut machine, &mut watcher), &mut stages).unwrap();
        let (Machine { runs, most_at_once, .. }, Watcher { plan_done, estimates, .. }) =
            (machine, watcher);
        Hunted { report, runs, took: clock.get(), most_at_once, plan_done, estimates }
    }
}

struct Machine<'a, F> {
    behave: F,
    rng: fastrand::Rng,
    clock: &'a std::cell::Cell<Duration>,
    active: Vec<Active>,
    runs: Vec<(Duration, String, Trial)>,
    most_at_once: usize,
}

/// A run computes first, and then sleeps.
struct Active {
    ticket: Ticket,
    asleep_from: Duration,
    ends: Duration,
    outcome: Outcome,
}

impl<F: FnMut(Call) -> Act> Machine<'_, F> {
    fn outcome(&mut self, target: &Target, trial: &Trial) -> Outcome {
        let selection = Selection::of(trial, target);
        let mut order = selection.tests.clone();
        if selection.needs_seed {
            order.sort_by_key(|&test| test == selection.subject);
        } else if let Some(seed) = selection.shuffle {
            fastrand::Rng::with_seed(seed).shuffle(&mut order);
        }
        let (mut ran, mut sleep) = (Outcome::default(), Duration::ZERO);
        let threads = selection.threads.unwrap_or(CORES as u32).min(order.len() as u32);
        for (at, &test) in order.iter().enumerate() {
            let (after, overlaps) = (&order[..at], !self.active.is_empty());
            let act = (self.behave)(Call { test, trial, after, overlaps, rng: &mut self.rng });
            (ran.cpu, sleep) = (ran.cpu + act.cpu, sleep + act.sleep / threads);
            ran.hung |= ran.cpu + sleep > trial.limit
                && (!act.sleep.is_zero() || ran.cpu > trial.limit + trial.overtime);
            let message = if ran.hung { Some("it hung") } else { act.failure };
            let failure = message.map(|it| Failure { message: it.into(), ..Failure::default() });
            let status = failure.map_or(Status::Passed, Status::Failed);
            ran.destroyed.extend(act.destroys.map(String::from));
            ran.order.push(test.to_owned());
            if test != selection.subject {
                ran.others.push((test.to_owned(), status));
            } else if !trial.has(&Provocation::Leftovers) || status == Status::Passed {
                ran.status = status;
                ran.trace = trial.record.then(|| Trace {
                    survey: trial.accesses.then(Default::default),
                    ..Trace::default()
                });
                ran.trace.iter_mut().for_each(|trace| trace.recording.uses = act.uses.clone());
            }
            if ran.hung {
                break;
            }
        }
        let took = if ran.hung { trial.limit.max(ran.cpu) } else { ran.cpu + sleep };
        Outcome { took, cut_short: ran.hung, ..ran }
    }
}

impl<F: FnMut(Call) -> Act> Executor for Machine<'_, F> {
    fn start(&mut self, target: &Arc<Target>, trial: Trial) -> Result<Ticket, Stop> {
        let (outcome, now, ticket) =
            (self.outcome(target, &trial), self.now(), self.runs.len() as u64);
        self.active.push(Active {
            ticket,
            asleep_from: now + outcome.cpu,
            ends: now + outcome.took,
            outcome,
        });
        self.most_at_once = self.most_at_once.max(self.active.len());
        self.runs.push((now, target.tests[trial.subject.1].clone(), trial));
        Ok(ticket)
    }

    fn wait(&mut self, at_most: Duration) -> Result<Option<(Ticket, Outcome)>, Stop> {
        let first = (0..self.active.len()).min_by_key(|&at| self.active[at].ends);
        let first = first.filter(|&at| self.active[at].ends <= self.now() + at_most);
        let ended = first.map(|at| self.active.remove(at));
        self.clock.set(ended.as_ref().map_or(self.now() + at_most, |run| run.ends));
        Ok(ended.map(|run| (run.ticket, run.outcome)))
    }

    fn is_asleep(&self, ticket: Ticket) -> bool {
        self.active.iter().any(|run| run.ticket == ticket && run.asleep_from <= self.now())
    }

    fn now(&self) -> Duration {
        self.clock.get()
    }

    fn set_clock_back(&mut self, by: Duration) {
        self.clock.set(self.clock.get() - by);
    }
}

struct Watcher<'a> {
    clock: &'a std::cell::Cell<Duration>,
    plan_done: Option<Duration>,
    estimates: Vec<(Duration, Duration)>,
}

impl Reporter for Watcher<'_> {
    fn event(&mut self, event: Event) {
        let now = self.clock.get();
        match event {
            Event::PlanDone => self.plan_done = Some(now),
            Event::Tick(standing) => {
                self.estimates.extend(standing.plan_left.map(|left| (now, now + left)))
            }
            _ => {}
        }
    }

    fn save(&mut self, _: &mut Report) -> anyhow::Result<()> {
        Ok(())
    }
}
