//! Finds races by pausing one task at one system call.
//!
//! ```text
//! record ── rank, company ── queue ── search ── investigate, measure ── classify, explain ── finding
//! ```
//!
//! Only `record`, `search`, `investigate` and `measure` make runs, all through `rig`. The rest are
//! functions of recordings.

mod advice;
mod classify;
mod company;
mod explain;
mod finding;
mod investigate;
mod measure;
mod promise;
mod queue;
mod rank;
mod record;
mod rig;
mod run;
mod search;
mod setup;
mod source;
mod suspect;
mod words;

pub(crate) use search::Search;
