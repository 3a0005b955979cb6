//! Checks that the test was really traced. A run that nobody saw must not count as paused.

use super::Chosen;
use crate::model::Trace;
use crate::tracer::interceptor::{Interceptor, Origin};
use crate::tracer::tree::Tree;
use crate::tracer::{PERMISSIONS, Plan};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use steadfast_sys::trace::{Filter, Invocation, Syscall, Tracee, When};

struct Witness {
    /// The test program, until it has been seen to start.
    awaited: Option<PathBuf>,
    saw_an_exit: bool,
    error: Option<String>,
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    let awaited = plan.program.as_deref().map(Path::new);
    let awaited = awaited.map(|path| path.canonicalize().unwrap_or_else(|_| path.into()));
    Some(Box::new(Witness { awaited, saw_an_exit: false, error: None }))
}

impl Interceptor for Witness {
    fn calls(&self) -> Filter {
        Filter::default().with(When::Always, &[Syscall::exit, Syscall::exit_group])
    }

    fn began(&mut self, tree: &mut Tree, tracee: Tracee, origin: Origin) {
        if origin != Origin::Exec || (self.awaited.is_none() && tracee != tree.leader) {
            return;
        }
        // By name alone, since a runner may mount or copy the program elsewhere.
        let running = fs::read_link(format!("/proc/{}/exe", tracee.0)).unwrap_or_default();
        self.awaited.take_if(|awaited| awaited.file_name() == running.file_name());
        let is_unreadable = tracee.registers().is_some_and(|at| tracee.read(at.sp(), 1).is_empty());
        // A task that was killed meanwhile has no memory left, and no registers.
        if is_unreadable && tracee.registers().is_some() {
            self.error = Some(format!("the test's memory cannot be read; {PERMISSIONS}"));
        }
    }

    fn entering(&mut self, _: &mut Tree, _: Tracee, _: &Invocation) -> bool {
        self.saw_an_exit = true;
        false
    }

    fn ended(&mut self, tree: &mut Tree, tracee: Tracee, status: Option<ExitStatus>) {
        let has_exited = status.is_some_and(|status| status.code().is_some());
        if tracee == tree.leader && has_exited && !self.saw_an_exit {
            let error = "the tracer saw none of the test's system calls; pauses need Linux 5.3 or \
                later, and a test that is built for the same processor as the hunt";
            self.error = Some(error.into());
        }
    }

    fn finish(&mut self, trace: &mut Trace) {
        let hidden = self.awaited.as_ref().map(|_| {
            "the test program never started under the tracer: a runner or wrapper runs it in an \
             emulator, a container or a service; for pauses, hunt without that runner"
        });
        trace.error = self.error.take().or(hidden.map(Into::into));
    }
}
