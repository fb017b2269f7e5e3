//! `ctxfold recall`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::counter::CounterArgs;
use super::window::{ViewArgs, counting};
use super::{Failure, io};
use crate::{Error, Format, Handle, Recall, Settings};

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
    from: PathBuf,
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
    let window = counting(&args.counter, Settings::default())?;
    let recall =
        Recall { handle: args.handle, lines: args.lines, query: args.query, budget: args.budget };
    let text = args.view.read(&args.from, |input| {
        // A handle names the history in the format that it was fitted in, which may be any.
        let mut missing = None;
        for to in [None].into_iter().chain(Format::ALL.map(Some)) {
            let request =
                input.request(to, args.counter.model.as_deref()).map_err(Failure::input)?;
            match window.clone().format(request.format).recall(&request.body, &recall) {
                Err(error @ Error::NotFound(_)) => missing = Some(error),
                answer => return Ok(answer?),
            }
        }
        Err(missing.map_or_else(|| Failure::refused("nothing found"), Into::into))
    })?;
    io::print(&text)?;
    io::print(if recall.query.is_some() { "\n" } else { "" })
}
