//! `.config/steadfast.toml`, from a hunt's side.

use crate::project::{KINDS, SURE, checkout, findings, hunt, report, sure_findings};
use crate::sample::{assert_has, expect};
use steadfast::Sandbox;

const FILE: &str = ".config/steadfast.toml";

fn accepting_the_sure_findings() -> String {
    let entry = |finding: &String| {
        let [test, _, id] = finding.split(' ').collect::<Vec<_>>()[..] else { unreachable!() };
        format!("[[accepted]]\nid = '{id}'\ntest = 'kinds {test}'\nreason = 'known'\n")
    };
    sure_findings().iter().map(entry).collect()
}

#[test]
fn accepted_findings_survive_edits_and_a_move_and_a_new_one_fails() {
    let original = checkout();
    original.write(FILE, accepting_the_sure_findings()).commit("Accept what is known");
    let repo = original.clone_as("another place/deeper");
    repo.write(KINDS, format!("// New lines.\n\n{}", repo.read(KINDS).replace("it is", "it was")));
    repo.write("Cargo.toml", repo.read("Cargo.toml").replace("1.2.3", "2.0.0"));
    expect(0, &mut hunt(&repo, SURE));
    assert_eq!(findings(&report(&repo)), sure_findings());

    let another = "assert!(Command::new(\"true\").status().is_ok_and(|it| it.success()))";
    repo.write(KINDS, repo.read(KINDS) + &format!("#[test]\nfn reaps_another() {{ {another} }}\n"));
    expect(1, &mut hunt(&repo, "reaps --only signals"));
}

#[test]
fn an_entry_is_reported_once_its_test_is_fixed() {
    let repo = checkout();
    repo.write(FILE, format!("only = ['signals']\n{}", accepting_the_sure_findings()));
    repo.write(KINDS, repo.read(KINDS).replace(".status().unwrap().success()", ".spawn().is_ok()"));
    let printed = expect(0, &mut hunt(&repo, "reaps"));
    assert_has(&printed, "no longer matches: `kinds reaps_a_child` was hunted without it");
    assert_eq!(printed.matches("no longer matches").count(), 1, "the other test was not hunted");
    assert_has(&expect(0, &mut hunt(&repo, "reaps --only network")), "not matched: 6628837629;");
}

#[test]
fn defaults_and_own_conditions_apply_and_flags_override_them() {
    let repo = checkout();
    repo.write(KINDS, "#[test]\nfn mode() { assert!(std::env::var(\"MODE\").is_err()) }\n");
    let condition = "[[condition]]\nname = 'strict'\nenv.MODE = 'strict'\nfix = 'Clear MODE.'";
    repo.write(FILE, format!("seed = 77\nonly = ['custom']\n{condition}"));
    assert_has(&expect(1, &mut hunt(&repo, "")), "Clear MODE.");
    assert_eq!(report(&repo)["seed"], 77);
    expect(0, &mut hunt(&repo, "--seed 5 --without strict --partial"));
    assert_eq!(report(&repo)["seed"], 5);
}

#[test]
fn an_own_condition_can_wrap_and_unset_and_its_values_stay_out_of_the_report() {
    let sandbox = Sandbox::new();
    let condition = "[[condition]]\nname = 'wrapped'\nwrapper = ['env', 'WRAPPED=1']\n\
        unset = ['USUAL']\nenv.TOKEN = 'hunter2'";
    sandbox.write(FILE, condition);
    sandbox.set_env("USUAL", "1");
    let mut hunt = sandbox.command(env!("CARGO_BIN_EXE_xtask"));
    hunt.args(["flake-hunt", "--only=custom", "--report=report.json", "--", "sh", "-c"]);
    assert_has(&expect(1, hunt.arg(r#"[ "$WRAPPED,$USUAL,${#TOKEN}" != 1,,7 ]"#)), "`wrapped`");
    assert!(!sandbox.read("report.json").contains("hunter2"));
    expect(1, sandbox.command(env!("CARGO_BIN_EXE_xtask")).args(["replay", "report.json"]));
}

#[test]
fn a_mistake_stops_the_hunt_before_the_build() {
    let repo = checkout();
    repo.write(FILE, "jobs = 2\nwithout = ['umask-77']\n");
    let printed = expect(2, &mut hunt(&repo, ""));
    assert_has(
        &printed,
        "steadfast.toml:2: unknown family or condition `umask-77`; did you mean `umask-077`?",
    );
    assert!(!repo.path().join("target").exists());
}
