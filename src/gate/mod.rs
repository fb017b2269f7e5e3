//! A host's settings, the permission rules in them, and the gate that applies them to tool calls.
//!
//! [`HostSettings`] merges Claude Code's settings files. With the `gate` feature, a `Gate` decides
//! each call by hooks, rules and a mode. It is a policy, not a sandbox: it judges what a call says,
//! and cannot see what an allowed program then does.

#[cfg(feature = "gate")]
mod call;
#[cfg(feature = "gate")]
mod decide;
mod files;
mod guards;
#[cfg(feature = "gate")]
mod hooks;
#[cfg(feature = "gate")]
mod mode;
mod names;
mod paths;
#[cfg(feature = "gate")]
mod pattern;
#[cfg(feature = "gate")]
mod policy;
#[cfg(feature = "gate")]
mod protected;
#[cfg(feature = "gate")]
mod rule;
#[cfg(feature = "gate")]
mod saved;
mod settings;
#[cfg(feature = "gate")]
mod shell;
#[cfg(feature = "gate")]
mod weigh;

pub use files::Problem;
#[cfg(feature = "serve")]
pub(crate) use files::read_up_to;
pub(crate) use files::{read_json, read_text, replace, take_turn};
pub use guards::PathRules;
pub(crate) use names::{absolute, resolved};
pub use paths::PathRule;
pub(crate) use paths::needle;
pub use settings::{Decision, HostSettings, Places, Rule, Source};
#[cfg(feature = "gate")]
pub use {
    call::{Approval, Call, Verdict},
    decide::Gate,
    hooks::{Event, Hook, HookOutput},
    mode::{Mode, ModeError},
    saved::Trust,
};
