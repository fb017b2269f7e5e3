//! Reading arguments and files, and printing, the same way in every command.

use std::borrow::Cow;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use super::Failure;

/// Parses a size such as `32000`, `32k` or `1.5m`.
pub fn size(text: &str) -> Result<usize, String> {
    let lower = text.trim().to_ascii_lowercase().replace('_', "");
    let (digits, scale) = match (lower.strip_suffix('k'), lower.strip_suffix('m')) {
        (Some(digits), _) => (digits, 1e3),
        (_, Some(digits)) => (digits, 1e6),
        _ => (lower.as_str(), 1.0),
    };
    match digits.parse::<f64>().map(|number| (number * scale).round()) {
        Ok(tokens) if (1.0..=1e12).contains(&tokens) => Ok(tokens as usize),
        _ => Err("expected a number of tokens such as 32000, 32k or 1m".into()),
    }
}

/// What to call `path` in a message.
pub fn name(path: &Path) -> Cow<'_, str> {
    if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() }
}

/// Reads a file, or standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let bytes = if path == Path::new("-") {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    };
    bytes.map_err(|error| Failure::input(error).in_file(path))
}

/// Decodes the bytes of `path` as text, refusing a binary file.
pub fn text<'a>(bytes: &'a [u8], path: &Path) -> Result<Cow<'a, str>, Failure> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    match memchr::memchr(0, text.as_bytes()) {
        None if is_damaged => {
            note(format_args!("{}: bytes that are not UTF-8 were read as U+FFFD", name(path)));
            Ok(text)
        }
        None => Ok(text),
        Some(at) => {
            Err(Failure::input(format!("binary, not text: byte {at} is NUL")).in_file(path))
        }
    }
}

/// Writes a result to standard output. A reader that has had enough is not an error.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::input(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes one line of report to standard error.
pub fn note(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Reports what was skipped or mended, a line for each.
pub fn notes<'a>(notes: impl IntoIterator<Item = &'a String>) {
    notes.into_iter().for_each(|text| note(format_args!("note: {text}")));
}

/// A number with commas between its thousands.
pub fn grouped(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// Writes a value to standard output as indented JSON.
pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(&(serde_json::to_string_pretty(value).map_err(Failure::input)? + "\n"))
}

/// The files that `paths` name, with each folder's sessions in its place, and for each whether it
/// was named itself.
pub fn sessions(paths: &[PathBuf]) -> Result<Vec<(PathBuf, bool)>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push((path.clone(), true));
            continue;
        }
        let before = files.len();
        for entry in ignore::WalkBuilder::new(path)
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .build()
        {
            let file = entry.map_err(Failure::input)?.into_path();
            let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
            if ["json", "jsonl", "traj"].iter().any(|known| ending == *known) && file.is_file() {
                files.push((file, false));
            }
        }
        if files.len() == before {
            return Err(
                Failure::input("the folder holds no .json, .jsonl or .traj file").in_file(path)
            );
        }
    }
    Ok(files)
}
