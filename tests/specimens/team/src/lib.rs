//! One flaky test of each kind. A stored report names them, so they keep their names.
