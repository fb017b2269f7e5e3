//! From text to words, and from words to terms.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};

/// Which bytes are ASCII letters, digits or the underscore.
const IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The search terms of `text`, in order and with repeats.
///
/// An identifier gives its parts and itself, so that `getUser`, `get_user` and "get the users"
/// meet. English stop words go and the rest is stemmed. Chinese, Japanese and Korean give
/// overlapping pairs of characters.
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for (_, word) in words(text) {
        word_terms(word, |term| terms.push(term.to_owned()));
    }
    terms
}

/// Each word or identifier of `text` as it is written, with its byte offset.
pub(crate) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let is_ascii_word = |byte: u8| IN_WORD[usize::from(byte)];
    let wide_char_at = |at: usize| text[at..].chars().next().filter(|c| !c.is_ascii());
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            at += bytes[at..].iter().position(|&byte| is_ascii_word(byte) || !byte.is_ascii())?;
            let start = at;
            loop {
                at += bytes[at..].iter().take_while(|&&byte| is_ascii_word(byte)).count();
                match wide_char_at(at) {
                    Some(c) if c.is_alphanumeric() && !is_cjk(c) => at += c.len_utf8(),
                    _ => break,
                }
            }
            if at > start {
                return Some((start, &text[start..at]));
            }
            let first = wide_char_at(at)?;
            at += first.len_utf8();
            if is_cjk(first) {
                if let Some(second) = wide_char_at(at).filter(|&c| is_cjk(c)) {
                    return Some((start, &text[start..at + second.len_utf8()]));
                } else if !text[..start].ends_with(is_cjk) {
                    return Some((start, &text[start..at]));
                }
            }
        }
    })
}

/// Calls `emit` with each term of one word.
pub(crate) fn word_terms(word: &str, mut emit: impl FnMut(&str)) {
    let mut count = 0;
    for part in word.split('_').flat_map(camel_parts) {
        count += 1;
        let part = part.to_lowercase();
        if part.len() > 32 || !part.bytes().all(|byte| byte.is_ascii_lowercase()) {
            emit(&part);
        } else if !is_stop_word(&part) {
            emit(&stem(part));
        }
    }
    if count > 1 {
        emit(&word.replace('_', "").to_lowercase());
    }
}

/// Stemming costs far more than a look-up, and text repeats its words.
fn stem(word: String) -> Rc<str> {
    const REMEMBERED: usize = 30_000;
    thread_local!(static STEMS: RefCell<HashMap<String, Rc<str>>> = RefCell::default());
    STEMS.with_borrow_mut(|stems| {
        if stems.len() == REMEMBERED {
            stems.clear();
        }
        let make = |word: &String| Stemmer::create(Algorithm::English).stem(word).into();
        stems.entry(word).or_insert_with_key(make).clone()
    })
}

/// Splits `parseHTTPHeader` into `parse`, `HTTP` and `Header`, and leaves `URLs` whole.
fn camel_parts(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
        let starts_part = |&at: &usize| {
            let ends_acronym = || lower(at + 1) && (bytes[at + 1] != b's' || lower(at + 2));
            bytes[at].is_ascii_uppercase()
                && (!bytes[at - 1].is_ascii_uppercase() || ends_acronym())
        };
        let part;
        (part, rest) = rest.split_at((1..bytes.len()).find(starts_part).unwrap_or(bytes.len()));
        Some(part).filter(|part| !part.is_empty())
    })
}

fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Whether a lower-case word is too common in English to say what a text is about.
#[rustfmt::skip]
pub(crate) fn is_stop_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "also" | "am" | "an" | "and" | "any" | "are" | "as" | "at" | "be" | "been"
        | "but" | "by" | "can" | "could" | "did" | "do" | "does" | "for" | "from" | "had" | "has"
        | "have" | "he" | "her" | "here" | "his" | "how" | "i" | "if" | "in" | "into" | "is" | "it"
        | "its" | "just" | "me" | "my" | "of" | "on" | "or" | "our" | "please" | "s" | "she"
        | "should" | "so" | "some" | "t" | "than" | "that" | "the" | "their" | "them" | "then"
        | "there" | "these" | "they" | "this" | "those" | "to" | "us" | "very" | "was" | "we"
        | "were" | "what" | "when" | "where" | "which" | "who" | "why" | "will" | "with" | "would"
        | "you" | "your")
}
