//! What an o200k_base token is expected to cost in Gemini's tokenizer.
//!
//! Both vocabularies are large and hold much the same words. They differ in what may share a
//! token: Gemini's keeps each digit alone, and never joins letters, punctuation and line breaks.

use crate::layout::{FINE, UNIT};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Letter,
    Digit,
    Space,
    Tab,
    LineFeed,
    Return,
    Symbol,
}

/// The longest run of white space that is one token.
const LONGEST_BLANK: usize = 31;
/// The longest run of punctuation that is one token.
const LONGEST_RULE: usize = 16;

pub fn weight(token: &[u8]) -> u8 {
    let kinds: Vec<_> = match str::from_utf8(token) {
        Ok(text) => text.chars().map(kind).collect(),
        // Gemini's vocabulary has whole characters where o200k_base needs two or three parts.
        Err(_) => return (UNIT * 5 / 8) as u8,
    };
    let kinds = match &kinds[..] {
        [Kind::Space, rest @ ..] if matches!(rest, [Kind::Letter | Kind::Symbol, ..]) => rest,
        all => all,
    };
    let tokens = kinds.chunk_by(|a, b| a == b).map(|run| match run[0] {
        Kind::Letter => 1,
        Kind::Digit | Kind::Return => run.len(),
        Kind::Space | Kind::Tab | Kind::LineFeed => run.len().div_ceil(LONGEST_BLANK),
        Kind::Symbol => run.len().div_ceil(LONGEST_RULE),
    });
    (tokens.sum::<usize>() as u64 * UNIT).min(FINE) as u8
}

fn kind(character: char) -> Kind {
    match character {
        ' ' => Kind::Space,
        '\t' => Kind::Tab,
        '\n' => Kind::LineFeed,
        '\r' => Kind::Return,
        _ if character.is_numeric() => Kind::Digit,
        _ if character.is_ascii() && !character.is_alphabetic() => Kind::Symbol,
        _ => Kind::Letter,
    }
}
