//! The steps that a timeline shows.

use super::{Failed, STEPS_AROUND, STEPS_PER_LANE};
use crate::model::{Act, Event, Lane, Mark, ObjectKind, Step};
use crate::stages::timing::words;
use crate::tracer::target;

/// A timeline must fit a terminal.
const OTHER_LANES: usize = 2;

impl Failed<'_> {
    /// What programs do as they start, redirect and tidy up, and a reader would stumble over.
    fn is_plumbing(&self, step: &Step) -> bool {
        let alike = |other: &&Step| other.object == step.object;
        let mut steps = self.recording.steps.iter().filter(alike);
        match step.act() {
            Act::Trap => !steps.any(|other| other.act() == Act::Kill),
            Act::Close if step.call.target == target::PIPE => true,
            // Of a file that is only read, or of a spare descriptor.
            Act::Close => {
                let own: Vec<_> = steps.filter(|other| other.task == step.task).collect();
                let next = own.iter().find(|other| other.began > step.began);
                own.first()
                    .is_some_and(|first| first.act() == Act::Open && step.is_on(ObjectKind::File))
                    && !own.iter().any(|other| other.act() == Act::Lock)
                    || next.is_some_and(|next| next.act() == Act::Write)
            }
            _ => false,
        }
    }

    pub(crate) fn lanes(&self) -> Vec<Lane> {
        let wrong = self.wrong();
        let is_wrong = |step: &Step| wrong.is_some_and(|wrong| std::ptr::eq(wrong, step));
        let is_shown = |step: &&Step| {
            is_wrong(step)
                || (std::ptr::eq(*step, self.step) && step.act() != Act::Dup)
                || (words::is_notable(step) && !self.is_plumbing(step))
        };
        let event = |step: &Step, began: u64| Event {
            at_us: began as i64 - self.hold.began as i64,
            length_us: step.end().saturating_sub(began),
            text: words::outcome(step),
            mark: if is_wrong(step) { Mark::Wrong } else { Mark::Step },
        };

        let (before, after) = self.own();
        let mut events: Vec<Event> = before
            .into_iter()
            .rev()
            .filter(is_shown)
            .take(STEPS_AROUND)
            .map(|step| event(step, step.began))
            .collect();
        events.reverse();
        let length_us = self.hold.ended - self.hold.began;
        events.push(Event {
            at_us: 0,
            length_us,
            text: format!("paused {} ms", length_us / 1000),
            mark: Mark::Pause,
        });
        let after = after
            .into_iter()
            .filter(is_shown)
            .enumerate()
            .filter(|(n, step)| *n < STEPS_AROUND || is_wrong(step));
        events.extend(after.map(|(_, step)| event(step, step.began.max(self.hold.ended))));
        let mut lanes = vec![Lane { name: self.who(self.step.task), events }];

        let meanwhile: Vec<&Step> = self.meanwhile().into_iter().filter(is_shown).collect();
        let mut tasks: Vec<usize> = Vec::new();
        for step in wrong.iter().chain(&meanwhile) {
            let task = &self.recording.tasks[step.task];
            if step.task != self.step.task
                && !tasks.contains(&step.task)
                && (!task.forked || is_wrong(step))
            {
                tasks.push(step.task);
            }
        }
        for &task in tasks.iter().take(OTHER_LANES) {
            let steps: Vec<&Step> =
                meanwhile.iter().copied().filter(|step| step.task == task).collect();
            // What follows the wrong step is only the test's way out.
            let end = steps.iter().position(|step| is_wrong(step)).map_or(steps.len(), |at| at + 1);
            let steps = &steps[end.saturating_sub(STEPS_PER_LANE)..end];
            // A blocking call has its effect when it returns.
            let at = |step: &Step| {
                if step.act() == Act::Sleep || step.ended.is_none() {
                    step.began
                } else {
                    step.end()
                }
            };
            lanes.push(Lane {
                name: self.who(task),
                events: steps.iter().map(|step| event(step, at(step))).collect(),
            });
        }
        for lane in &mut lanes {
            lane.events.dedup_by(|next, last| next.text == last.text && next.mark == last.mark);
        }
        lanes
    }
}
