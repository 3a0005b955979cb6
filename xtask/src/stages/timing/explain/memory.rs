//! What happened in memory around a pause there.

use super::{DEADLINE_US, Failed, STEPS_AROUND};
use crate::model::{Access, Act, Step};
use crate::stages::timing::memory::{Shape, counts};
use crate::stages::timing::test_run::TestRun;
use crate::stages::timing::words::{shared_state, timed_out};

impl<'a> Failed<'a> {
    /// The held thread's accesses before the pause, the latest first, and those after it.
    fn around(&self) -> [Vec<&'a Step>; 2] {
        let run = TestRun::new(self.recording, "");
        let (mut before, after) = self.own();
        before.reverse();
        [before, after].map(|steps| {
            let steps = steps.into_iter().filter(|step| counts(&run, step, self.step));
            steps.take(STEPS_AROUND).collect()
        })
    }

    pub(crate) fn shape(&self) -> Option<Shape> {
        self.step.access()?;
        let [before, after] = self.around();
        match Shape::of(before.first().copied(), after.first().copied()) {
            // What came before the pause cannot matter if a pause before that fails too.
            Some(Shape::PublishedEarly | Shape::CheckThenAct) if self.fails_at_start => {
                Some(Shape::LateWork)
            }
            shape => shape,
        }
    }

    /// The static or variable that the held thread was using, in words.
    pub(crate) fn shared_state(&self) -> Option<String> {
        self.step.access()?;
        let (before, _) = self.own();
        let meanwhile = self.meanwhile();
        let is_shared = |own: &&Step| meanwhile.iter().any(|other| other.object == own.object);
        let mut earlier = before.into_iter().rev().filter(is_shared);
        shared_state(self.step).or_else(|| earlier.find_map(shared_state))
    }

    fn last_on(&self, own: &[&Step], fits: impl Fn(&Step, Access) -> bool) -> Option<&'a Step> {
        let meanwhile = self.meanwhile();
        own.iter().filter(|own| own.object.is_some()).find_map(|own| {
            let mut steps = meanwhile.iter().copied();
            steps.rfind(|step| {
                step.object == own.object && step.access().is_some_and(|it| fits(step, it))
            })
        })
    }

    fn changed_meanwhile(&self, own: &[&Step]) -> Option<&'a Step> {
        let changes = |access: Access| access == Access::Lock || access.is_write();
        self.last_on(own, |step, access| {
            changes(access) && access != Access::Unlock && !step.only_reads()
        })
    }

    /// Another thread's access, during the pause, to what the held thread has just used or is about to.
    pub(crate) fn clash(&self) -> Option<&'a Step> {
        self.step.access()?;
        let [before, after] = self.around();
        let read_too_early = || self.last_on(&after, |_, access| access.is_read());
        let changed = || self.changed_meanwhile(&after).or_else(|| self.changed_meanwhile(&before));
        match self.shape() {
            Some(Shape::CheckThenAct | Shape::LostWakeUp | Shape::TornRead) => changed(),
            // What an executor's threads do among themselves explains nothing.
            Some(Shape::LateTask) => None,
            _ if self.step.access() == Some(Access::GetVariable) => {
                self.meanwhile().into_iter().rfind(|it| it.access() == Some(Access::SetVariable))
            }
            _ => read_too_early()
                .or_else(changed)
                .or_else(|| self.last_on(&before, |_, access| access.is_read())),
        }
    }

    /// Whether a wait ran out during the pause that is about as long as the smallest pause that fails.
    pub(crate) fn has_deadline_near(&self, smallest_ms: u64) -> bool {
        let near = DEADLINE_US.max(smallest_ms * 1000 / 2)..=smallest_ms * 1000 * 2;
        let waits = self.meanwhile().into_iter().filter(|step| timed_out(step));
        waits.filter_map(|wait| wait.timer).any(|timer| near.contains(&timer))
    }

    /// Whether another thread came to the held one's work, though no timer or sleep had ended.
    pub(crate) fn was_overtaken(&self) -> bool {
        self.clash().is_some_and(|clash| {
            let mut earlier = self.recording.steps.iter().filter(|it| it.began <= clash.began);
            !earlier.any(|it| it.task == clash.task && (it.act() == Act::Sleep || timed_out(it)))
        })
    }
}
