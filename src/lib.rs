//! Context-window management and compaction for agent hosts.

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "map")]
pub mod map;
pub mod search;
pub mod slice;
pub mod tokens;
