//! Slices, maps and ranking, through the public API and the command.

mod code;
mod command;
mod content;
mod map;
mod promises;
mod search;

use ctxfold::slice::Slicer;
use ctxfold::tokens::Tokenizer;

fn slicer() -> Slicer<'static> {
    Slicer::new(&Tokenizer::O200k)
}

/// The text of `line(0)` to `line(count - 1)`, each with a line end.
fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// A word of letters that differs for each number, so that lines with it are not repeats.
fn word(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'k')).collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
