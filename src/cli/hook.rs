//! `ctxfold hook`.

use std::path::Path;

use super::mcp::ProjectArgs;
use super::{Failure, io};
use crate::serve::Hook;

/// Answer one Claude Code hook event from standard input
#[derive(clap::Args)]
pub struct Args {
    /// Archive a tool's output that is over this many tokens, and slice it to them
    #[arg(short, long, value_name = "N", value_parser = io::size, default_value = "4k")]
    budget: usize,
    #[command(flatten)]
    project: ProjectArgs,
    /// Keep the archive under this size [default: 2GB, or no cap with --archive]
    #[arg(long, value_name = "SIZE", value_parser = super::archive::bytes)]
    archive_cap: Option<u64>,
}

/// A failure is reported but exits with 0, since a hook's exit code can block the agent.
pub fn run(args: Args) -> Result<(), Failure> {
    if let Err(failure) = answer(&args) {
        failure.report();
    }
    Ok(())
}

fn answer(args: &Args) -> Result<(), Failure> {
    let input = Path::new("-");
    let bytes = io::read(input)?;
    let Some(hook) = Hook::read(&io::text(&bytes, input)?, args.budget).map_err(Failure::input)?
    else {
        return Ok(());
    };
    let project = args.project.open(hook.dir(), args.archive_cap)?;
    io::print(&hook.answer(&project).map_err(Failure::input)?)
}
