//! `ctxfold count`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Failure, io};
use crate::tokens::{Counter, Tokenizer, UnknownTokenizer};

/// Count the tokens in text files
#[derive(clap::Args)]
pub struct Args {
    /// Files to count as plain text; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// o200k_base (the default), cl100k_base, claude-3, claude-4.7, gemini, or a tokenizer.json
    #[arg(long, value_name = "NAME_OR_FILE")]
    tokenizer: Option<String>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let name = args.tokenizer.as_deref().unwrap_or(Tokenizer::O200k.name());
    match name.parse::<Tokenizer>() {
        Ok(tokenizer) => {
            if tokenizer.margin() > 0.0 {
                io::note(format_args!("ctxfold: {tokenizer} counts are estimates"));
            }
            report(&args.files, |text| tokenizer.count_parallel(text))
        }
        Err(unknown) => {
            let counter = load(Path::new(name), unknown)?;
            report(&args.files, |text| counter.count(text))
        }
    }
}

/// The counter in the file at `path`, for a name that is not built in.
fn load(path: &Path, unknown: UnknownTokenizer) -> Result<Box<dyn Counter>, Failure> {
    if !path.exists() {
        return Err(Failure::input(format!("{unknown}, and there is no such file")));
    }
    #[cfg(feature = "tokenizer-json")]
    let loaded = crate::tokens::TokenizerFile::from_path(path).map(|file| Box::new(file) as _);
    #[cfg(not(feature = "tokenizer-json"))]
    let loaded = Err("reading a tokenizer needs a build with the tokenizer-json feature");
    loaded.map_err(|error| Failure::input(error).in_file(path))
}

/// Prints a line for each file that can be counted, and fails afterwards if any cannot.
fn report(files: &[PathBuf], count: impl Fn(&str) -> usize + Sync) -> Result<(), Failure> {
    let count_file = |path: &PathBuf| Ok(count(&io::text(&io::read(path)?, path)?));
    let counts: Vec<Result<usize, Failure>> = match files {
        // A hook counts one small file, and should not wait for threads to start.
        [only] => vec![count_file(only)],
        _ => files.par_iter().map(count_file).collect(),
    };

    let total: usize = counts.iter().flatten().sum();
    let width = total.to_string().len();
    let (mut lines, mut failure) = (String::new(), None);
    for (path, count) in files.iter().zip(counts) {
        match count {
            Ok(count) if files == [Path::new("-")] => lines += &format!("{count}\n"),
            Ok(count) => lines += &format!("{count:width$} {}\n", path.display()),
            Err(next) => drop(failure.replace(next).map(Failure::report)),
        }
    }
    if files.len() > 1 {
        lines += &format!("{total} total\n");
    }
    io::print(&lines)?;
    failure.map_or(Ok(()), Err)
}
