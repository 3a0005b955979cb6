//! One file or folder for each way of provoking a test.

pub(crate) mod timing;
