//! Tests that use one path or one port.

use super::overlap::{Overlap, Window, crossed, nested};
use super::{FEW, MOST_GUESTS, Others, Participant};
use crate::model::{Act, ObjectKind, Side, Step};
use crate::stages::timing::score::WHOLE_SHAPE;
use crate::stages::timing::test_run::TestRun;
use crate::stages::timing::{rank, words};
use std::collections::HashMap;

/// The files and ports that the test names, as another test in its process would name them.
pub(super) fn shared<'a>(run: &TestRun<'a>) -> HashMap<String, Vec<&'a Step>> {
    let (pid, mut names) = (run.recording.pid.to_string(), HashMap::<_, Vec<_>>::new());
    for &step in &run.steps {
        let Some(object) =
            step.object.as_ref().filter(|o| matches!(o.kind, ObjectKind::File | ObjectKind::Port))
        else {
            continue;
        };
        if !object.id.starts_with("/proc/") && !object.id.starts_with("/dev/") {
            let name = object.id.strip_prefix(&run.recording.temp_dir).unwrap_or(&object.id);
            names.entry(name.replace(&pid, "<pid>")).or_default().push(step);
        }
    }
    names
}

fn changes_for_all(step: &Step) -> bool {
    use Act::*;
    matches!(step.act(), Create | Write | Rename | Remove | Alter | Lock | Bind) && !step.failed()
}

/// Whether it can disturb another user of the name. Most suites have a directory that every test
/// makes if it is missing, and that is no clash unless one of them removes it.
fn disturbs(step: &Step) -> bool {
    changes_for_all(step) && !step.syscall.starts_with("mkdir")
}

pub(super) fn overlaps(host: (usize, &Participant), others: &Others) -> Vec<Overlap> {
    let mut names: Vec<_> = host.1.names.iter().collect();
    names.sort_by_key(|(_, steps)| steps[0].began);
    let mut overlaps = Vec::new();
    for (name, steps) in names {
        let changes = |steps: &[&'_ Step]| steps.iter().any(|step| disturbs(step));
        let clashes = |guest: &&(usize, Participant)| {
            guest.1.names.get(name).is_some_and(|theirs| changes(steps) || changes(theirs))
        };
        let guests: Vec<_> = others.iter().copied().filter(clashes).take(MOST_GUESTS).collect();
        let Some(&nearest) = guests.first() else { continue };
        let marks = |step: &&&Step| {
            words::is_notable(step) && step.act() != Act::Close && rank::can_pause_at(step)
        };
        for (place, &step) in steps.iter().filter(marks).take(FEW * 2).enumerate() {
            // A change to a shared name is a whole shape, and a look at one a part. Earlier steps
            // come first, since they leave the most to be disturbed.
            let score = if changes_for_all(step) { 86 } else { 50 } - 4 * place as u32;
            let window = Window { score, step, side: Side::After };
            overlaps.push(nested(host, window, &guests));
            let theirs = nearest.1.names[name].iter().copied().filter(|step| changes_for_all(step));
            for second in theirs.take(if place < FEW { 2 } else { 0 }) {
                overlaps.push(crossed(
                    host,
                    window,
                    nearest,
                    Window { score: WHOLE_SHAPE, step: second, side: Side::After },
                ));
            }
        }
    }
    overlaps
}
