//! Reading settings, and applying them to reports.
