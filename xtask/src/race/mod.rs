//! Finds races by pausing one task at one system call.
#![allow(dead_code, unused_imports)]

mod evidence;

pub(crate) use evidence::{Event, Evidence, Lane, Mark, Nature, Source};

#[derive(Default)]
pub(crate) struct Search;
