//! Fitting, checking, converting and recalling, through the public API and the command.

mod command;
mod corrections;
mod fold;
mod pitfalls;
mod promises;
mod script;
mod sessions;
mod settings;
mod wire;
