//! Which tests are brought together, given what each does alone.

use super::{Overlap, overlaps};
use crate::model::{Act, Recording, Until};
use crate::stages::timing::score::WHOLE_SHAPE;
use crate::stages::timing::test_run::TestRun;

fn planned(scripts: &[&str]) -> Vec<Overlap> {
    let record = |script| Recording::made_up(&format!("test start\n{script}"));
    let recordings: Vec<_> = scripts.iter().map(record).collect();
    overlaps(
        &recordings
            .iter()
            .map(|recording| Some(TestRun::new(recording, "test")))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn only_tests_that_share_a_file_are_overlapped_on_it() {
    let (shared, own) = ("test create /tmp/out\ntest read /tmp/out", "test create /tmp/own");
    let best = &planned(&[shared, own, shared])[0];
    assert!(best.score >= WHOLE_SHAPE);
    assert_eq!(best.tests(), [0, 2]);
    let pauses = best.pauses();
    let site = pauses[0].site().unwrap();
    assert_eq!((site.call.act, site.call.target.as_str()), (Act::Create, "out"));
    assert_eq!(pauses[1].site().unwrap().call.actor.origin, 2, "the second of two in that run");
    assert_eq!(pauses[1].until, Until::Reached(site.clone()));
}

#[test]
fn a_directory_that_every_test_makes_is_a_clash_only_if_one_removes_it() {
    let makes = "test create /tmp/all by=mkdir";
    assert!(planned(&[makes, makes]).iter().all(|overlap| overlap.score < WHOLE_SHAPE / 2));
    assert!(planned(&[makes, "test remove /tmp/all"])[0].score >= WHOLE_SHAPE);
}

#[test]
fn a_file_that_two_tests_share_comes_before_one_that_all_do() {
    let (all, two) = ("test create /tmp/log", "test create /tmp/log\ntest create /tmp/out");
    assert_eq!(planned(&[all, two, all, two])[0].tests(), [1, 3]);
}

#[test]
fn tests_that_only_read_one_file_are_a_guess() {
    let reads = "test open /data/input\ntest read /data/input";
    assert!(planned(&[reads, reads]).iter().all(|overlap| overlap.score < WHOLE_SHAPE / 2));
}

#[test]
fn all_others_run_while_a_test_has_changed_its_process() {
    for change in ["test chdir /tmp/elsewhere", "test set_env MODE\ntest look /tmp/a"] {
        let best = &planned(&["test look /a", change, "test look /b"])[0];
        assert!(best.score >= WHOLE_SHAPE, "{change}");
        assert_eq!((best.host, best.tests()), (1, vec![0, 1, 2]), "{change}");
    }
}

#[test]
fn a_lock_is_overlapped_with_another_tests_fork() {
    let locks = "test lock /tmp/db.lock\ntest close /tmp/db.lock";
    let best = &planned(&["test look /a", locks, "test spawn tool\ntool start"])[0];
    assert_eq!((best.host, &best.guests[..]), (1, &[2][..]));
    assert!(best.pauses()[0].moment.starts_with("between its fork and its exec"));
}
