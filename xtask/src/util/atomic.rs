//! Replacing a file in one step, so that a kill or a full disk leaves the earlier one whole.

use anyhow::{Context, Result};
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub(crate) type Sink<'a> = BufWriter<&'a File>;

pub(crate) fn write(path: &Path, fill: impl FnOnce(&mut Sink) -> io::Result<()>) -> Result<()> {
    replace(path, fill).with_context(|| {
        format!(
            "cannot write {}, so any earlier file there is as it was; \
             make room or choose another place",
            path.display()
        )
    })
}

/// Finds out before a long job whether its result can be written.
pub(crate) fn check(path: &Path) -> Result<()> {
    let probe = || match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Ok(()),
        _ => draft_beside(path).map(drop),
    };
    probe().with_context(|| format!("cannot write {}; choose another place", path.display()))
}

/// The real place of `path`, and a new file in its folder.
fn draft_beside(path: &Path) -> io::Result<(PathBuf, NamedTempFile)> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(Path::new("/"));
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new()
        .prefix(".steadfast-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    Ok((path, draft))
}

fn replace(path: &Path, fill: impl FnOnce(&mut Sink) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &File| {
        let mut sink = BufWriter::new(file);
        fill(&mut sink)?;
        sink.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
    };
    // A rename would put a plain file in the place of `/dev/null` or a pipe.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fill(&File::options().write(true).open(path)?);
    }
    let (path, draft) = draft_beside(path)?;
    fill(draft.as_file())?;
    draft.as_file().sync_data()?;
    draft.persist(&path)?;
    Ok(())
}
