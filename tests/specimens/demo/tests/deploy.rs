use std::fs::{self, File};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

#[test]
fn the_job_drops_its_callers_lock() {
    let dir = Scratch::new("job");
    let lock = File::create(dir.0.join("caller.lock")).unwrap();
    lock.lock().unwrap();
    let mut job = demo::launch(&dir.0, lock, "cat").unwrap();

    let pid: u32 = loop {
        sleep(Duration::from_millis(50));
        let text = fs::read_to_string(dir.0.join("job.pid")).unwrap_or_default();
        if let Ok(pid) = text.trim().parse() {
            break pid;
        }
    };
    let fds = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let open = fds.filter_map(|fd| fs::read_link(fd.path()).ok());
    let held = open.filter(|file| file.ends_with("caller.lock")).count();
    let _ = job.wait();
    assert!(held == 0, "expected 0, got {held}");
}

#[test]
fn a_failed_check_closes_the_gate() {
    assert!(!demo::gate("exit 3").unwrap());
}

#[test]
fn history_is_whole_after_a_shallow_checkout() {
    let repo = Scratch::new("repo");
    let git = |arguments| demo::git(&repo.0, arguments).unwrap();
    git("init -q --template=");
    git("commit -qn --allow-empty -m release");
    git("commit -qn --allow-empty -m fix");

    let shallow = repo.0.join(".git/shallow");
    fs::write(&shallow, git("rev-parse HEAD")).unwrap();
    git("gc -q");
    fs::remove_file(&shallow).unwrap();
    assert_eq!(git("log --format=%s"), "fix\nrelease\n");
}

#[test]
fn subjects_are_first_lines() {
    assert_eq!(demo::subjects("fix\nin detail\n\nrelease\n"), ["fix", "release"]);
}

struct Scratch(PathBuf);

impl Scratch {
    fn new(name: &str) -> Scratch {
        let path = std::env::temp_dir().join(format!("demo-{name}-{}", std::process::id()));
        fs::create_dir(&path).unwrap();
        Scratch(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
