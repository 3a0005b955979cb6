//! What happened in memory around a pause there.

use super::{Failed, STEPS_AROUND};
use crate::model::{Access, Step};
use crate::stages::timing::memory::{Shape, counts};
use crate::stages::timing::test_run::TestRun;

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
            // The first of two steps did no harm if nobody saw it.
            Some(Shape::PublishedEarly) if self.early_look().is_none() => Some(Shape::LateWork),
            Some(Shape::CheckThenAct) if self.changed_meanwhile(&before).is_none() => {
                Some(Shape::LateWork)
            }
            shape => shape,
        }
    }

    fn last_on(&self, own: &[&Step], fits: impl Fn(Access) -> bool) -> Option<&'a Step> {
        let meanwhile = self.meanwhile();
        own.iter().filter(|own| own.object.is_some()).find_map(|own| {
            let mut steps = meanwhile.iter().copied();
            steps.rfind(|step| step.object == own.object && step.access().is_some_and(&fits))
        })
    }

    fn changed_meanwhile(&self, own: &[&Step]) -> Option<&'a Step> {
        let changes = |access: Access| access == Access::Lock || access.is_write();
        self.last_on(own, |access| changes(access) && access != Access::Unlock)
    }

    /// Another thread's access, during the pause, to what the held thread has just used or is about to.
    pub(super) fn clash(&self) -> Option<&'a Step> {
        self.step.access()?;
        let [before, after] = self.around();
        let read_too_early = || self.last_on(&after, Access::is_read);
        let changed = || self.changed_meanwhile(&after).or_else(|| self.changed_meanwhile(&before));
        match self.shape() {
            Some(Shape::CheckThenAct | Shape::LostWakeUp | Shape::TornRead) => changed(),
            _ => {
                read_too_early().or_else(changed).or_else(|| self.last_on(&before, Access::is_read))
            }
        }
    }
}
