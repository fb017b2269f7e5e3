//! `ctxfold mcp`, and the arguments that name a project.

use std::path::{Path, PathBuf};

use super::Failure;
use super::archive::ArchiveArgs;
use crate::serve::{Project, serve_mcp};

/// Serve slice, map, recall, todo and memory over MCP, on standard input and output
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
}

#[derive(clap::Args)]
pub struct ProjectArgs {
    /// The project's folder [default: $CLAUDE_PROJECT_DIR, or else the agent's own folder]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    #[command(flatten)]
    archive: ArchiveArgs,
}

impl ProjectArgs {
    /// The project that is named, or else the one in `here`. `cap` bounds its archive.
    pub fn open(&self, here: Option<&Path>, cap: Option<u64>) -> Result<Project, Failure> {
        let claude = std::env::var_os("CLAUDE_PROJECT_DIR").filter(|dir| !dir.is_empty());
        let named = self.workspace.as_deref().or(claude.as_deref().map(Path::new));
        let dir = named.or(here).unwrap_or(Path::new("."));
        let archive = self.archive.capped(cap)?;
        let project =
            Project::open(dir, archive).map_err(|error| Failure::input(error).in_file(dir))?;
        Ok(match self.archive.scope() {
            "" => project,
            scope => project.scope(scope),
        })
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    serve_mcp(args.project.open(None, None)?).map_err(Failure::input)
}
