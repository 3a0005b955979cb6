//! Runs that serve several stages at once.
//!
//! Nearly all runs of the plan pass, and a test that passes with two things done to it would pass
//! with either. So offers for one test are joined where neither can hide the other's failure. After
//! a failure the parts are made one by one. The likeliest cause waits, and if all others pass, the
//! failure is its own: that saves a run, and a failure that seldom comes is not lost.

use super::lane::Rank;
use crate::hunt::Aspect;
use crate::hunt::stage::Offer;
use crate::model::{Outcome, Provocation, Trial};
use std::cell::RefCell;
use std::rc::Rc;

/// One stage's part in a run.
pub(super) struct Part {
    pub lane: usize,
    pub rank: Rank,
    pub offer: Offer,
    /// The run that the stage has asked for.
    pub trial: Trial,
}

/// What an offer keeps of a joint run that did not settle it.
pub(in crate::hunt) struct Repeat {
    /// A stage is asked for its run only once.
    pub trial: Trial,
    suspect: Option<Waiting>,
}

/// The part that waits for the others, and the joint failure until one of them has failed too.
type Waiting = Rc<RefCell<(Part, Option<Outcome>)>>;

/// What has become of the parts of a run.
#[derive(Default)]
pub(super) struct Settled {
    /// Each with what its stage is to learn.
    pub done: Vec<(Part, Outcome)>,
    /// Each is to be made again, alone.
    pub again: Vec<Part>,
}

impl Aspect {
    pub(super) fn goes_with(self, other: Aspect) -> bool {
        match (self, other) {
            // All others take the tracer, which ends whatever the test leaves.
            (Aspect::Leftovers, it) | (it, Aspect::Leftovers) => it == Aspect::Environment,
            _ => self != other,
        }
    }
}

/// The one run that does all that `parts` ask for.
pub(super) fn trial(parts: &[Part]) -> Trial {
    let mut joint = parts[likeliest(parts)].trial.clone();
    for Part { trial, .. } in parts {
        let new = trial.provocations.iter().filter(|it| !joint.has(it));
        joint.provocations.extend(new.cloned().collect::<Vec<_>>());
        joint.limit = joint.limit.max(trial.limit);
        joint.overtime = joint.overtime.max(trial.overtime);
        joint.linger = joint.linger.min(trial.linger);
    }
    joint
}

/// The index of the part that is most likely to fail a test, and that asks most of its run.
fn likeliest(parts: &[Part]) -> usize {
    let of = |aspect| parts.iter().position(|part| part.offer.aspect == Some(aspect));
    of(Aspect::Hold).or_else(|| of(Aspect::Faults)).unwrap_or(0)
}

pub(super) fn settle(mut parts: Vec<Part>, ran: Outcome) -> Settled {
    let mut settled = Settled::default();
    if parts.len() == 1 {
        let mut only = parts.remove(0);
        let suspect = only.offer.repeat.take().and_then(|repeat| repeat.suspect);
        suspect.iter().filter(|_| ran.failed()).for_each(|it| it.borrow_mut().1 = None);
        match suspect.and_then(Rc::into_inner).map(RefCell::into_inner) {
            Some((part, Some(failure))) => settled.done.push((part, failure)),
            Some((part, None)) => settled.again.push(part.alone(None)),
            None => {}
        }
        settled.done.push((only, ran));
        return settled;
    }
    // Where leaks are looked for, only a leak is a failure, and it takes a run of its own to say so.
    let is_about_leaks = parts.iter().any(|part| part.trial.has(&Provocation::Leftovers));
    let suspect = (ran.failed() && !is_about_leaks).then(|| parts.remove(likeliest(&parts)));
    let suspect = suspect.map(|part| Rc::new(RefCell::new((part, Some(ran.clone())))));
    // What else was done to the run may have led it past the place of a hold.
    let has_held = ran.trace.as_ref().is_none_or(|trace| trace.reached.iter().all(|&it| it));
    for part in parts {
        match ran.passed() && (has_held || part.offer.aspect != Some(Aspect::Hold)) {
            true => settled.done.push((part, ran.clone())),
            false => settled.again.push(part.alone(suspect.clone())),
        }
    }
    settled
}

impl Part {
    fn alone(mut self, suspect: Option<Waiting>) -> Part {
        let repeat = Repeat { trial: self.trial.clone(), suspect };
        (self.offer.aspect, self.offer.repeat) = (None, Some(repeat.into()));
        self
    }
}
