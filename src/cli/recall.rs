//! `ctxfold recall`.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::archive::ArchiveArgs;
use super::counter::CounterArgs;
use super::window::{ViewArgs, counting};
use super::{Failure, io};
use crate::{Error, Format, Handle, Recall, Settings, Window};

/// Print what a fold took out, by its handle or by search
#[derive(clap::Args)]
pub struct Args {
    /// A handle from a mark; add .N for the item labelled #N
    #[arg(required_unless_present = "query")]
    handle: Option<Handle>,
    /// Search for these words
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// The input that was fitted
    #[arg(long, value_name = "INPUT")]
    from: Option<PathBuf>,
    #[command(flatten)]
    archive: ArchiveArgs,
    /// Search only this conversation of the archive, as `ctxfold archive list` names it
    #[arg(long, value_name = "NAME", conflicts_with_all = ["handle", "from"])]
    conversation: Option<String>,
    /// Only these lines of the original, such as 40-80
    #[arg(long, value_name = "RANGE", value_parser = Recall::parse_lines, requires = "handle")]
    lines: Option<RangeInclusive<usize>>,
    /// The most tokens to print [default: all of an original, 2k for a search]
    #[arg(long, value_name = "N", value_parser = io::size)]
    budget: Option<usize>,
    #[command(flatten)]
    counter: CounterArgs,
    #[command(flatten)]
    view: ViewArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut window = counting(&args.counter, Settings::default())?;
    if args.from.is_none() || args.archive.is_named() {
        let archive = args.archive.existing()?;
        if let Some(name) = &args.conversation {
            args.archive.named(&*archive, name)?;
        }
        window = window.archive(archive).scope(args.archive.scope());
    }
    let recall = Recall {
        handle: args.handle,
        lines: args.lines.clone(),
        query: args.query.clone(),
        budget: args.budget,
    };
    let text = match (&args.from, args.handle, &args.query) {
        (Some(path), _, _) => from_input(&window, &recall, path, &args)?,
        (None, None, Some(query)) => {
            window.search_archive(query, args.conversation.as_deref(), args.budget)?
        }
        _ => window.recall_archived(&recall)?,
    };
    io::print(&text)?;
    io::print(if recall.query.is_some() { "\n" } else { "" })
}

fn from_input(
    window: &Window,
    recall: &Recall,
    path: &Path,
    args: &Args,
) -> Result<String, Failure> {
    args.view.read(path, |input| {
        // A handle names the history in the format that it was fitted in, which may be any.
        let mut missing = None;
        for to in [None].into_iter().chain(Format::ALL.map(Some)) {
            let request =
                input.request(to, args.counter.model.as_deref()).map_err(Failure::input)?;
            match window.clone().format(request.format).recall(&request.body, recall) {
                Err(error @ Error::NotFound(_)) => missing = Some(error),
                answer => return Ok(answer?),
            }
        }
        Err(missing.map_or_else(|| Failure::refused("nothing found"), Into::into))
    })
}
