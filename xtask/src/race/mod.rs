//! Finds races by pausing one task at one system call.
#![allow(dead_code, unused_imports)]

mod classify;
mod company;
mod evidence;
mod explain;
mod rank;
mod run;
mod source;
mod words;

pub(crate) use evidence::{Event, Evidence, Lane, Mark, Nature, Source};

#[derive(Default)]
pub(crate) struct Search;
