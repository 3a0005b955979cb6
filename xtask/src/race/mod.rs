//! The search for races.
