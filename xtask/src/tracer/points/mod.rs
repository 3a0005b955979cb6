//! The points of a test program at which a thread can be held with no system call: its calls into
//! atomics, locks, channels and the like, and the places where an executor polls its async code.
//!
//! They are found in the ordinary build, from its symbols, machine code and line tables. A point's
//! name has no line or address in it, so it holds after a rebuild with edits elsewhere.

mod names;
mod primitives;
mod scan;
mod x86_64;

pub(super) use primitives::Receiver;
pub(super) use x86_64::{Instruction, Trapped};

use crate::model::{Access, Act, Code, Object, ObjectKind, Pause, Step, Survey, Trace};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

/// All the points of one program.
#[derive(Debug, Default)]
pub(crate) struct Points {
    size: u64,
    entry: u64,
    points: BTreeMap<String, Point>,
    /// In the order of their addresses.
    statics: Vec<Static>,
    survey: Survey,
}

#[derive(Debug)]
struct Point {
    access: Access,
    receiver: Receiver,
    code: Code,
    /// One for each instance of a generic function.
    instructions: Vec<Instruction>,
}

#[derive(Debug)]
struct Static {
    range: Range<u64>,
    name: String,
}

/// The points at which one run stops.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Breakpoints {
    /// The size of the program's file, by which it is told from the others that the run starts.
    pub(super) size: u64,
    /// The address that the file gives its first instruction.
    pub(super) entry: u64,
    /// The addresses of its statics.
    pub(super) statics: Range<u64>,
    pub(super) all: Vec<Breakpoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Breakpoint {
    pub name: String,
    pub access: Access,
    pub receiver: Receiver,
    pub instructions: Vec<Instruction>,
    /// It is only there to show what happens during a hold, and is not set until one begins.
    pub is_late: bool,
}

/// The tracer sees which variable has changed at the thread's next stop.
fn name_variables(steps: &mut [Step]) {
    for at in 0..steps.len() {
        let ([earlier @ .., change], _) = steps.split_at_mut(at + 1) else { continue };
        if change.act() != Act::SetEnv {
            continue;
        }
        let last = earlier.iter_mut().rfind(|it| it.task == change.task && it.access().is_some());
        if let Some(call) = last.filter(|it| it.access() == Some(Access::SetVariable)) {
            let id = change.call.target.clone();
            call.object.get_or_insert(Object { kind: ObjectKind::Variable, id });
        }
    }
}

impl Breakpoints {
    pub(super) fn sets_variables(&self) -> bool {
        self.all.iter().any(|it| it.access == Access::SetVariable)
    }
}

/// The names of the points at which `pauses` hold a thread, or for which they wait.
pub(crate) fn named_in(pauses: &[Pause]) -> impl Iterator<Item = &str> {
    let sites = pauses.iter().flat_map(Pause::sites);
    sites.filter(|site| matches!(site.call.act, Act::Memory(_))).map(|site| &*site.call.target)
}

impl Points {
    /// Those of `program`, whose project is in `root`. If it has none to be seen, its survey says why.
    pub(crate) fn of(program: &Path, root: &Path) -> Points {
        scan::scan(program, root).unwrap_or_else(|error| {
            let survey = Survey { hidden: Some(error.to_string()), ..Survey::default() };
            Points { survey, ..Points::default() }
        })
    }

    /// What a run needs in order to make `pauses`. With `record` it stops at every point, but where
    /// there is a pause, at first only in the functions that have one: each stop changes the timing.
    pub(crate) fn breakpoints(&self, pauses: &[Pause], record: bool) -> Option<Breakpoints> {
        let named: Vec<&str> = named_in(pauses).collect();
        let held: Vec<&Point> = named.iter().filter_map(|&name| self.points.get(name)).collect();
        let wanted =
            self.points.iter().filter(|(name, _)| record || named.contains(&name.as_str()));
        let all = wanted.map(|(name, point)| Breakpoint {
            name: name.clone(),
            access: point.access,
            receiver: point.receiver,
            instructions: point.instructions.clone(),
            is_late: !pauses.is_empty()
                && held.iter().all(|held| held.code.function != point.code.function),
        });
        let statics = self.statics.first().zip(self.statics.last());
        let statics = statics.map_or(0..0, |(first, last)| first.range.start..last.range.end);
        let all: Vec<Breakpoint> = all.collect();
        (!all.is_empty()).then_some(Breakpoints {
            size: self.size,
            entry: self.entry,
            statics,
            all,
        })
    }

    /// Adds to `trace` where in the source its accesses are, and the names of its statics.
    pub(crate) fn describe(&self, trace: &mut Trace) {
        trace.survey = Some(self.survey.clone());
        name_variables(&mut trace.recording.steps);
        for step in &mut trace.recording.steps {
            if let Act::Memory(_) = step.call.act {
                step.code = self.points.get(&step.call.target).map(|point| point.code.clone());
            }
            if let Some(Object { kind: kind @ ObjectKind::Static, id }) = &mut step.object {
                match id.parse().ok().and_then(|address| self.static_at(address)) {
                    Some(name) => *id = name.to_owned(),
                    None => *kind = ObjectKind::Memory,
                }
            }
        }
    }

    /// Each point's name and where it is, and why there are no more.
    pub(crate) fn list(&self) -> (impl Iterator<Item = (&String, &Code)>, Option<&String>) {
        (self.points.iter().map(|(name, point)| (name, &point.code)), self.survey.hidden.as_ref())
    }

    fn static_at(&self, address: u64) -> Option<&str> {
        let next = self.statics.partition_point(|it| it.range.start <= address);
        let before = &self.statics[next.checked_sub(1)?];
        before.range.contains(&address).then_some(&before.name)
    }
}
