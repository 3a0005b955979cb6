//! Keeping the values of secret variables out of everything that is shown or stored.
//!
//! A value becomes a placeholder that names its variable, such as `[secret:API_TOKEN]`, so that a
//! replay can put it back from its own environment. This process's environment is known from the
//! start; [`learn`] adds variables that only the tests get.

mod placeholder;
mod search;
#[cfg(test)]
mod tests;
mod variables;

pub(crate) use placeholder::{Part, parts};

use anyhow::Result;
use search::Secrets;
use std::env;
use std::ffi::OsStr;
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard};

static KNOWN: LazyLock<RwLock<Secrets>> = LazyLock::new(|| {
    let mut secrets = Secrets::default();
    secrets.learn(env::vars_os());
    RwLock::new(secrets)
});

fn known() -> RwLockReadGuard<'static, Secrets> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, this process also masks those of `variables` that are secret.
pub(crate) fn learn(variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) {
    KNOWN.write().unwrap_or_else(PoisonError::into_inner).learn(variables);
}

/// Whether there is anything to mask.
pub(crate) fn any_known() -> bool {
    !known().is_empty()
}

/// Masks whole values, plain or escaped. [`restore`] undoes it.
///
/// Call it on text that is about to be cut, split or normalised, and on text that a replay needs.
pub(crate) fn mask_whole(text: &str) -> String {
    known().mask_whole(text)
}

/// Masks whole values, and what is left of a value that was cut. For text that is only read.
pub(crate) fn mask(text: &str) -> String {
    known().mask(text)
}

/// Puts back the values that the variables have here.
pub(crate) fn restore(text: &str) -> Result<String> {
    placeholder::restore(text, |name| env::var(name).ok().or_else(|| known().value_of(name)))
}
