//! Tool search and deferral, through the public API and the command.

mod defer;
mod search;
