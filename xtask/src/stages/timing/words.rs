//! Tasks and steps in words.

use super::test_run::TestRun;
use crate::model::{Access, Act, Code, Location, Object, ObjectKind};
use crate::model::{Pause, Place, Recording, Side, Step, Until};
use crate::tracer::{names, target};
use nix::errno::Errno;

/// `test` gives the full name of the test that a task runs, if it runs one.
pub(super) fn who(
    recording: &Recording,
    index: usize,
    test: &dyn Fn(usize) -> Option<String>,
) -> String {
    if let Some(test) = test(index) {
        return format!("the thread of `{test}`");
    }
    let task = &recording.tasks[index];
    let mut ancestors = std::iter::successors(Some(index), |&task| recording.tasks[task].parent);
    let owner = ancestors.find_map(|at| match &recording.tasks[at] {
        other if other.process == at && !other.forked => Some(other.program.clone()),
        _ => test(at),
    });
    let owner = owner.unwrap_or_default();
    let number = task.actor.branch.rsplit(' ').next().and_then(|last| last.parse::<u32>().ok());
    match &task.name {
        _ if task.process == index && task.forked => format!("a child of `{owner}`"),
        _ if task.process == index => format!("`{owner}`"),
        Some(name) => format!("thread `{name}` of `{owner}`"),
        None => format!("thread {} of `{owner}`", number.unwrap_or(task.actor.origin)),
    }
}

fn thing(step: &Step) -> String {
    match step.call.target.as_str() {
        target::PIPE => "a pipe".into(),
        target::SOCKET => "a socket".into(),
        target::PORT => "the port".into(),
        target::ANY_PORT => "a free port".into(),
        target::OUTPUT => "its output".into(),
        target::EVENT => "an event descriptor".into(),
        target::THREAD => "a thread".into(),
        target::PROCESS => "a process".into(),
        "tmp*" => "a temporary path".into(),
        word if word.starts_with('<') => format!("the {}", word.trim_matches(['<', '>'])),
        name => match step.object.as_ref().and_then(|object| object.id.strip_prefix("/proc/")) {
            Some(rest) => {
                let parts = rest.split('/').map(names::file);
                format!("/proc/{}", parts.collect::<Vec<_>>().join("/"))
            }
            None if name == "*" => "a file".into(),
            None => name.into(),
        },
    }
}

/// What the step does, to follow "it". The same in every run.
pub(super) fn deed(step: &Step) -> String {
    let it = thing(step);
    let is_file = step.is_on(ObjectKind::File) && !step.call.target.starts_with('<');
    match step.act() {
        Act::Start => "starts".into(),
        Act::Spawn => format!("spawns {it}"),
        Act::Exec => format!("execs {it}"),
        Act::Exit if step.is_on(ObjectKind::Signal) => format!("dies of {it}"),
        Act::Exit => "exits".into(),
        Act::Reap => "waits for a child".into(),
        Act::Kill => format!("sends {it}"),
        Act::Trap => format!("traps {it}"),
        Act::Detach => "changes its process group or session".into(),
        Act::Open => format!("opens {it}"),
        Act::Create => format!("creates {it}"),
        Act::Look => format!("looks at {it}"),
        Act::Rename => format!("renames a file to {it}"),
        Act::Remove => format!("removes {it}"),
        Act::Alter => format!("changes {it}"),
        Act::Read if is_file => format!("reads {it}"),
        Act::Read => format!("reads from {it}"),
        Act::Write if is_file => format!("writes {it}"),
        Act::Write => format!("writes to {it}"),
        Act::Close => format!("closes {it}"),
        Act::UseClosed => "uses a descriptor that it has closed".into(),
        Act::Dup => format!("redirects to {it}"),
        Act::Lock => format!("locks or unlocks {it}"),
        Act::Bind => format!("binds {it}"),
        Act::Listen => format!("listens on {it}"),
        Act::Connect => format!("connects to {it}"),
        Act::Accept => "accepts a connection".into(),
        Act::Sleep => "sleeps".into(),
        Act::Poll => "waits for input".into(),
        Act::Wait => "waits for a thread".into(),
        Act::Wake => "wakes a thread".into(),
        Act::Woken => "is woken by another thread".into(),
        Act::Clock => format!("reads {it}"),
        Act::Chdir => "changes the working directory".into(),
        Act::Configure => format!("sets {it}"),
        Act::SetEnv => format!("changes the variable {it}"),
        Act::Memory(_) => access(step),
    }
}

fn access(step: &Step) -> String {
    let callee = step.code.as_ref().map_or("", |code| &code.callee);
    let call = match callee.strip_suffix("::drop") {
        _ if step.access() == Some(Access::Poll) => "polls the async code".into(),
        Some(dropped) => format!("drops its {dropped}"),
        None => format!("calls {callee}"),
    };
    match shared_state(step) {
        Some(state) => format!("{call} on {state}"),
        None => call,
    }
}

/// What the step uses that all tests of a process have in common.
pub(super) fn shared_state(step: &Step) -> Option<String> {
    let Object { kind, id } = step.object.as_ref()?;
    // A macro may keep the value in a static of its own, inside the one that was declared.
    let is_declared = |part: &&str| part.chars().all(|c| !c.is_lowercase());
    match kind {
        ObjectKind::Static => {
            Some(format!("the static `{}`", id.split("::").find(is_declared).unwrap_or(id)))
        }
        ObjectKind::Variable => Some(format!("the variable `{id}`")),
        _ => None,
    }
}

/// The deed with what came of it in this run.
pub(super) fn outcome(step: &Step) -> String {
    let deed = deed(step);
    if let Some(Location { file, line }) = step.code.as_ref().map(|code| &code.location) {
        return format!("{deed} ({}:{line})", names::base_name(file));
    }
    match (step.act(), step.result(), step.timer) {
        (Act::Sleep, _, Some(us)) => format!("{deed} {} ms", us.div_ceil(1000)),
        (_, _, Some(us)) if timed_out(step) => {
            format!("{deed}: gives up after {} ms", us.div_ceil(1000))
        }
        (Act::Wait, ..) => deed,
        (_, Some(errno @ ..=-1), _) => format!("{deed}: {:?}", Errno::from_raw(-errno as i32)),
        (Act::Read | Act::Write, Some(1), _) => format!("{deed}: 1 byte"),
        (Act::Read | Act::Write, Some(bytes), _) => format!("{deed}: {bytes} bytes"),
        _ => deed,
    }
}

/// Whether a wait for something else ended by its timer.
pub(super) fn timed_out(step: &Step) -> bool {
    let is = |errno: Errno| step.result() == Some(-(errno as i64));
    step.timer.is_some_and(|us| us > 0)
        && match step.act() {
            Act::Wait => is(Errno::ETIMEDOUT),
            Act::Poll => step.result() == Some(0) || is(Errno::EAGAIN),
            Act::Sleep => false,
            _ => is(Errno::EAGAIN),
        }
}

/// Whether a reader would miss the step. The rest are the plumbing between such steps.
pub(super) fn is_notable(step: &Step) -> bool {
    match step.act() {
        Act::Dup | Act::Clock | Act::Wake | Act::Woken | Act::Memory(Access::Drop) => false,
        Act::Exec => step.result() != Some(-(Errno::ENOENT as i64)),
        _ => step.call.target != target::OUTPUT && step.call.target != target::EVENT,
    }
}

fn with_call(step: &Step) -> String {
    if let Some(Code { function, location, .. }) = &step.code {
        return format!("{} in `{function}` ({location})", deed(step));
    }
    if step.syscall.is_empty() { deed(step) } else { format!("{} ({})", deed(step), step.syscall) }
}

impl TestRun<'_> {
    pub(super) fn who(&self, task: usize) -> String {
        who(self.recording, task, &|task| (Some(task) == self.thread).then(|| self.test.into()))
    }

    /// Between which two calls a site is.
    fn moment(&self, step: &Step, side: Side) -> String {
        // Far enough to see past a shell's start and its redirections.
        const NEAR: usize = 16;
        let is_telling = |other: &&Step| match other.act() {
            _ if step.access().is_some() => super::memory::counts(self, other, step),
            Act::Close if step.is_on(ObjectKind::Port) => other.object == step.object,
            Act::Close => other.object != step.object && !other.call.target.starts_with('<'),
            Act::Clock => step.act() == Act::Clock,
            Act::Trap => self.on_same_object(other).any(|kill| kill.act() == Act::Kill),
            // How a parent learns that its child has made its exec.
            Act::Read => other.result() != Some(0),
            _ => is_notable(other) && other.call.target != target::DIRECTORY,
        };
        let (mut before, mut after) = (self.before(step), self.after(step));
        let last = before.clone().take(NEAR).find(is_telling).or_else(|| before.next());
        let next = after.clone().take(NEAR).find(is_telling).or_else(|| after.next());
        let is_plumbing =
            matches!(step.act(), Act::Dup | Act::Close) && step.call.target == target::PIPE;
        let (earlier, later) = match side {
            Side::Before => (last, Some(step)),
            Side::After if is_plumbing && last.is_some_and(|last| last.act() == Act::Create) => {
                (last, next)
            }
            Side::After => (Some(step), next),
        };
        // A task's first access says all there is about where it is.
        let is_shown =
            |end: &&Step| step.access().is_none() || is_telling(end) || std::ptr::eq(*end, step);
        let earlier = earlier.filter(|_| step.access() != Some(Access::Poll));
        let (earlier, later) = (earlier.filter(is_shown), later.filter(is_shown));
        let codes =
            earlier.and_then(|it| it.code.as_ref()).zip(later.and_then(|it| it.code.as_ref()));
        let line = codes
            .filter(|(a, b)| (&a.function, &a.location.file) == (&b.function, &b.location.file));
        let later = later.map(|step| match line {
            Some((_, code)) => format!("before it {} (line {})", deed(step), code.location.line),
            None => format!("before it {}", with_call(step)),
        });
        let earlier = earlier.map(|step| format!("after it {}", with_call(step)));
        earlier.into_iter().chain(later).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn pause(&self, step: &Step, side: Side, millis: u64, until: Until) -> Pause {
        // An access is paused in whichever of the unnamed threads comes to it.
        let is_any_thread = step.access().is_some()
            && self.recording.tasks[step.task].name.is_none()
            && self.recording.tasks[step.task].process != step.task;
        Pause {
            place: Place::Site(step.site(side)),
            millis,
            stretches: until == Until::Idle,
            until,
            take_port: false,
            who: match is_any_thread {
                true => format!("a thread of `{}`", self.test),
                false => self.who(step.task),
            },
            moment: self.moment(step, side),
        }
    }
}
