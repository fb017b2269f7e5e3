//! `ctxfold map`.

use std::path::PathBuf;

use super::counter::CounterArgs;
use super::slice::{permitted, safe_budget, too_small};
use super::{Failure, io};
use crate::gate::Places;
use crate::map::Mapper;

/// Print a ranked outline of a directory tree, within a token budget
#[derive(clap::Args)]
pub struct Args {
    /// A repository, or a folder that holds many
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The most tokens to print, such as 4k
    #[arg(short, long, value_parser = io::size)]
    budget: usize,
    /// Names, words or a plain sentence; what matches ranks first
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    query: Vec<String>,
    #[command(flatten)]
    counter: CounterArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let counter = args.counter.counter()?;
    let allowed = permitted(&args.dir)?.into_filter(Places::default());
    let mapper = Mapper::new(&*counter).filter(allowed);
    let mapper = args.query.iter().fold(mapper, |mapper, words| mapper.query(words));
    let map = mapper.map(&args.dir, safe_budget(args.budget, &*counter)).map_err(Failure::input)?;
    for message in &map.unreadable {
        io::note(format!("ctxfold: skipped {message}"));
    }
    if map.files == 0 {
        io::note(format!(
            "ctxfold: {}: no text files that are not hidden or ignored",
            args.dir.display()
        ));
    } else if map.text.is_empty() {
        return Err(too_small(args.budget));
    }
    io::print(&map.text)
}
