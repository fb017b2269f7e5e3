//! What the Python and Node packages have in common.
//!
//! Options and results cross the language boundary as JSON with snake-case keys, so each package
//! adds only what is particular to its language: types, threads and the conversion of objects.

mod bridge;
mod calls;
mod counter;
mod engine;
mod evaluate;
mod failure;
mod host;
mod input;
mod reopening;
mod reuse;

pub use calls::Tools;
pub use counter::counter;
pub use engine::{Engine, Outcome};
pub use failure::Failure;
pub use host::{Host, Reply};
pub use reopening::close_archives;
pub use reuse::{list_key, messages};
