//! self_reaping_child
