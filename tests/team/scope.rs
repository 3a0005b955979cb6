//! `--shard` and `--since`.

use crate::project::{KINDS, SURE, checkout, findings, hunt, names, report, sure_findings};
use crate::sample::{assert_has, expect, merge, read};

#[test]
fn merged_shards_find_what_one_hunt_finds() {
    let repo = checkout();
    let shard = |index| {
        hunt(&repo, &format!("{SURE} --shard {index}/4")).output().unwrap();
        report(&repo)
    };
    let shards = [1, 2, 3, 4].map(shard);
    // Fixed for ever. The polluter and its victim are apart, and one shard is empty.
    let expected: [&[&str]; 4] =
        [&["adds"], &["reaps_a_child", "turns_verbose_on"], &["is_quiet_by_default"], &[]];
    assert_eq!(shards.each_ref().map(names), expected);

    expect(1, &mut merge(repo.sandbox(), &shards));
    let merged = read(repo.sandbox(), "merged.json");
    expect(1, &mut hunt(&repo, SURE));
    let whole = report(&repo);
    assert_eq!(names(&merged), names(&whole));
    assert_eq!([findings(&merged), findings(&whole)], [sure_findings(), sure_findings()]);
}

#[test]
fn with_nothing_changed_nothing_is_hunted() {
    let repo = checkout();
    expect(0, &mut hunt(&repo, "--since HEAD"));
    assert_eq!(names(&report(&repo)), [""; 0]);
    assert_has(&expect(2, &mut hunt(&repo, "--since nowhere")), "no such revision");
}

#[test]
fn a_new_test_goes_through_the_plan_before_the_others_begin() {
    let repo = checkout();
    let log = repo.sandbox().path().join("log");
    let logging = |name: &str| {
        let open = format!("fs::File::options().append(true).create(true).open({log:?}).unwrap()");
        format!(
            "#[test]\nfn {name}() {{ std::io::Write::write_all(&mut {open}, b\"{name}\\n\").unwrap(); }}\n"
        )
    };
    repo.write(KINDS, repo.read(KINDS) + &logging("logs_earlier")).commit("Add a test");
    repo.write(KINDS, repo.read(KINDS) + &logging("logs_later"));
    expect(0, &mut hunt(&repo, "logs --only signals --since HEAD"));
    let log = repo.sandbox().read("log");
    let mut order: Vec<_> = log.lines().collect();
    order.dedup();
    assert_eq!(order, ["logs_later", "logs_earlier"]);
}
