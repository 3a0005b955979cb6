//! Stops threads at the test program's points, and makes each access there a step.

mod objects;

use super::Chosen;
use crate::model::{Act, Call, Pause, Side, Site, Trace};
use crate::tracer::Plan;
use crate::tracer::interceptor::{Interceptor, Origin, Steps};
use crate::tracer::journal::{Entry, OCCURRENCES_KEPT};
use crate::tracer::objects::Operand;
use crate::tracer::points::{Breakpoints, Instruction, Trapped};
use crate::tracer::tree::Tree;
use objects::{Caller, Objects};
use std::collections::HashMap;
use std::process::ExitStatus;
use steadfast_sys::trace::Tracee;

/// A stop costs tens of microseconds, so after this many a recording has slowed its test by a tenth
/// of a second. From then on a point is only seen [`FEW_HITS`] times.
const MANY_HITS: u32 = 3000;
const FEW_HITS: u32 = 2;

struct Stops<'a> {
    plan: &'a Breakpoints,
    /// The sites that the plan's pauses name, and that no thread has come to yet.
    awaited: Vec<&'a Site>,
    /// By address: each instruction, and the index of its breakpoint.
    instructions: HashMap<u64, (&'a Instruction, usize)>,
    /// For each task that runs the test program, how far its addresses are above the file's.
    biases: HashMap<Tracee, u64>,
    /// The calls whose return is a step too.
    unreturned: Vec<(Tracee, &'a Instruction, Entry)>,
    hits: Vec<u32>,
    all_hits: u32,
    has_armed: bool,
    has_armed_late: bool,
    objects: Objects,
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    let awaited = plan.pauses.iter().flat_map(Pause::sites);
    let plan = plan.breakpoints.as_ref()?;
    let instructions = plan.all.iter().enumerate().flat_map(|(index, breakpoint)| {
        breakpoint.instructions.iter().map(move |it| (it.address, (it, index)))
    });
    Some(Box::new(Stops {
        plan,
        awaited: awaited.collect(),
        instructions: instructions.collect(),
        biases: HashMap::new(),
        unreturned: Vec::new(),
        hits: vec![0; plan.all.len()],
        all_hits: 0,
        has_armed: false,
        has_armed_late: false,
        objects: Objects::default(),
    }))
}

impl<'a> Stops<'a> {
    fn instructions(&self, late: bool) -> impl Iterator<Item = &'a Instruction> + use<'a> {
        self.plan.all.iter().filter(move |it| it.is_late == late).flat_map(|it| &it.instructions)
    }

    /// In the stop after an exec: the new program's bias, if it is the test program.
    fn bias(&self, tracee: Tracee) -> Option<u64> {
        let program = std::fs::metadata(format!("/proc/{}/exe", tracee.0)).ok()?;
        (program.len() == self.plan.size).then_some(())?;
        let vector = std::fs::read(format!("/proc/{}/auxv", tracee.0)).ok()?;
        let words: Vec<u64> =
            vector.as_chunks().0.iter().map(|it| u64::from_ne_bytes(*it)).collect();
        let entry = words.as_chunks().0.iter().find(|[key, _]| *key == nix::libc::AT_ENTRY)?[1];
        entry.checked_sub(self.plan.entry)
    }

    /// Whether a further stop at this breakpoint would tell nothing.
    fn is_spent(&self, index: usize, instruction: &Instruction, is_recording: bool) -> bool {
        let name = &self.plan.all[index].name;
        let most = if self.all_hits < MANY_HITS { OCCURRENCES_KEPT } else { FEW_HITS };
        (!is_recording || self.hits[index] >= most)
            && self.awaited.iter().all(|site| site.call.target != *name)
            && self.unreturned.iter().all(|(_, call, _)| call.address != instruction.address)
    }

    /// Counts off the awaited sites at `call`, and says whether one is after it.
    fn come_to(&mut self, call: &Call) -> bool {
        let here = self.awaited.extract_if(.., |site| site.call == *call);
        here.filter(|site| site.side == Side::After).count() > 0
    }
}

impl Interceptor for Stops<'_> {
    fn steps(&self) -> Steps<'_> {
        // Threads are told apart by how they were started and by the names that they take.
        Steps::Of(&[])
    }

    fn spawned(&mut self, _: &mut Tree, parent: Tracee, child: Tracee, origin: Origin) {
        // A forked child has copies of the breakpoints, until its exec.
        if let Some(&bias) = self.biases.get(&parent) {
            self.biases.insert(child, bias);
        }
        let copied = self.unreturned.iter().filter(|it| origin == Origin::Fork && it.0 == parent);
        let copied: Vec<_> = copied.map(|(_, call, entry)| (child, *call, entry.clone())).collect();
        self.unreturned.extend(copied);
    }

    fn began(&mut self, _: &mut Tree, tracee: Tracee, origin: Origin) {
        let Some(bias) = (origin == Origin::Exec).then(|| self.bias(tracee)).flatten() else {
            return;
        };
        self.biases.insert(tracee, bias);
        self.has_armed |= self.instructions(false).all(|it| it.arm(tracee, bias));
    }

    fn trapped(&mut self, tree: &mut Tree, tracee: Tracee) -> Option<(Side, Entry)> {
        let bias = *self.biases.get(&tracee)?;
        let mut thread = Trapped::of(tracee, bias)?;
        let address = thread.address();
        let mut unreturned = self.unreturned.iter();
        if let Some(at) = unreturned.rposition(|it| (it.0, it.1.return_trap()) == (tracee, address))
        {
            let (_, instruction, entry) = self.unreturned.remove(at);
            thread.finish(instruction);
            tree.journal.end(&entry, 0);
            return Some((Side::After, entry));
        }

        let &(instruction, index) = self.instructions.get(&address)?;
        let breakpoint = &self.plan.all[index];
        let (task, act) = (tree.live.get(&tracee)?.task, Act::Memory(breakpoint.access));
        let entry = tree.journal.moment(task, act, Operand::word(&breakpoint.name));
        if let Some(step) = entry.step {
            let (parameters, statics) = (thread.parameters(), &self.plan.statics);
            let caller = Caller { tracee, parameters, bias, statics };
            self.objects.note(step, (breakpoint.access, breakpoint.receiver), caller);
        }
        let traps_again = self.come_to(&entry.call) && instruction.returns();
        self.unreturned.extend(traps_again.then(|| (tracee, instruction, entry.clone())));
        thread.execute(instruction, traps_again);
        self.hits[index] += 1;
        self.all_hits += 1;
        if self.is_spent(index, instruction, tree.journal.keeps_steps()) {
            instruction.disarm(tracee, bias);
        }
        Some((Side::Before, entry))
    }

    fn arrived(&mut self, tree: &mut Tree, tracee: Tracee, _: Side, _: &Entry) -> bool {
        let is_held = tree.journal.recording.holds.last().is_some_and(|hold| hold.pause == 0);
        if let Some(&bias) = self.biases.get(&tracee).filter(|_| is_held && !self.has_armed_late) {
            self.has_armed_late = true;
            self.instructions(true).for_each(|it| _ = it.arm(tracee, bias));
        }
        false
    }

    fn ended(&mut self, _: &mut Tree, tracee: Tracee, _: Option<ExitStatus>) {
        self.biases.remove(&tracee);
        self.unreturned.retain(|it| it.0 != tracee);
    }

    fn finish(&mut self, trace: &mut Trace) {
        self.objects.settle(&mut trace.recording);
        if !self.has_armed {
            let error = "the program that ran is not the one that was searched for places to hold \
                a thread; hunt without a runner that replaces it, and do not rebuild in mid-hunt";
            trace.error.get_or_insert(error.into());
        }
    }
}
