//! Where a hunt's report goes, and which earlier one it goes on from.
//!
//! Unless the user names a file, each hunt has a folder of its own, `hunts/TIME-SELECTION/`, which
//! no other hunt writes. Replay commands point there. `report.json` is a copy of the last saved.

use crate::model::Report;
use crate::util::secrets;
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const REPORT: &str = "report.json";
const HUNTS: &str = "hunts";

#[derive(Clone, Debug)]
pub(crate) struct ReportFile {
    path: PathBuf,
    /// The folder that it shares with other hunts, unless the user named the file.
    shared: Option<PathBuf>,
    selection: String,
}

impl ReportFile {
    /// The file that the user `named`, or else a new one below `folder`.
    ///
    /// `selection` is any text that is the same for two hunts when one can go on from the other.
    pub(crate) fn new(named: Option<&Path>, folder: &Path, selection: &str) -> Result<ReportFile> {
        let digest = Sha256::digest(secrets::mask_whole(selection));
        let selection: String = digest.iter().take(4).map(|byte| format!("{byte:02x}")).collect();
        if let Some(path) = named {
            return Ok(ReportFile { path: path.to_owned(), shared: None, selection });
        }
        let own = new_folder(&folder.join(HUNTS), &selection).with_context(|| {
            format!("cannot write in {}; choose another place with --report", folder.display())
        })?;
        Ok(ReportFile { path: own.join(REPORT), shared: Some(folder.to_owned()), selection })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The files and folders that this hunt and earlier ones write.
    pub(crate) fn places(&self) -> Vec<PathBuf> {
        let shared = self.shared.iter().flat_map(|it| [it.join(REPORT), it.join(HUNTS)]);
        shared.chain([self.path.clone()]).collect()
    }

    pub(crate) fn save(&self, report: &mut Report) -> Result<()> {
        report.selection = Some(self.selection.clone());
        let newest = self.shared.as_ref().map(|folder| folder.join(REPORT));
        report.save(&self.path, newest.as_deref())
    }

    /// The report that `--resume` goes on from: the named one, or the newest of this selection.
    pub(crate) fn earlier(&self) -> Result<Option<Report>> {
        let Some(folder) = &self.shared else {
            return self.path.exists().then(|| Report::load(&self.path)).transpose();
        };
        let hunts = fs::read_dir(folder.join(HUNTS)).into_iter().flatten().flatten();
        let ours = hunts.filter(|it| it.file_name().to_string_lossy().contains(&self.selection));
        // A CI cache may have brought back nothing but the copy.
        let mut files: Vec<_> = (ours.map(|hunt| hunt.path()).chain([folder.clone()]))
            .map(|folder| folder.join(REPORT))
            .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file)))
            .collect();
        files.sort();
        for (_, file) in files.iter().rev() {
            let report = Report::load(file)?;
            if report.selection.as_ref() == Some(&self.selection) {
                return Ok(Some(report));
            }
        }
        Ok(None)
    }
}

fn new_folder(hunts: &Path, selection: &str) -> std::io::Result<PathBuf> {
    fs::create_dir_all(hunts)?;
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let name = format!("{}-{selection}", time.replace(['-', ':'], ""));
    let (mut folder, mut number) = (hunts.join(&name), 1);
    loop {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => return made.map(|()| folder),
        }
        folder = hunts.join(format!("{name}-{number}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;
    use crate::model::sample::{flaky, report};

    /// A hunt that finds one test flaky.
    fn hunt(folder: &Path, selection: &str, test: &str) -> ReportFile {
        let file = ReportFile::new(None, folder, selection).unwrap();
        file.save(&mut report([flaky(test, Kind::Leak, "x")])).unwrap();
        file
    }

    #[test]
    fn each_hunt_keeps_its_report_and_the_usual_path_has_the_newest() {
        let folder = tempfile::tempdir().unwrap();
        let [first, _] = ["first", "second"].map(|test| hunt(folder.path(), "all", test));
        let kept = &Report::load(first.path()).unwrap().tests[0];
        assert_eq!(kept.name, "first");
        assert!(kept.findings[0].replay.contains(first.path().to_str().unwrap()));
        assert_eq!(Report::load(&folder.path().join(REPORT)).unwrap().tests[0].name, "second");
    }

    #[test]
    fn resume_finds_the_newest_hunt_of_the_same_selection() {
        let folder = tempfile::tempdir().unwrap();
        let earlier = |selection| {
            let file = ReportFile::new(None, folder.path(), selection).unwrap();
            file.earlier().unwrap().map(|report| report.tests[0].name.clone())
        };
        for (selection, test) in [("lib", "old"), ("lib", "new"), ("bin", "other")] {
            hunt(folder.path(), selection, test);
        }
        assert_eq!(earlier("lib").as_deref(), Some("new"));
        assert_eq!(earlier("doc"), None);
        fs::remove_dir_all(folder.path().join(HUNTS)).unwrap();
        assert_eq!(earlier("bin").as_deref(), Some("other"));
    }
}
