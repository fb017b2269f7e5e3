//! Reads and writes durable state: instructions, memory, skills, notes and the todo list.
//!
//! ```
//! use ctxfold::workspace::{Kind, Workspace};
//!
//! let dir = tempfile::tempdir()?;
//! let workspace = Workspace::new(dir.path());
//! workspace.add_todo("Write the migration")?;
//! let state = workspace.load()?;
//! let todo = state.loaded.iter().find(|item| item.kind == Kind::Todo).unwrap();
//! assert_eq!(todo.text, "- [ ] Write the migration");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod claude;
mod codex;
mod loader;
mod markdown;
mod notes;
mod probe;
mod servers;
mod shrink;
mod skills;
mod state;
mod subagents;
mod write;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use servers::Server;
pub use state::{Activity, Item, Kind, State};
pub use subagents::Subagent;
#[cfg(all(feature = "cli", feature = "host"))]
pub(crate) use subagents::split_rules;
pub use write::WriteError;

use crate::gate::Places;
pub use crate::gate::{Problem, Source};
use loader::Loader;

/// The agent whose way of finding instructions is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Agent {
    /// CLAUDE.md, rules, memory, skills and plugins; AGENTS.md where there is no CLAUDE.md.
    ClaudeCode,
    /// One AGENTS.md for each folder from the repository's root down.
    Codex,
}

/// Says which files hold an agent's durable state. Making one reads nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Workspace {
    /// The folder, and whose files are read.
    pub places: Places,
    /// By default Claude Code, except that an AGENTS.override.md counts as it does for Codex.
    pub agent: Option<Agent>,
    /// Globs, from the folder, of further notes to load.
    pub include: Vec<String>,
    /// Files and folders outside the workspace that a project's imports and links may reach.
    pub allow: Vec<PathBuf>,
    /// The host's own deny rules, such as `Read(secrets/**)`, beside those in the settings.
    pub deny: Vec<String>,
}

impl Workspace {
    /// The project in `dir`, with managed policy and nothing from the home folder.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { places: Places::new(dir), ..Self::default() }
    }

    /// Reads the user's instructions, memory, skills, plugins and settings too.
    pub fn with_user(mut self) -> Self {
        self.places = self.places.with_user();
        self
    }

    /// Reads these sources and no others. Managed policy always loads.
    pub fn sources(mut self, sources: impl IntoIterator<Item = Source>) -> Self {
        self.places.sources = sources.into_iter().collect();
        self
    }

    /// Looks for the user's files in `home`, if they are read at all.
    pub fn home(mut self, home: impl Into<PathBuf>) -> Self {
        self.places.home = Some(home.into());
        self
    }

    /// Finds instructions as `agent` does.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agent = Some(agent);
        self
    }

    /// Loads the files that match `glob` too, such as `docs/adr/*.md`.
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.include.push(glob.into());
        self
    }

    /// Lets the project's imports and links reach this file or folder outside the workspace.
    pub fn allow(mut self, path: impl Into<PathBuf>) -> Self {
        self.allow.push(path.into());
        self
    }

    /// What a session loads as it starts. Fails only if the folder cannot be read.
    pub fn load(&self) -> Result<State, Problem> {
        self.load_for(&Activity::default())
    }

    /// What a session has loaded once it has done `activity`.
    pub fn load_for(&self, activity: &Activity) -> Result<State, Problem> {
        let mut loader = Loader::new(self, activity)?;
        if self.agent == Some(Agent::Codex) {
            codex::load(&mut loader);
            notes::project_memory(&mut loader);
        } else {
            claude::instructions(&mut loader);
            notes::auto_memory(&mut loader);
            notes::project_memory(&mut loader);
            let plugins = skills::plugins(&mut loader);
            skills::load(&mut loader, &plugins);
            servers::for_claude(&mut loader, &plugins);
            claude::in_play(&mut loader);
        }
        notes::load(&mut loader);
        Ok(loader.state)
    }
}

impl<P: AsRef<Path>> From<P> for Workspace {
    fn from(dir: P) -> Self {
        Self::new(dir.as_ref())
    }
}
