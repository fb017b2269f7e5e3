//! `ctxfold hook`.

use std::path::Path;

use clap::{Args as _, FromArgMatches};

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
    let input = Path::new("-");
    let printed =
        io::read(input).and_then(|bytes| io::print(&answer(&args, &io::text(&bytes, input)?)?));
    if let Err(failure) = printed {
        failure.report();
    }
    Ok(())
}

/// What `ctxfold hook` with these `arguments` prints for `event`, for a host that answers hooks in
/// its own process.
pub fn answer_hook(arguments: Vec<String>, event: &str) -> Result<String, String> {
    let command = Args::augment_args(clap::Command::new("ctxfold hook").no_binary_name(true));
    let args = command.try_get_matches_from(arguments).and_then(|it| Args::from_arg_matches(&it));
    answer(&args.map_err(|error| error.to_string())?, event).map_err(|failure| failure.message)
}

fn answer(args: &Args, event: &str) -> Result<String, Failure> {
    let Some(hook) = Hook::read(event, args.budget).map_err(Failure::input)? else {
        return Ok(String::new());
    };
    let project = args.project.open(hook.dir(), args.archive_cap)?;
    hook.answer(&project).map_err(Failure::input)
}
