//! `ctxfold tools`.

use std::io::BufRead;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::{Failure, io};
use crate::tools::Catalog;

/// Search tool definitions
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the names of the tools that best suit a query, as a JSON array
    Search {
        /// Definitions as JSON: a list, an MCP `tools/list` reply or a whole request
        #[arg(long, value_name = "FILE")]
        catalog: PathBuf,
        /// The most names to print
        #[arg(long, value_name = "K", default_value = "5")]
        limit: NonZeroUsize,
        /// Words, a name, `select:a,b`, a glob or `/regex/` [default: each line of standard input]
        query: Vec<String>,
    },
}

pub fn run(args: Args) -> Result<(), Failure> {
    let Command::Search { catalog: path, limit, query } = args.command;
    if query.is_empty() && path == Path::new("-") {
        return Err(Failure::input("standard input holds the catalog; give QUERY as an argument"));
    }
    let catalog = Catalog::from_json(&io::text(&io::read(&path)?, &path)?)
        .map_err(|error| Failure::input(error).in_file(&path))?;
    let answer = |query: &str| {
        let names: Vec<_> = catalog.search(query, limit.get()).iter().map(|it| &it.name).collect();
        io::print(&format!("{}\n", serde_json::json!(names)))
    };
    if !query.is_empty() {
        return answer(&query.join(" "));
    }
    // Each line is answered as it comes, so that a host can keep the process open.
    std::io::stdin()
        .lock()
        .split(b'\n')
        .try_for_each(|line| answer(&io::text(&line.map_err(Failure::input)?, Path::new("-"))?))
}
