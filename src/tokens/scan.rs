//! The split patterns, one character at a time, for all of Unicode.

use super::layout::class::*;
use super::vocabulary::{Pattern, table};

static INDEX: &[u8] = table!("classes.index");
static PAGES: &[u8] = table!("classes.pages");

/// The end of the piece that starts at `start`, which is before the end of `text`.
#[inline(always)]
pub fn piece_end(pattern: Pattern, text: &[u8], start: usize) -> usize {
    let (first, second_at) = class_at(text, start);
    let in_word = match pattern {
        Pattern::O200k => UPPER | LOWER,
        Pattern::Cl100k => match contraction_len(text, start) {
            0 => LETTER,
            len => return start + len,
        },
    };
    if first & in_word != 0 {
        return word_end(pattern, text, start);
    }
    if first & NUMBER != 0 {
        return (0..2).fold(second_at, |at, _| match class_at(text, at) {
            (class, next) if class & NUMBER != 0 => next,
            _ => at,
        });
    }
    let (second, _) = class_at(text, second_at);
    if first & NEWLINE == 0 && second & in_word != 0 {
        return word_end(pattern, text, second_at);
    }
    if first & SYMBOL != 0 || text[start] == b' ' && second & SYMBOL != 0 {
        let end = run_end(text, second_at, SYMBOL);
        let trails = |&&byte: &&u8| {
            byte == b'\r' || byte == b'\n' || byte == b'/' && pattern == Pattern::O200k
        };
        return end + text[end..].iter().take_while(trails).count();
    }
    space_end(pattern, text, start)
}

/// The length of the `'s`, `'t`, `'m`, `'d`, `'re`, `'ve` or `'ll` at `at`, in any case, or zero.
#[inline(always)]
pub fn contraction_len(text: &[u8], at: usize) -> usize {
    match text[at..] {
        [b'\'', b's' | b'S' | b't' | b'T' | b'm' | b'M' | b'd' | b'D', ..] => 2,
        [b'\'', b'r' | b'R' | b'v' | b'V', b'e' | b'E', ..] => 3,
        [b'\'', b'l' | b'L', b'l' | b'L', ..] => 3,
        // The long s, U+017F, folds to s.
        [b'\'', 0xc5, 0xbf, ..] => 3,
        _ => 0,
    }
}

/// Whether the text on each side of `at` splits the same alone as it does joined, in both
/// patterns: at the end of a word or of a number.
pub fn is_break(text: &str, at: usize) -> bool {
    if at == 0 || at == text.len() || !text.is_char_boundary(at) {
        return at == 0 || at == text.len();
    }
    let (before, _) = class_at(text.as_bytes(), text.floor_char_boundary(at - 1));
    let (after, _) = class_at(text.as_bytes(), at);
    before & LETTER != 0 && after & (UPPER | LOWER) == 0 && text.as_bytes()[at] != b'\''
        || before & NUMBER != 0 && after & NUMBER == 0
}

#[inline(always)]
fn word_end(pattern: Pattern, text: &[u8], mut at: usize) -> usize {
    if pattern == Pattern::Cl100k {
        return run_end(text, at, LETTER);
    }
    // Caseless letters count as both cases. Capitals after the last of them join the word only if
    // a small letter follows.
    let mut caseless_end = None;
    let end = loop {
        match class_at(text, at) {
            (class, next) if class & UPPER != 0 => {
                at = next;
                if class & LOWER != 0 {
                    caseless_end = Some(at);
                }
            }
            (class, next) if class & LOWER != 0 => break run_end(text, next, LOWER),
            _ => break caseless_end.unwrap_or(at),
        }
    };
    end + contraction_len(text, end)
}

#[inline(always)]
fn space_end(pattern: Pattern, text: &[u8], start: usize) -> usize {
    let (mut last, mut end, mut line_end) = (start, start, None);
    loop {
        // Long runs are nearly always plain spaces.
        while text[end..].starts_with(b"        ") {
            (last, end) = (end + 7, end + 8);
        }
        let (class, next) = class_at(text, end);
        if class & SPACE == 0 {
            break;
        }
        (last, end) = (end, next);
        if class & NEWLINE != 0 {
            line_end = Some(end);
        }
    }
    match line_end {
        _ if end == text.len() && pattern == Pattern::Cl100k => end,
        Some(line_end) => line_end,
        None if end == text.len() || last == start => end,
        // The last space goes with what follows.
        None => last,
    }
}

#[inline(always)]
fn run_end(text: &[u8], mut at: usize, set: u8) -> usize {
    loop {
        match class_at(text, at) {
            (class, next) if class & set != 0 => at = next,
            _ => return at,
        }
    }
}

/// The class of the character at `at`, and where the next starts. The end of the text has none.
#[inline(always)]
pub fn class_at(text: &[u8], at: usize) -> (u8, usize) {
    let low = |byte: u8, bits: u32| usize::from(byte) & ((1 << bits) - 1);
    let (code, len) = match text[at..] {
        [a @ ..0x80, ..] => return (PAGES[usize::from(a)], at + 1),
        [a @ ..0xe0, b, ..] => (low(a, 5) << 6 | low(b, 6), 2),
        [a @ ..0xf0, b, c, ..] => (low(a, 4) << 12 | low(b, 6) << 6 | low(c, 6), 3),
        [a, b, c, d, ..] => (low(a, 3) << 18 | low(b, 6) << 12 | low(c, 6) << 6 | low(d, 6), 4),
        _ => return (0, at),
    };
    (PAGES[usize::from(INDEX[code / PAGE]) * PAGE + code % PAGE], at + len)
}
