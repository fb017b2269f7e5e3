//! `ctxfold slice`.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::counter::CounterArgs;
use super::{Failure, io};
use crate::gate::{PathRules, Places};
use crate::slice::Slicer;
use crate::tokens::Counter;

/// Print the part of a file that matters, within a token budget
#[derive(clap::Args)]
pub struct Args {
    /// Code, a log, JSON, a diff or any other text; `-` for standard input
    file: PathBuf,
    /// The most tokens to print, such as 500 or 2k
    #[arg(short, long, value_parser = io::size)]
    budget: usize,
    /// Names, words or a plain sentence to look for
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    query: Vec<String>,
    /// Show lines that hold exactly this text
    #[arg(short = 'F', long, value_name = "TEXT", allow_hyphen_values = true)]
    literal: Vec<String>,
    /// Show lines that match this regular expression
    #[arg(short = 'e', long, value_name = "PATTERN", allow_hyphen_values = true)]
    regex: Vec<String>,
    /// Show these lines first, such as 120-180, 120- or 7,40-45
    #[arg(short, long, value_name = "RANGE", value_delimiter = ',', value_parser = range)]
    lines: Vec<RangeInclusive<usize>>,
    /// Treat the input as a file of this name, to tell its language
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    counter: CounterArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let counter = args.counter.counter()?;
    let name = args.name.or_else(|| Some(args.file.file_name()?.to_string_lossy().into_owned()));
    let mut slicer =
        Slicer::new(&*counter).name(&name.filter(|name| name != "-").unwrap_or_default());
    slicer = args.query.iter().fold(slicer, |slicer, words| slicer.query(words));
    slicer = args.lines.into_iter().fold(slicer, Slicer::lines);
    slicer = args
        .literal
        .iter()
        .try_fold(slicer, |slicer, text| slicer.literal(text))
        .map_err(Failure::input)?;
    slicer = args
        .regex
        .iter()
        .try_fold(slicer, |slicer, pattern| slicer.regex(pattern))
        .map_err(Failure::input)?;

    if args.file != Path::new("-") {
        permitted(&args.file)?;
    }
    let bytes = io::read(&args.file)?;
    let slice = slicer.slice(&io::text(&bytes, &args.file)?, safe_budget(args.budget, &*counter));
    if slice.text.is_empty() && !slice.whole {
        return Err(too_small(args.budget));
    }
    if !slice.matched && !slice.whole {
        io::note("ctxfold: nothing matches; this is an overview");
    }
    io::print(&slice.text)
}

/// The deny rules of this folder and of the projects around `path`, unless one denies `path`.
pub(super) fn permitted(path: &Path) -> Result<PathRules, Failure> {
    let places = Places::default().with_user();
    let mut rules = PathRules::around(&places);
    rules.add_projects_around(path, &places);
    match rules.denies_read(path) {
        Some(rule) => Err(Failure::refused(rule.denial()).in_file(path)),
        None => Ok(rules),
    }
}

/// The count that stays within `budget` even if an estimate is low by its whole margin.
pub(super) fn safe_budget(budget: usize, counter: &dyn Counter) -> usize {
    (budget as f64 / (1.0 + counter.margin())) as usize
}

pub(super) fn too_small(budget: usize) -> Failure {
    Failure::refused(format!("nothing fits in a budget of {budget}; raise it"))
}

fn range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
    let last = if last.is_empty() { Ok(usize::MAX) } else { last.trim().parse() };
    match (first.trim().parse(), last) {
        (Ok(first), Ok(last)) if 1 <= first && first <= last => Ok(first..=last),
        _ => Err("expected lines counted from 1, such as 120, 120-180 or 120-".into()),
    }
}
