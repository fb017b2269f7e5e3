//! Context-window management and compaction for agent hosts.

pub mod archive;
pub mod budget;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "client")]
pub mod client;
mod compact;
mod conversation;
#[cfg(feature = "eval")]
pub mod eval;
#[cfg(feature = "workspace")]
pub mod gate;
mod json;
#[cfg(feature = "map")]
pub mod map;
mod recall;
pub mod search;
#[cfg(feature = "serve")]
pub mod serve;
pub mod slice;
pub mod tokens;
pub mod tools;
pub mod transcript;
mod window;
mod wire;
#[cfg(feature = "workspace")]
pub mod workspace;

pub use conversation::{Handle, HandleError};
pub use json::SyntaxError;
pub use recall::Recall;
pub use window::*;
pub use wire::{Converted, Format, FormatError, ReadError, Usage, Violation, check, convert};
