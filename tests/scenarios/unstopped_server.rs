//! unstopped_server
