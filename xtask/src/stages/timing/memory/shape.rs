//! The shapes that races in memory have, told from the two accesses around a pause.

use crate::model::{Access, Step};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// It has seen that it must wait, and does not wait yet.
    LostWakeUp,
    /// It has read something, and is about to write on the strength of that.
    CheckThenAct,
    /// It has told others something, and has more to write.
    PublishedEarly,
    /// It reads two things that another thread changes.
    TornRead,
    /// It has yet to do something that others look for.
    LateWork,
    /// An executor is about to poll a task.
    LateTask,
}

impl Shape {
    /// Either step may be a system call. There is none at the start of a thread, or at its end.
    pub(crate) fn of(last: Option<&Step>, next: Option<&Step>) -> Option<Shape> {
        use Access::*;
        let has_checked = matches!(last.and_then(Step::access), Some(Load | Unlock | Receive));
        let has_published = last.is_some_and(|last| last.act().changes_something());
        let is_one_object = last.zip(next).is_some_and(|(last, next)| last.object == next.object);
        // What is done under a lock cannot be seen, so taking one may be a write.
        let acts = next.is_some_and(|it| it.act().changes_something() || it.access() == Some(Lock));
        Some(match next.and_then(Step::access) {
            Some(Poll) => Shape::LateTask,
            Some(Wait) if has_checked => Shape::LostWakeUp,
            Some(Unlock) if is_one_object => return None,
            _ if acts && has_checked && (is_one_object || !has_published) => Shape::CheckThenAct,
            _ if has_published && (acts || next.is_none()) => Shape::PublishedEarly,
            Some(Load | Receive) if has_checked => Shape::TornRead,
            _ if acts => Shape::LateWork,
            _ => return None,
        })
    }

    pub(crate) fn fix(self) -> &'static str {
        match self {
            Shape::LostWakeUp => {
                "A wake-up that comes between the check and the wait is lost. Change the state and \
                 notify under the lock that the waiter holds, or register the waker first and check \
                 again afterwards."
            }
            Shape::CheckThenAct => {
                "What the thread read has changed by the time that it acts. Do both in one step: under \
                 one lock, or with fetch_add, fetch_update or compare_exchange."
            }
            Shape::PublishedEarly => {
                "Another thread goes on as soon as it sees the first step. Make that step the last, do \
                 both under one lock, or let the test wait for the state that it asserts."
            }
            Shape::TornRead => {
                "The two values can change between the two reads. Keep them under one lock or in one \
                 atomic, or read them once the writer has finished."
            }
            Shape::LateWork => {
                "Nothing makes the test wait for this step. Join the thread, or wait for the result \
                 itself with a deadline that only a hang can reach."
            }
            Shape::LateTask => {
                "Nothing makes the test wait for this task. Await its JoinHandle or its result, and \
                 do not let a sleep or a yield stand for its end."
            }
        }
    }
}
