//! early_pidfile
