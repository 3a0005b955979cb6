//! Races between tests that run in one process, planned from each test's recording alone.
//!
//! Two tests seldom meet by chance, so a scene brings them together: the guests wait at their
//! start until the host is inside its window, and the host stays there while they run.

use super::rank::{self, Experiment, LONGEST_MILLIS, SHORTEST_MILLIS};
use super::run::{Run, is_channel};
use super::words;
use crate::trace::{Act, Kind, Pause, Place, Side, Site, Step, Until, target};
use std::collections::{BTreeSet, HashMap};

/// A machine with 16 cores runs this many tests beside each one.
const MOST_GUESTS: usize = 15;
/// How many windows, forks or partners of one kind are tried for a test.
const FEW: usize = 3;

/// A pause in one test, named as it is when that test runs alone.
#[derive(Clone, Debug)]
struct Cue {
    test: usize,
    pause: Pause,
    /// The test whose site the pause waits for.
    awaits: usize,
}

/// Some tests in one process. They are numbered in the order in which libtest starts them.
#[derive(Clone, Debug)]
pub(super) struct Scene {
    pub promise: u32,
    pub host: usize,
    pub guests: Vec<usize>,
    /// The first is the one that matters.
    cues: Vec<Cue>,
}

impl Scene {
    pub(super) fn tests(&self) -> Vec<usize> {
        self.guests
            .iter()
            .copied()
            .chain([self.host])
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    pub(super) fn with_only(&self, guest: usize) -> Scene {
        let cues = self.cues.iter().filter(|cue| [self.host, guest].contains(&cue.test));
        Scene { guests: vec![guest], cues: cues.cloned().collect(), ..*self }
    }

    pub(super) fn pauses(&self) -> Vec<Pause> {
        let tests = self.tests();
        let renumber = |site: &mut Site, test| {
            site.call.actor.origin = tests.partition_point(|&other| other <= test) as u32;
        };
        let pause = |cue: &Cue| {
            let mut pause = cue.pause.clone();
            if let Place::Site(site) = &mut pause.place {
                renumber(site, cue.test);
            }
            if let Until::Reached(site) = &mut pause.until {
                renumber(site, cue.awaits);
            }
            pause
        };
        self.cues.iter().map(pause).collect()
    }
}

/// A stretch of a test in which it matters what others do.
#[derive(Clone, Copy)]
struct Window<'a> {
    promise: u32,
    step: &'a Step,
    side: Side,
}

impl Window<'_> {
    fn site(&self) -> Site {
        self.step.site(self.side)
    }
}

/// Holds a task until another has come to `window`, however long that took it alone.
fn wait_for(run: &Run, (step, side): (&Step, Side), other: &Run, window: Window) -> Pause {
    run.pause(step, side, LONGEST_MILLIS + other.millis(), Until::Reached(window.site()))
}

fn time_for(run: &Run) -> u64 {
    (SHORTEST_MILLIS + run.millis().next_multiple_of(100)).min(LONGEST_MILLIS)
}

/// Moments at which the test has a descriptor open that it later needs to be closed everywhere.
fn exposed_descriptors<'a>(run: &Run<'a>) -> Vec<(Window<'a>, String)> {
    let exposure = |step: &'a Step| {
        let later = |wanted: &dyn Fn(&Step) -> bool| {
            run.on_same_object(step).any(|other| other.began > step.began && wanted(other))
        };
        let name = &step.call.target;
        let (side, words) = match step.act() {
            Act::Create => {
                let rename = run.after(step).take(FEW * 2).find(|next| next.act() == Act::Rename);
                let runs =
                    |file: &Step| run.on_same_object(file).any(|other| other.act() == Act::Exec);
                (runs(step) || rename.is_some_and(runs)).then_some(())?;
                (Side::After, format!("has {name} open for writing"))
            }
            // Whoever asks next may be a program that the test runs, or a look into /proc.
            Act::Lock if later(&|other| other.act() == Act::Close) => {
                (Side::After, format!("holds the lock on {name} ({})", step.syscall))
            }
            Act::Bind
                if later(&|other| {
                    other.act() == Act::Bind || (other.act() == Act::Connect && other.failed())
                }) =>
            {
                (
                    Side::After,
                    "has a socket bound to the port or path that it will release (bind)".into(),
                )
            }
            Act::Close
                if is_channel(step)
                    && later(&|other| other.act() == Act::Write && other.failed()) =>
            {
                (Side::Before, "has a pipe or socket open that it will close".into())
            }
            _ => return None,
        };
        Some((Window { promise: 90, step, side }, words))
    };
    let own =
        run.steps.iter().copied().filter(|step| run.is_in_first_process(step) && !step.failed());
    own.filter_map(exposure).take(FEW).collect()
}

/// For each of the test's forks: the last step before it, and the child's start.
fn forks<'a>(run: &Run<'a>) -> impl Iterator<Item = (&'a Step, &'a Step)> {
    let is_fork = |step: &&Step| {
        step.act() == Act::Spawn
            && step.call.target == target::PROCESS
            && run.is_in_first_process(step)
    };
    run.steps.iter().copied().filter(is_fork).filter_map(|fork| {
        // At the call itself, the C library holds the allocator's locks.
        let steady = |step: &&Step| {
            rank::can_pause_at(step) && !matches!(step.act(), Act::Clock | Act::Wait | Act::Wake)
        };
        Some((run.before(fork).find(steady)?, run.child_start(fork)?))
    })
}

/// The child's pause, the forker's and the holder's: a fork lands in the window and lingers.
fn caught(
    holder: &Run,
    (window, words): &(Window, String),
    forker: &Run,
    (last, start): (&Step, &Step),
) -> [Pause; 3] {
    let child = Window { promise: 0, step: start, side: Side::After };
    let moment = format!(
        "between its fork and its exec, forked while {} {words}",
        holder.who(window.step.task)
    );
    [
        Pause { moment, ..forker.pause(start, Side::After, time_for(holder), Until::Idle) },
        wait_for(forker, (last, Side::After), holder, *window),
        wait_for(holder, (window.step, window.side), forker, child),
    ]
}

/// A descriptor caught in a fork by another thread of the same test.
pub(super) fn own_forks(run: &Run) -> Vec<Experiment> {
    let mut experiments = Vec::new();
    for exposed in exposed_descriptors(run) {
        for fork in forks(run).filter(|(last, _)| last.task != exposed.0.step.task).take(FEW) {
            experiments
                .push(Experiment { promise: 90, pauses: caught(run, &exposed, run, fork).into() });
        }
    }
    experiments
}

/// Windows in which the test has changed its process, or may have changed a static.
fn altered_process<'a>(run: &Run<'a>) -> Vec<Window<'a>> {
    let mut windows: Vec<Window> = Vec::new();
    let steps = run.steps.iter().copied().filter(|step| run.is_in_first_process(step));
    for step in steps.filter(|step| rank::can_pause_at(step) && step.act() != Act::Start) {
        let follows_set_env = run.before(step).next().is_some_and(|last| last.act() == Act::SetEnv);
        let (promise, side) = match step.act() {
            _ if follows_set_env => (92, Side::Before),
            Act::Chdir => (92, Side::After),
            Act::Configure => (85, Side::After),
            Act::Trap | Act::Dup => (60, Side::After),
            Act::Sleep | Act::Spawn => (44, Side::Before),
            Act::Clock | Act::Wait | Act::Wake | Act::Close => (12, Side::Before),
            _ => (30, Side::Before),
        };
        let is_alike = |other: &&Window| other.promise == promise && other.step.act() == step.act();
        // The C library holds locks during a fork, and guests would only wait for them.
        let window = match run.before(step).find(|last| rank::can_pause_at(last)) {
            Some(last)
                if step.act() == Act::Spawn && !follows_set_env && last.act() != Act::Start =>
            {
                Window { promise, step: last, side: Side::After }
            }
            _ => Window { promise, step, side },
        };
        if windows.iter().filter(is_alike).count() < FEW {
            windows.push(window);
        }
    }
    windows.sort_by_key(|window| std::cmp::Reverse(window.promise));
    for (place, window) in windows.iter_mut().enumerate() {
        window.promise = window.promise * 8 / (8 + place as u32);
    }
    windows
}

/// The files and ports that the test names, as another test in its process would name them.
fn shared_names<'a>(run: &Run<'a>) -> HashMap<String, Vec<&'a Step>> {
    let (pid, mut names) = (run.recording.pid.to_string(), HashMap::<_, Vec<_>>::new());
    for &step in &run.steps {
        let Some(object) =
            step.object.as_ref().filter(|o| matches!(o.kind, Kind::File | Kind::Port))
        else {
            continue;
        };
        if !object.id.starts_with("/proc/") && !object.id.starts_with("/dev/") {
            let name = object.id.strip_prefix(&run.recording.temp_dir).unwrap_or(&object.id);
            names.entry(name.replace(&pid, "<pid>")).or_default().push(step);
        }
    }
    names
}

fn changes_for_all(step: &Step) -> bool {
    use Act::*;
    matches!(step.act(), Create | Write | Rename | Remove | Alter | Lock | Bind) && !step.failed()
}

struct Part<'a> {
    run: &'a Run<'a>,
    altered: Vec<Window<'a>>,
    names: HashMap<String, Vec<&'a Step>>,
}

/// `runs` are the tests of one binary in libtest's order; `None` for one that cannot take part.
pub(super) fn scenes(runs: &[Option<Run>]) -> Vec<Scene> {
    // Under a runner that gives each test a process, no two meet.
    let shares =
        |run: &&Run| run.thread.is_some_and(|thread| run.recording.tasks[thread].parent == Some(0));
    let parts: Vec<(usize, Part)> = (runs.iter().enumerate())
        .filter_map(|(test, run)| Some((test, run.as_ref().filter(shares)?)))
        .map(|(test, run)| {
            (test, Part { run, altered: altered_process(run), names: shared_names(run) })
        })
        .collect();
    let mut scenes = Vec::new();
    for (host, part) in &parts {
        // Neighbours are the likeliest to overlap, and to share things.
        let mut others: Vec<_> = parts.iter().filter(|(other, _)| other != host).collect();
        others.sort_by_key(|(other, _)| other.abs_diff(*host));
        let host = (*host, part);
        scenes.extend(fork_scenes(host, &others));
        scenes.extend(process_scenes(host, &others));
        scenes.extend(name_scenes(host, &others));
    }
    scenes.sort_by_key(|scene| std::cmp::Reverse(scene.promise));
    scenes
}

type Others<'a, 'b> = [&'b (usize, Part<'a>)];

fn fork_scenes((host, part): (usize, &Part), others: &Others) -> Vec<Scene> {
    let exposed = exposed_descriptors(part.run);
    if exposed.is_empty() {
        return Vec::new();
    }
    // Any fork will do, so take the test that is easiest to read.
    let forkers = others
        .iter()
        .filter_map(|(test, other)| Some((*test, other.run, forks(other.run).next()?)));
    let forker =
        forkers.min_by_key(|(_, run, _)| (exposed_descriptors(run).len(), run.steps.len()));
    let Some((guest, run, fork)) = forker else { return Vec::new() };
    let scene = |exposed: &(Window, String)| {
        let [child, forker, holder] = caught(part.run, exposed, run, fork);
        let cues = [(guest, child, guest), (guest, forker, host), (host, holder, guest)];
        let cues = cues.map(|(test, pause, awaits)| Cue { test, pause, awaits }).into();
        Scene { promise: exposed.0.promise, host, guests: vec![guest], cues }
    };
    exposed.iter().map(scene).collect()
}

/// The guests run from start to end inside the host's window.
fn nested((host, part): (usize, &Part), window: Window, guests: &Others) -> Scene {
    let millis = guests.iter().map(|(_, guest)| time_for(guest.run)).max().unwrap_or(0);
    let pause = part.run.pause(window.step, window.side, millis, Until::Idle);
    let mut cues = vec![Cue { test: host, pause, awaits: host }];
    cues.extend(guests.iter().filter_map(|(test, guest)| {
        let pause = wait_for(guest.run, (guest.run.steps.first()?, Side::After), part.run, window);
        Some(Cue { test: *test, pause, awaits: host })
    }));
    Scene {
        promise: window.promise,
        host,
        guests: guests.iter().map(|(test, _)| *test).collect(),
        cues,
    }
}

/// The host goes on while the guest is inside a window of its own. Two tests that each put back
/// what they found do no harm when nested, but do when they cross.
fn crossed(host: (usize, &Part), first: Window, guest: &(usize, Part), second: Window) -> Scene {
    let mut scene = nested(host, first, &[guest]);
    scene.promise = first.promise.min(second.promise) * 7 / 8;
    scene.cues[0].pause = wait_for(host.1.run, (first.step, first.side), guest.1.run, second);
    scene.cues[0].awaits = guest.0;
    let pause = guest.1.run.pause(second.step, second.side, time_for(host.1.run), Until::Idle);
    scene.cues.insert(0, Cue { test: guest.0, pause, awaits: guest.0 });
    scene
}

fn process_scenes(host: (usize, &Part), others: &Others) -> Vec<Scene> {
    // Beyond this a window is a guess, and only the nearest tests are invited.
    const CERTAIN: u32 = 70;
    let mut scenes = Vec::new();
    for (place, &window) in host.1.altered.iter().enumerate() {
        let mut guests = others.to_vec();
        if window.step.act() == Act::Chdir {
            guests.sort_by_key(|(_, guest)| !guest.run.steps.iter().any(|step| step.relative));
        }
        let parties =
            guests.chunks(MOST_GUESTS).take(if window.promise >= CERTAIN { usize::MAX } else { 1 });
        for (round, party) in parties.enumerate() {
            let scene = nested(host, window, party);
            scenes.push(Scene { promise: scene.promise * 4 / (4 + round as u32), ..scene });
        }
        if place == 0 {
            let mut rivals: Vec<_> = others
                .iter()
                .filter_map(|guest| Some((guest, *guest.1.altered.first()?)))
                .collect();
            rivals.sort_by_key(|(_, second)| second.promise < CERTAIN);
            scenes.extend(
                rivals
                    .into_iter()
                    .take(FEW)
                    .map(|(guest, second)| crossed(host, window, guest, second)),
            );
        }
    }
    scenes
}

fn name_scenes(host: (usize, &Part), others: &Others) -> Vec<Scene> {
    let mut names: Vec<_> = host.1.names.iter().collect();
    names.sort_by_key(|(_, steps)| steps[0].began);
    let mut scenes = Vec::new();
    for (name, steps) in names {
        let changes = |steps: &[&'_ Step]| steps.iter().any(|step| changes_for_all(step));
        let clashes = |guest: &&(usize, Part)| {
            guest.1.names.get(name).is_some_and(|theirs| changes(steps) || changes(theirs))
        };
        let guests: Vec<_> = others.iter().copied().filter(clashes).take(MOST_GUESTS).collect();
        let Some(&nearest) = guests.first() else { continue };
        let marks = |step: &&&Step| {
            words::is_notable(step) && step.act() != Act::Close && rank::can_pause_at(step)
        };
        for (place, &step) in steps.iter().filter(marks).take(FEW * 2).enumerate() {
            let promise = if changes_for_all(step) { 86 } else { 50 } - 4 * place as u32;
            let window = Window { promise, step, side: Side::After };
            scenes.push(nested(host, window, &guests));
            let theirs = nearest.1.names[name].iter().copied().filter(|step| changes_for_all(step));
            for second in theirs.take(if place < FEW { 2 } else { 0 }) {
                scenes.push(crossed(
                    host,
                    window,
                    nearest,
                    Window { promise: 70, step: second, side: Side::After },
                ));
            }
        }
    }
    scenes
}
