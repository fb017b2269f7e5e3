//! Reading arguments and files, and printing, the same way in every command.

use std::borrow::Cow;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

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
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    match memchr::memchr(0, text.as_bytes()) {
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
