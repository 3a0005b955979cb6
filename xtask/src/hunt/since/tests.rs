//! Real repositories, with the suite that a build of them would give.

use crate::frameworks::{Suite, Target};
use steadfast_fixtures::{Repo, Sandbox};

const CORE: &str = "mod parse;
#[path = \"odd/place.rs\"]
mod moved;
#[cfg(test)]
mod tests {
    #[test]
    fn first() {
        step(\"}\");
        step(2);
    }
    fn helper() {}
    #[rstest]
    #[case(1)]
    fn cases(#[case] n: u8) {}
    proptest! {
        #[test]
        fn property(n in 0..9) {}
    }
    table!(row_a, 1);
    table!(row_b, 2);
}
";

const CORE_TESTS: [&str; 7] = [
    "moved::far",
    "parse::deep::leaf",
    "tests::cases::case_1",
    "tests::first",
    "tests::property",
    "tests::row_a",
    "tests::row_b",
];

/// `app` needs `core` through `mid`, and `testkit` for its tests; `top` needs `app`.
fn workspace() -> Repo {
    let repo = Sandbox::new().repo("a repo");
    let root = "[workspace]\n[workspace.dependencies]\ncore = { path = 'core' }";
    repo.write("rust/Cargo.toml", root);
    for (package, needs) in [
        ("core", ""),
        ("testkit", ""),
        ("unhunted", ""),
        ("mid", "[dependencies]\ncore.workspace = true"),
        ("top", "[dependencies]\napp.path = '../app'"),
        (
            "app",
            "target.'cfg(unix)'.dependencies.mid.path = '../mid'\ndev-dependencies.testkit.path = '../testkit'",
        ),
    ] {
        repo.write(format!("rust/{package}/Cargo.toml"), needs);
        repo.write(format!("rust/{package}/src/lib.rs"), format!("#[test]\nfn {package}() {{}}\n"));
    }
    repo.write("rust/core/src/lib.rs", CORE).write("rust/core/src/parse.rs", "mod deep;\n");
    repo.write("rust/core/src/parse/deep/mod.rs", "#[test]\nfn leaf() {}\n");
    repo.write("rust/core/src/odd/place.rs", "#[test]\nfn far() {}\n");
    repo.commit("base");
    repo.branch("base");
    repo
}

fn tiers(repo: &Repo, revision: &str) -> anyhow::Result<Vec<String>> {
    let root = repo.path().join("rust");
    let target = |package: &str| {
        let tests = if package == "core" { &CORE_TESTS[..] } else { &[package] };
        let mut target = Target::simulated(package, tests);
        target.source_file = root.join(package).join("src/lib.rs");
        target.directory = root.join(package);
        target
    };
    let targets = ["app", "core", "top"].map(target).into();
    let (members, outputs) =
        (vec![root.join("unhunted"), root.clone()], vec![root.join("report.json")]);
    let suite = Suite { root: root.clone(), members, outputs, ..Suite::simulated(targets) };
    let names = |tier: Vec<(usize, usize)>| {
        let names = tier.into_iter().map(|(at, test)| suite.targets[at].tests[test].as_str());
        names.collect::<Vec<_>>().join(" ")
    };
    Ok(super::tiers(&suite, revision)?.into_iter().map(names).collect())
}

#[test]
fn an_edit_puts_its_test_first() {
    let repo = workspace();
    for (file, from, to, first) in [
        ("lib.rs", "step(2)", "step(3)", "tests::first"),
        ("lib.rs", "        step(2);\n", "", "tests::first"),
        ("lib.rs", "    #[case(1)]\n", "    #[case(1)]\n    #[case(2)]\n", "tests::cases::case_1"),
        ("lib.rs", "0..9", "0..99", "tests::property"),
        ("lib.rs", "row_b, 2", "row_b, 3", "tests::row_b"),
        ("lib.rs", "    fn helper() {}\n", "", ""),
        ("parse/deep/mod.rs", "{}", "{ }", "parse::deep::leaf"),
        ("odd/place.rs", "{}", "{ }", "moved::far"),
    ] {
        let file = format!("rust/core/src/{file}");
        let before = repo.read(&file);
        repo.write(&file, before.replace(from, to));
        assert_eq!(tiers(&repo, "base").unwrap()[0], first, "{from}");
        repo.write(&file, before);
    }
}

#[test]
fn then_come_its_file_and_whatever_depends_on_it() {
    let repo = workspace();
    repo.write("rust/core/src/lib.rs", CORE.replace("step(2)", "step(3)")).commit("edit");
    let expected = [
        "tests::first",
        "tests::cases::case_1 tests::property tests::row_a tests::row_b",
        "app moved::far parse::deep::leaf top",
    ];
    assert_eq!(tiers(&repo, "base").unwrap(), expected);
}

#[test]
fn a_file_reaches_what_is_built_with_its_package_or_everything_if_it_has_none() {
    let everything = format!("app {} top", CORE_TESTS.join(" "));
    for (file, affected) in [
        ("rust/report.json", ""),
        ("rust/unhunted/src/more.rs", ""),
        ("rust/src/of_the_root_package.rs", ""),
        ("rust/Cargo.lock", ""),
        ("rust/top/target/CACHEDIR.TAG", ""),
        ("rust/top/tests/dätä \"1\".txt", "top"),
        ("rust/mid/build.rs", "app top"),
        ("rust/testkit/data", "app"),
        ("rust/.cargo/config.toml", &everything),
        (".cargo/config.toml", &everything),
        ("rust/testdata/project/Cargo.toml", &everything),
        ("golden/output.txt", &everything),
    ] {
        let repo = workspace();
        repo.write(file, "");
        assert_eq!(tiers(&repo, "base").unwrap(), ["", "", affected], "{file}");
    }
}

#[test]
fn later_commits_of_the_other_branch_do_not_count() {
    let repo = workspace();
    repo.checkout_new("theirs").write("rust/core/src/lib.rs", "").commit("theirs");
    repo.checkout("base").write("rust/top/src/lib.rs", "#[test]\nfn top() { }\n").commit("ours");
    assert_eq!(tiers(&repo, "theirs").unwrap(), ["top", "", ""]);
}

#[test]
fn a_revision_that_cannot_be_reached_says_why() {
    let repo = workspace();
    repo.write("README.md", "").commit("second");
    let error = |repo: &Repo, revision| format!("{:#}", tiers(repo, revision).unwrap_err());
    assert!(error(&repo, "bsae").contains("`bsae`: git knows no such revision"));
    assert!(error(&repo, "--output=x").contains("no such revision"));
    assert!(error(&repo.clone_as("clone"), "base").contains("did you mean `origin/base`?"));
    assert!(error(&repo.shallow_clone("shallow", 1), "HEAD~1").contains("fetch-depth: 0"));
}
