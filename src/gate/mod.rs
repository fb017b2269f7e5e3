//! A host's settings, and the permission rules in them.

mod paths;
mod settings;

pub use paths::{PathRule, PathRules};
pub(crate) use paths::{absolute, resolved};
#[cfg(feature = "serve")]
pub(crate) use settings::read_up_to;
pub use settings::{Decision, HostSettings, Places, Problem, Rule, Source};
pub(crate) use settings::{read_json, read_text};
