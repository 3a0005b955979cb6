//! Records changes to the first process's environment, which take no system call.

use super::Chosen;
use crate::model::{Act, ObjectKind, Side};
use crate::tracer::interceptor::{Interceptor, Origin};
use crate::tracer::journal::Entry;
use crate::tracer::objects::Operand;
use crate::tracer::points::Breakpoints;
use crate::tracer::tree::Tree;
use crate::tracer::{Plan, decode};
use std::collections::BTreeMap;
use steadfast_sys::trace::{Filter, Invocation, Tracee};

struct Changes {
    environment: Option<Environment>,
    looks_at_traps: bool,
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    let looks_at_traps = plan.breakpoints.as_ref().is_some_and(Breakpoints::sets_variables);
    plan.record.then(|| Box::new(Changes { environment: None, looks_at_traps }) as _)
}

impl Interceptor for Changes {
    fn calls(&self) -> Filter {
        decode::filter(|_| true)
    }

    fn spawned(&mut self, tree: &mut Tree, parent: Tracee, _: Tracee, _: Origin) {
        // By now the program has loaded its C library.
        if parent == tree.leader && self.environment.is_none() {
            self.environment = tree.find_libc().map(|libc| Environment::at(libc.environ, parent));
        }
    }

    fn began(&mut self, tree: &mut Tree, tracee: Tracee, origin: Origin) {
        if origin == Origin::Exec && tracee == tree.leader {
            self.environment = None;
        }
    }

    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, _: &Invocation) -> bool {
        self.look(tree, tracee);
        false
    }

    fn trapped(&mut self, tree: &mut Tree, tracee: Tracee) -> Option<(Side, Entry)> {
        if self.looks_at_traps {
            self.look(tree, tracee);
        }
        None
    }
}

impl Changes {
    fn look(&mut self, tree: &mut Tree, tracee: Tracee) {
        let task = tree.live[&tracee].task;
        // The main thread is the harness's, and would get the blame whenever it calls first.
        if let Some(environment) = &mut self.environment
            && task != 0
            && tree.journal.task(task).process == 0
        {
            for name in environment.changed(tracee) {
                tree.journal.moment(
                    task,
                    Act::SetEnv,
                    Operand::new(ObjectKind::Variable, &name, &name),
                );
            }
        }
    }
}

struct Environment {
    variable: u64,
    pointers: Vec<u64>,
    /// `setenv` makes a new string, so a pointer stands for a value and no value is kept.
    by_name: BTreeMap<String, u64>,
}

impl Environment {
    /// More variables than machines have. Any further ones go unwatched.
    const MOST: usize = 1024;

    fn at(variable: u64, tracee: Tracee) -> Environment {
        let mut environment =
            Environment { variable, pointers: Vec::new(), by_name: BTreeMap::new() };
        environment.changed(tracee);
        environment
    }

    /// The names that were set or removed since the last look.
    fn changed(&mut self, tracee: Tracee) -> Vec<String> {
        let Some(&array) = tracee.read_words(self.variable, 1).first() else { return Vec::new() };
        let room = if self.pointers.is_empty() { Self::MOST } else { self.pointers.len() + 16 };
        let mut pointers = tracee.read_words(array, room.min(Self::MOST));
        pointers.truncate(pointers.iter().take_while(|&&pointer| pointer != 0).count());
        if pointers == self.pointers {
            return Vec::new();
        }
        let named =
            |&pointer| Some((tracee.read_string(pointer)?.split_once('=')?.0.into(), pointer));
        let now: BTreeMap<String, u64> = pointers.iter().filter_map(named).collect();
        let removed = self.by_name.keys().filter(|name| !now.contains_key(*name));
        let set = now.keys().filter(|name| self.by_name.get(*name) != now.get(*name));
        let changed = set.chain(removed).cloned().collect();
        (self.pointers, self.by_name) = (pointers, now);
        changed
    }
}
