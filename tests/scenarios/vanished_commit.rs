//! vanished_commit
