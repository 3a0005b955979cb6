//! closed_terminal
