//! The `ctxfold` command: arguments and printing.

mod archive;
mod check;
mod count;
mod counter;
mod eval;
mod failure;
mod fit;
#[cfg(feature = "serve")]
mod hook;
mod inspect;
mod io;
mod map;
#[cfg(feature = "serve")]
mod mcp;
#[cfg(feature = "gate")]
mod permit;
#[cfg(feature = "serve")]
mod proxy;
mod recall;
#[cfg(feature = "host")]
mod run;
#[cfg(any(feature = "host", feature = "serve"))]
mod signal;
mod slice;
mod table;
mod tools;
mod window;
mod workspace;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use failure::Failure;
#[cfg(feature = "serve")]
pub use hook::answer_hook;

/// Fit an agent's context into a token budget.
#[derive(Parser)]
#[command(name = "ctxfold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Fit(fit::Args),
    Inspect(inspect::Args),
    Check(check::Args),
    Recall(recall::Args),
    Count(count::Args),
    Slice(slice::Args),
    Map(map::Args),
    Eval(eval::Args),
    Archive(archive::Args),
    Tools(tools::Args),
    Workspace(workspace::Args),
    #[cfg(feature = "serve")]
    Proxy(proxy::Args),
    #[cfg(feature = "serve")]
    Mcp(mcp::Args),
    #[cfg(feature = "serve")]
    Hook(hook::Args),
    #[cfg(feature = "gate")]
    Permit(permit::Args),
    #[cfg(feature = "host")]
    Run(run::Args),
}

/// Runs the command line `args`, program name first, and returns the exit code.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let outcome = match cli.command {
        Command::Fit(args) => fit::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Check(args) => check::run(args),
        Command::Recall(args) => recall::run(args),
        Command::Workspace(args) => workspace::run(args),
        Command::Tools(args) => tools::run(args),
        Command::Archive(args) => archive::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Count(args) => count::run(args),
        Command::Slice(args) => slice::run(args),
        Command::Map(args) => map::run(args),
        #[cfg(feature = "serve")]
        Command::Proxy(args) => proxy::run(args),
        #[cfg(feature = "serve")]
        Command::Mcp(args) => mcp::run(args),
        #[cfg(feature = "serve")]
        Command::Hook(args) => hook::run(args),
        #[cfg(feature = "gate")]
        Command::Permit(args) => permit::run(args),
        #[cfg(feature = "host")]
        Command::Run(args) => run::run(args),
    };
    outcome.map_or_else(Failure::report, |()| 0)
}
