//! Telling from a binary's strings whether it can ask for an environment variable.

use memchr::memmem;
use object::{Object, ObjectSection, ReadCache};
use std::fs::File;
use std::path::Path;

/// The first of `names` that `program` has among its constants.
pub(super) fn first_mentioned<'a>(program: &Path, names: &[&'a str]) -> Option<&'a str> {
    let file = ReadCache::new(File::open(program).ok()?);
    let binary = object::File::parse(&file).ok()?;
    let constants = binary.section_by_name(".rodata")?.data().ok()?;
    names.iter().copied().find(|name| memmem::find(constants, name.as_bytes()).is_some())
}
