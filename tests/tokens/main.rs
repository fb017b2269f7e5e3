//! Counting, through the public API and the `count` command.

mod awkward;
#[cfg(feature = "cli")]
mod command;
mod estimates;
mod exact;
#[cfg(feature = "tokenizer-json")]
mod file;
mod limits;
