//! Where a project is to get the `steadfast` crate from.

use anyhow::{Context, Result, bail};
use cargo_metadata::Metadata;
use std::path::{Path, PathBuf};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Where steadfast comes from, if not from where this program did")]
pub(super) struct Source {
    /// A checkout of steadfast
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    path: Option<PathBuf>,
    /// A git repository of steadfast
    #[arg(long, value_name = "URL")]
    git: Option<String>,
}

impl Source {
    /// The keys of the dependency, such as `path = ".."`, for the package in the folder `package`.
    /// `is_shared` tells that the workspace has it among its own.
    pub(super) fn pairs(
        &self,
        package: &Path,
        metadata: &Metadata,
        is_shared: bool,
    ) -> Result<Vec<String>> {
        let by_path = |runner: PathBuf| Ok(vec![pair("path", &nearby(&runner, package))]);
        if let Some(url) = &self.git {
            return Ok(vec![pair("git", url)]);
        }
        if let Some(folder) = &self.path {
            let missing = || format!("{} is no checkout of steadfast", folder.display());
            return by_path(runner_in(folder).with_context(missing)?);
        }
        if is_shared {
            return Ok(vec!["workspace = true".to_owned()]);
        }
        // Our crates must all come from one place, or their types would not match.
        let used = metadata.workspace_packages().into_iter().flat_map(|it| &it.dependencies);
        let ours = ["steadfast", "steadfast-fixtures", "cargo-steadfast"];
        for sibling in used.filter(|it| ours.contains(&it.name.as_str())) {
            let source = sibling.source.as_ref().map(ToString::to_string).unwrap_or_default();
            if let Some(url) = source.strip_prefix("git+") {
                return Ok(by_git(url));
            }
            let checkout = sibling.path.as_ref().and_then(|path| path.parent());
            if let Some(runner) = checkout.and_then(|it| runner_in(it.as_std_path())) {
                return by_path(runner);
            }
        }

        let built_in = Path::new(env!("CARGO_MANIFEST_DIR"));
        let is_below = |folder: &str| built_in.ancestors().any(|it| it.ends_with(folder));
        match built_in.parent().and_then(runner_in) {
            _ if is_below("registry/src") => Ok(vec![pair("version", env!("CARGO_PKG_VERSION"))]),
            // What `cargo install --git` checks out is a cache, which cargo may delete.
            Some(runner) if !is_below("git/checkouts") => by_path(runner),
            _ => bail!("say where steadfast comes from, with --git URL or --path DIR"),
        }
    }
}

fn pair(key: &str, value: &str) -> String {
    format!("{key} = {}", toml::Value::from(value))
}

/// `url` is as cargo's metadata gives it, with perhaps `?branch=..`, `?tag=..` or `?rev=..`.
fn by_git(url: &str) -> Vec<String> {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let revision = query.split_once('=').map(|(key, value)| {
        pair(key, &percent_encoding::percent_decode_str(value).decode_utf8_lossy())
    });
    [pair("git", url)].into_iter().chain(revision).collect()
}

/// The folder of the `steadfast` crate, given that folder or the checkout.
fn runner_in(folder: &Path) -> Option<PathBuf> {
    let name = |folder: &Path| {
        let manifest: toml::Table =
            std::fs::read_to_string(folder.join("Cargo.toml")).ok()?.parse().ok()?;
        Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
    };
    let folders = [folder.to_owned(), folder.join("harness")];
    folders.into_iter().find(|it| name(it).as_deref() == Some("steadfast"))?.canonicalize().ok()
}

/// `target` as seen from `from`: a relative path, unless they share only the root.
fn nearby(target: &Path, from: &Path) -> String {
    let shared = from.ancestors().enumerate().find_map(|(ups, folder)| {
        let rest = target.strip_prefix(folder).ok().filter(|_| folder.parent().is_some())?;
        Some(Path::new(&"../".repeat(ups)).join(rest))
    });
    shared.unwrap_or_else(|| target.into()).display().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_neighbour_gets_a_relative_path() {
        let from = |folder| nearby("/code/steadfast/harness".as_ref(), Path::new(folder));
        assert_eq!(from("/code/app/core"), "../../steadfast/harness");
        assert_eq!(from("/srv/app"), "/code/steadfast/harness");
    }

    #[test]
    fn a_git_source_keeps_its_revision() {
        assert_eq!(by_git("file:///a?branch=x%2Fy"), [r#"git = "file:///a""#, r#"branch = "x/y""#]);
    }
}
