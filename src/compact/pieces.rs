//! Splits text into the lines that can be quoted, and lines into the names that they hold.

use super::material::Kind;
use crate::slice::{is_failure, numbered_line};

/// A longer line is split, at a sentence's end or between fields.
const LONGEST: usize = 320;

/// The lines of a passage, the long ones in pieces, each with whether the next one continues it.
pub(super) fn pieces(text: &str, kind: Kind) -> impl Iterator<Item = (&str, bool)> {
    let longest = if kind == Kind::Said { LONGEST / 2 } else { LONGEST };
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes())
        .chain((!text.ends_with('\n')).then_some(text.len()));
    ends.flat_map(move |end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        let line = line.strip_suffix('\r').unwrap_or(line);
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let line = rest.take()?;
            if line.len() <= longest || kind == Kind::Headline {
                return Some((line, false));
            }
            let window = &line[..line.floor_char_boundary(LONGEST)];
            let sentence = window.match_indices([' ', '。']).find(|&(at, mark)| {
                at > 20 && (mark != " " || window[..at].ends_with(['.', '!', '?']))
            });
            let field = || {
                ["}, ", "},", ", ", ",", " "]
                    .iter()
                    .find_map(|mark| Some(window.rfind(mark).filter(|&at| at > 80)? + mark.len()))
            };
            let end = sentence
                .map(|(at, mark)| at + mark.len())
                .or_else(|| if window == line { None } else { field() });
            let (piece, after) = line.split_at(end.unwrap_or(window.len()));
            rest = Some(after).filter(|after| !after.is_empty());
            Some((piece, rest.is_some()))
        })
    })
}

/// Whether a line of a dormant passage is still material: one at the margin, as definitions and a
/// log's lines are, or a failure or a sentence in output.
pub(super) fn lasts(line: &str, kind: Kind) -> bool {
    let is_code = line.ends_with([';', '{', '}', ',', '(']);
    match kind {
        Kind::Output => {
            !is_code
                && !line.is_empty()
                && (!line.starts_with([' ', '\t', '+', '-']) || is_failure(line))
        }
        _ => line.starts_with(|c: char| !c.is_whitespace() && !"/#}*".contains(c)),
    }
}

/// A line without its indentation and, in output, without a diff's sign or a line number.
pub(super) fn core(line: &str, kind: Kind) -> &str {
    match kind {
        Kind::Output => numbered_line(line)
            .map(|(_, code)| code)
            .or(line.strip_prefix(['+', '-']))
            .unwrap_or(line)
            .trim(),
        _ => line.trim_ascii(),
    }
}

/// The words of a line that must be repeated exactly: paths, identifiers, ids and hashes.
pub(super) fn names(line: &str) -> impl Iterator<Item = &str> {
    static IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'/' | b'-');
            byte += 1;
        }
        table
    };
    let mut start = 0;
    let words =
        line.as_bytes().split(|&byte| !IN_WORD[usize::from(byte)]).filter_map(move |word| {
            let at = start;
            start += word.len() + 1;
            (word.len() >= 5).then(|| &line[at..at + word.len()])
        });
    words.map(|word| word.trim_matches(['.', '/', '-'])).filter(|word| is_name(word))
}

/// The names within a name, which the agent may use alone: a path's file, a chain's members.
pub(super) fn parts(name: &str) -> impl Iterator<Item = &str> {
    let last = &name[name.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..];
    last.split(['.']).chain([last]).filter(move |part| part.len() < name.len() && is_name(part))
}

/// The starts and ends of a path or a chain, which are known to whoever has all of it.
pub(super) fn ends(name: &str) -> impl Iterator<Item = &str> {
    let joints = name.match_indices(['/', '.']).map(|(at, _)| at);
    joints.flat_map(|at| [&name[..at], &name[at + 1..]]).filter(|end| end.contains(['/', '.']))
}

fn is_name(word: &str) -> bool {
    let mixed = |pair: &[u8]| {
        matches!(pair[0], b'_' | b'/' | b'.')
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
            || (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                && (pair[0].is_ascii_alphabetic()
                    || pair[1].is_ascii_alphabetic()
                    || word.as_bytes()[0].is_ascii_alphabetic()))
    };
    (5..200).contains(&word.len()) && word.as_bytes().windows(2).any(mixed)
}
