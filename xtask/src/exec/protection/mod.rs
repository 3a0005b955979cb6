//! Keeping a run from changing the user's checkout, repository and home directory.
//!
//! A keeper confines itself once, when it starts, and every test that it runs inherits that.

mod destroyed;
mod folders;
mod landlock;
mod namespace;
mod overlay;
mod parts;
mod refusal;
mod tree;

pub(super) use folders::Folders;
pub(super) use namespace::map_ids;
pub(super) use overlay::{Overlay, View};
pub(super) use refusal::looks_refused;

use crate::model::Protection;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What a keeper is told before its first job.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Confinement {
    pub protection: Protection,
    pub folders: Folders,
    /// Where this keeper alone may make a folder for its overlays.
    pub layers: PathBuf,
}

impl Confinement {
    /// Confines this process, which must have one thread. `have_ids_mapped` gets a process outside
    /// to call [`map_ids`] on this one.
    pub(super) fn enter(
        self,
        have_ids_mapped: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Overlay>> {
        match self.protection {
            Protection::Overlay => {
                namespace::enter(have_ids_mapped)?;
                return Overlay::new(self.folders, &self.layers).map(Some);
            }
            Protection::Landlock => landlock::restrict(&self.folders, &[])?,
            Protection::LandlockWithBuilds => {
                landlock::restrict(&self.folders, &self.folders.builds)?;
            }
            Protection::None => {}
        }
        Ok(None)
    }
}
