//! `ctxfold count`.

use std::io::{Error, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Failure, io};
use crate::budget::Model;
use crate::tokens::{Counter, Tokenizer, UnknownTokenizer};

/// Count the tokens in text files
#[derive(clap::Args)]
pub struct Args {
    /// Files to count as plain text; none or - is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Count as this model does, such as gpt-5 or claude-sonnet-4-5
    #[arg(long, conflicts_with = "tokenizer", value_parser = model_tokenizer)]
    model: Option<Tokenizer>,
    /// o200k_base (the default), cl100k_base, claude-3, claude-4.7, gemini, or a tokenizer.json
    #[arg(long, value_name = "NAME_OR_FILE")]
    tokenizer: Option<String>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let default = args.model.unwrap_or(Tokenizer::O200k);
    let name = args.tokenizer.as_deref().unwrap_or(default.name());
    match name.parse::<Tokenizer>() {
        Ok(tokenizer) => {
            if tokenizer.margin() > 0.0 {
                io::note(format_args!("ctxfold: {tokenizer} counts are estimates"));
            }
            report(&args.files, |parts| tokenizer.count_stream(parts))
        }
        Err(unknown) => {
            let counter = load(Path::new(name), unknown)?;
            report(&args.files, |parts| counter.count(&parts.collect::<String>()))
        }
    }
}

fn model_tokenizer(name: &str) -> Result<Tokenizer, &'static str> {
    let model = Model::named(name).ok_or("unknown model; name its tokenizer with --tokenizer")?;
    Ok(model.tokenizer())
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
fn report(named: &[PathBuf], count: impl Fn(&mut Parts) -> usize + Sync) -> Result<(), Failure> {
    let files = if named.is_empty() { &[PathBuf::from("-")] } else { named };
    let count_file = |path: &PathBuf| {
        let counted = Parts::open(path).and_then(|mut parts| {
            let count = count(&mut parts);
            parts.outcome.unwrap_or(Ok(())).map(|()| count)
        });
        counted.map_err(|error| Failure::input(error).in_file(path))
    };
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
            Ok(count) if named.is_empty() => lines += &format!("{count}\n"),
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

/// The text of a file, a part at a time: reading a large one whole takes as long as counting it.
struct Parts {
    reader: Box<dyn Read + Send>,
    decoder: encoding_rs::Decoder,
    bytes: Vec<u8>,
    decoded: usize,
    /// How reading ended, once it has.
    outcome: Option<Result<(), Error>>,
}

impl Parts {
    const SIZE: usize = 1 << 16;

    fn open(path: &Path) -> Result<Self, Error> {
        let reader: Box<dyn Read + Send> = match path == Path::new("-") {
            true => Box::new(std::io::stdin()),
            false => Box::new(std::fs::File::open(path)?),
        };
        let (decoder, bytes) = (encoding_rs::UTF_8.new_decoder(), vec![0; Self::SIZE]);
        Ok(Self { reader, decoder, bytes, decoded: 0, outcome: None })
    }

    fn read(&mut self) -> Result<String, Error> {
        let len = self.reader.read(&mut self.bytes)?;
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(len).unwrap_or(0));
        let _ = self.decoder.decode_to_string(&self.bytes[..len], &mut text, len == 0);
        if let Some(at) = memchr::memchr(0, text.as_bytes()) {
            let at = self.decoded + at;
            return Err(Error::other(format!("binary, not text: byte {at} is NUL")));
        }
        self.decoded += text.len();
        self.outcome = (len == 0).then_some(Ok(()));
        Ok(text)
    }
}

impl Iterator for Parts {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        if self.outcome.is_some() {
            return None;
        }
        self.read().map_err(|error| self.outcome = Some(Err(error))).ok()
    }
}
