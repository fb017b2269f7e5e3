//! Context-window management and compaction for agent hosts.
//!
//! A [`Window`] takes the request that a host is about to send, and returns a [`Fitted`] one that
//! is within its budget and valid for its provider. When the history has outgrown the budget, its
//! older part is folded into one record, and [`Window::recall`] gives the originals back.
//!
//! ```
//! use ctxfold::{Recall, Window};
//! use serde_json::json;
//!
//! let mut messages = vec![json!({"role": "user", "content": "Never push to main."})];
//! for step in 0..200 {
//!     messages.push(json!({"role": "assistant", "content": format!("Finished step {step}.")}));
//!     messages.push(json!({"role": "user", "content": "Go on."}));
//! }
//! let request = json!({"model": "gpt-4o", "messages": messages}).to_string();
//!
//! let window = Window::new().budget(2000);
//! let fitted = window.fit(&request)?;
//! assert!(fitted.tokens() <= 2000 && fitted.body().contains("Never push to main."));
//!
//! let second_item = Recall::handle(fitted.fold().unwrap().handle.item(2));
//! assert_eq!(window.recall(fitted.body(), &second_item)?, "Finished step 0.");
//! # Ok::<(), ctxfold::Error>(())
//! ```
//!
//! The parts work alone too: [`tokens`] counts, [`slice`](mod@slice) cuts one text to a size, and
//! [`transcript`] reads the sessions that hosts record.

#[cfg(all(doctest, feature = "host"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/host.md")]
#[doc = include_str!("../docs/permissions.md")]
#[doc = include_str!("../docs/slicing.md")]
#[doc = include_str!("../docs/summaries.md")]
#[doc = include_str!("../docs/tools.md")]
#[doc = include_str!("../docs/workspace.md")]
struct Manual;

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
#[cfg(feature = "host")]
pub mod host;
mod json;
#[cfg(feature = "map")]
pub mod map;
#[cfg(any(feature = "eval", feature = "gate"))]
mod process;
mod recall;
pub mod search;
#[cfg(feature = "serve")]
pub mod serve;
pub mod slice;
#[cfg(feature = "parallel")]
mod threads;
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
