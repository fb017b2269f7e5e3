//! A folder that an agent works in, and its part of the archive.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Window;
use crate::archive::Archive;
use crate::workspace::Workspace;

/// What the hook and the MCP server share. Each project has a scope of its own in the archive.
#[derive(Clone)]
pub struct Project {
    pub(super) dir: PathBuf,
    pub(super) workspace: Workspace,
    pub(super) window: Window,
}

impl Project {
    /// The project in the folder `dir`. The user's deny rules hold in it as well as its own.
    pub fn open(dir: impl AsRef<Path>, archive: Arc<dyn Archive>) -> io::Result<Self> {
        let dir = dir.as_ref().canonicalize()?;
        dir.read_dir()?;
        let window = Window::new().archive(archive).scope(Self::scope_of(&dir));
        Ok(Self { workspace: Workspace::new(&dir).with_user(), window, dir })
    }

    /// The scope of the project in `dir`: the folder's path, with its links followed.
    pub fn scope_of(dir: &Path) -> String {
        crate::gate::resolved(dir).display().to_string()
    }

    /// Uses this scope of the archive in place of the project's own.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.window = self.window.scope(scope);
        self
    }
}
