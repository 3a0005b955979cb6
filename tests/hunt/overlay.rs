//! Under an overlay a test can write what it likes, sees what it would under cargo, and leaves
//! nothing.

use crate::machine::{Machine, add_hunt, checkout, has_overlays, hunt_harmlessly};
use rstest::rstest;
use std::os::unix::net::UnixListener;
use steadfast_tests::hunt::finish;
use steadfast_tests::hunter;

/// It passes only if the run before it left no trace.
const WRECKS_EVERYTHING: &str = "set -e; grep -q 3 untracked; grep -q precious ~/.apprc
    [ ! -e new ]; echo > new; echo > ~/.apprc; chmod 700 .
    rm -r src untracked .git; mkdir src; [ ! -e src/deep ]";

/// Mounts, then hunts as an ordinary user, who cannot undo those mounts.
const WITH_MOUNTS: &str = r#"set -e; eval "$MOUNTS"; cd "$PWD"
    exec unshare -U --map-user=1000 --map-group=1000 "$@""#;

#[rstest]
#[case::plain("")]
#[case::mounts_inside(
    r#"mkdir "$OUTSIDE/volume"; cp -r src/. "$OUTSIDE/volume"; cp ~/.apprc "$OUTSIDE/rc"
    mount --bind "$OUTSIDE/volume" 'a volume, mounted'; mount --bind "$OUTSIDE/rc" ~/.apprc"#
)]
#[case::all_on_an_overlay_as_in_a_container(
    r#"cd "$OUTSIDE"; mkdir u w tmp; o=userxattr,upperdir=u,workdir=w
    mount -t overlay -o "$o,lowerdir=$OLDPWD/.." overlay tmp; cd tmp/checkout
    export TMPDIR=$OUTSIDE/tmp"#
)]
fn each_run_starts_from_the_users_files(#[case] mounts: &str) {
    if !has_overlays() {
        return;
    }
    let hunter = hunter!();
    let repo = checkout(&hunter);
    repo.write("a volume, mounted/deep/file", "1");
    // A folder beside a mount point is a mount point itself, and can be emptied but not removed.
    let inside = "set -e; grep -q precious ~/.apprc; echo > ~/.apprc; rm untracked a*/deep/file
        rm -r src/deep";
    let script = if mounts.contains("--bind") { inside } else { WRECKS_EVERYTHING };
    let mut command = hunter.sandbox.command("unshare");
    command.args(["-Urm", "sh", "-c", WITH_MOUNTS, "sh", hunter.program]).env("MOUNTS", mounts);
    add_hunt(&mut command, &hunter, &repo, "-j1 --only git", &["sh", "-c", script]);
    let hunted = hunt_harmlessly(&hunter, command);
    assert_eq!(hunted.tests()[0]["verdict"], "steady", "{}", hunted.printed);
}

#[test]
fn a_linked_work_tree_is_protected_with_its_repository_and_the_other_trees() {
    if !has_overlays() {
        return;
    }
    let hunter = hunter!();
    let repo = checkout(&hunter);
    repo.git(["worktree", "add", "../linked"]);
    repo.git(["worktree", "add", "../other"]);
    let script = "git tag new && rm ../checkout/untracked ../other/tracked tracked";
    let mut command = Machine::Open.on_script(&hunter, &repo, "--only network", script);
    command.current_dir(hunter.sandbox.path().join("linked"));
    assert_eq!(hunt_harmlessly(&hunter, command).tests()[0]["verdict"], "steady");
}

#[test]
fn a_test_keeps_its_user_and_that_users_powers() {
    let hunter = hunter!();
    let script =
        r#"id -u; id -g; stat -c '%u %g %a' . ~; f=$(mktemp); chown 1:1 "$f" 2>&-; echo $?"#;
    let repo = checkout(&hunter);
    let (_, expected) = finish(repo.command("sh").args(["-c", script]));
    let script = format!(r#"({script}) > "$OUTSIDE/seen""#);
    hunter.hunt(Machine::Open.on_script(&hunter, &repo, "-j1 --only network", &script));
    assert_eq!(hunter.witnessed("seen"), expected);
}

#[test]
fn a_server_with_its_socket_in_home_can_be_reached() {
    const NAME: &str = "overlay::a_server_with_its_socket_in_home_can_be_reached";
    if let Some(socket) = std::env::var_os("SOCKET") {
        std::os::unix::net::UnixStream::connect(socket).unwrap();
        // Only an overlay lets this pass every time.
        return std::fs::remove_file("untracked").unwrap();
    }
    if !has_overlays() {
        return;
    }
    let hunter = hunter!();
    let socket = hunter.sandbox.home().join("s");
    let Ok(_server) = UnixListener::bind(&socket) else {
        return steadfast_tests::tools::skipped("it needs a short TMPDIR");
    };
    let this = std::env::current_exe().unwrap();
    let mut command = hunter.command("");
    command.env("SOCKET", socket);
    let words = [this.to_str().unwrap(), "--exact", NAME];
    add_hunt(&mut command, &hunter, &checkout(&hunter), "--only network", &words);
    assert_eq!(hunt_harmlessly(&hunter, command).tests()[0]["verdict"], "steady");
}
