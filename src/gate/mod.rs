//! Permission rules and the hook protocol.
