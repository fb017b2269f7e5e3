//! What a workspace holds, as plain data.

use std::path::PathBuf;

use serde::Serialize;

use super::{Problem, Server, Source};
use crate::gate::{HostSettings, PathRules};

/// A workspace's files as they stood at one moment.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct State {
    /// The workspace's folder, with its links followed.
    pub dir: PathBuf,
    /// What enters the context, in order.
    pub loaded: Vec<Item>,
    /// What waits until it is needed: scoped rules, memory topics and the bodies of skills.
    pub on_demand: Vec<Item>,
    /// The configured MCP servers. None has been started.
    pub servers: Vec<Server>,
    /// The settings that hold here.
    pub settings: HostSettings,
    /// Their deny rules, for any other file that the host reads here.
    pub rules: PathRules,
    /// Each file that was left out or cut, and why.
    pub problems: Vec<Problem>,
}

/// One text that enters the context.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    /// What it is.
    pub kind: Kind,
    /// Whose it is.
    pub source: Source,
    /// The file, by its absolute path.
    pub path: PathBuf,
    /// The path, from the workspace if it is inside.
    pub name: String,
    /// The text, without front matter or, in instructions, block comments.
    pub text: String,
}

/// What a text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A CLAUDE.md or an AGENTS.md.
    Instructions,
    /// A file that instructions name with `@`.
    Import,
    /// A file in `.claude/rules`.
    Rule,
    /// A MEMORY.md.
    Memory,
    /// A topic file of a MEMORY.md.
    MemoryTopic,
    /// A skill's line in the listing.
    SkillListing,
    /// A skill's body.
    Skill,
    /// The todo list.
    Todo,
    /// A file in `systems/`, or one that the host names.
    Note,
}

/// What a session has done, which decides what it has loaded on demand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// The files that it has read or changed: absolute, or from the workspace.
    pub files: Vec<PathBuf>,
    /// The skills that it has invoked.
    pub skills: Vec<String>,
}
