//! Finds how many pages a PDF has and how much text they draw.
//!
//! This is one pass over the file's streams that trusts no offset or length in it, so a damaged
//! file gives what can be read of it.

use std::borrow::Cow;

use memchr::memmem::{find, find_iter, rfind};
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

/// Streams are inflated to at most this many times the file's size, beyond a few megabytes.
const INFLATION: usize = 16;
/// What setting up to inflate one stream is charged as, in bytes.
const SETUP: usize = 2048;
/// The text taken to be on a page that cannot be read, in tokens.
const USUAL_PAGE: usize = 800;
const BYTES_PER_PAGE: usize = 30_000;
const GLYPHS_PER_TOKEN: f64 = 4.0;

pub(super) struct Contents {
    pub pages: usize,
    /// The text, in o200k_base tokens.
    pub tokens: usize,
    /// The share by which the text may be more.
    pub margin: f64,
}

#[derive(Default)]
struct Tally {
    pages: usize,
    /// The bytes of drawn text in literal strings, and in hexadecimal ones.
    literal: usize,
    hexadecimal: usize,
    /// Some font has two bytes to a glyph.
    wide: bool,
    /// How many glyphs stand for Chinese, Japanese or Korean characters.
    ideographs: usize,
    unreadable: bool,
}

pub(super) fn read(pdf: &[u8]) -> Contents {
    let (mut tally, mut rest) = (Tally::default(), pdf);
    let mut allowance = pdf.len().saturating_mul(INFLATION) + (4 << 20);
    while let Some(at) = find(rest, b"stream") {
        let (objects, body) = (&rest[..at], rest[at + 6..].trim_ascii_start());
        tally.objects(objects);
        if !objects.trim_ascii_end().ends_with(b">>") {
            rest = body;
            continue;
        }
        let (stream, after) = body.split_at(find(body, b"endstream").unwrap_or(body.len()));
        let dictionary = &objects[rfind(objects, b"obj").unwrap_or(0)..];
        tally.stream(dictionary, stream, &mut allowance);
        rest = after;
    }
    tally.objects(rest);

    let pages = if tally.pages > 0 { tally.pages } else { pdf.len() / BYTES_PER_PAGE + 1 };
    let glyphs = tally.literal + tally.hexadecimal / if tally.wide { 2 } else { 1 };
    let per_token = if tally.ideographs > 100 { 1.3 } else { GLYPHS_PER_TOKEN };
    let tokens = (glyphs as f64 / per_token) as usize;
    if tally.unreadable || tally.pages == 0 || rfind(rest, b"%%EOF").is_none() {
        return Contents { pages, tokens: tokens.max(pages * USUAL_PAGE), margin: 1.0 };
    }
    Contents { pages, tokens, margin: 0.6 }
}

/// Whether `key` has the name `value` in `text`, and how often.
fn entries(text: &[u8], key: &str, value: &str) -> usize {
    let has_value = |at: usize| {
        let after = text[at + key.len()..].trim_ascii_start().strip_prefix(value.as_bytes());
        after.is_some_and(|after| !after.first().is_some_and(u8::is_ascii_alphanumeric))
    };
    find_iter(text, key).filter(|&at| has_value(at)).count()
}

impl Tally {
    fn objects(&mut self, text: &[u8]) {
        self.pages += entries(text, "/Type", "/Page");
        self.wide |= find(text, b"/Identity-H").is_some();
    }

    fn stream(&mut self, dictionary: &[u8], stream: &[u8], allowance: &mut usize) {
        let has = |name: &str| find(dictionary, name.as_bytes()).is_some();
        // Pictures, fonts, colour profiles and indexes draw no text.
        let typed = has("/Subtype") && entries(dictionary, "/Subtype", "/Form") == 0;
        let holds_objects = has("/ObjStm");
        if !holds_objects && (typed || ["/Length1", "/XRef", "/N "].into_iter().any(has)) {
            return;
        }
        let plain = if !has("/Filter") {
            Cow::Borrowed(stream)
        } else if *allowance < SETUP {
            self.unreadable = true;
            return;
        } else {
            let inflated = decompress_to_vec_zlib_with_limit(stream, *allowance);
            self.unreadable |= inflated.is_err();
            let bytes = inflated.unwrap_or_else(|error| error.output);
            *allowance = allowance.saturating_sub(bytes.len() + SETUP);
            Cow::Owned(bytes)
        };
        if holds_objects {
            self.objects(&plain);
        } else if find(&plain, b"begincmap").is_some() {
            // Each line ends with the character that a glyph stands for.
            let lines = plain.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
            let ideograph = |line: &&[u8]| {
                matches!(line, [.., b'<', b'3'..=b'9' | b'A'..=b'C' | b'a'..=b'c', _, _, _, b'>'])
            };
            self.ideographs += lines.filter(ideograph).count();
        } else {
            self.drawing(&plain);
        }
    }

    /// Adds up the strings between the operators `BT` and `ET`.
    fn drawing(&mut self, content: &[u8]) {
        let (mut bytes, mut in_text, mut last) = (content.iter().copied().peekable(), false, 0);
        while let Some(byte) = bytes.next() {
            match (last, byte) {
                (b'B', b'T') => in_text = true,
                (b'E', b'T') => in_text = false,
                (_, b'(') if in_text => {
                    let mut depth = 1;
                    while let Some(byte) = bytes.next() {
                        match byte {
                            b'(' => depth += 1,
                            b')' if depth == 1 => break,
                            b')' => depth -= 1,
                            b'\\' if bytes.next().is_some_and(|next| next.is_ascii_digit()) => {
                                bytes.next_if(u8::is_ascii_digit);
                                bytes.next_if(u8::is_ascii_digit);
                            }
                            _ => {}
                        }
                        // A zero is the first half of a wide glyph.
                        self.literal += usize::from(byte != 0);
                    }
                }
                (_, b'<') if in_text => {
                    let digits = std::iter::from_fn(|| bytes.next_if(u8::is_ascii_hexdigit));
                    self.hexadecimal += digits.count() / 2;
                }
                _ => {}
            }
            last = byte;
        }
    }
}
