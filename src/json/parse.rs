//! The parser: one pass, no recursion, no allocation but the node list.

use fearless_simd::{Level, Simd, dispatch};

use super::{Document, Kind, Node, string};

/// The largest text that is parsed.
const MAX_BYTES: usize = 1 << 30;
/// The deepest nesting that is parsed.
const MAX_DEPTH: usize = 512;

/// Text that is not JSON.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct SyntaxError {
    /// The line, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: &'static str,
}

/// A result, or the place and the cause of a fault.
pub(super) type Step<T> = Result<T, (usize, &'static str)>;

impl<'a> Document<'a> {
    /// Parses a text that holds one value.
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        match Self::parse_first(text)? {
            (document, "") => Ok(document),
            (_, rest) => {
                Err(locate(text, text.len() - rest.len(), "more text after the JSON value"))
            }
        }
    }

    /// Parses the value that `text` starts with, and returns what follows it.
    pub fn parse_first(text: &'a str) -> Result<(Self, &'a str), SyntaxError> {
        if text.len() > MAX_BYTES {
            return Err(locate(text, 0, "larger than the limit of 1 GiB"));
        }
        let at = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut parser = Parser { bytes: text.as_bytes(), at, nodes: Vec::new() };
        dispatch!(Level::new(), simd => parser.value(simd))
            .map_err(|(at, cause)| locate(text, at, cause))?;
        parser.skip_space();
        Ok((Self { text, nodes: parser.nodes }, &text[parser.at..]))
    }
}

fn locate(text: &str, at: usize, cause: &'static str) -> SyntaxError {
    let before = &text[..text.floor_char_boundary(at)];
    let cause = match (text.trim().is_empty(), at >= text.len()) {
        (true, _) => "the input is empty",
        (_, true) => "the JSON stops before its end; the input may be truncated",
        _ => cause,
    };
    let line = before.rsplit('\n').next().unwrap_or_default();
    SyntaxError { line: before.matches('\n').count() + 1, column: line.chars().count() + 1, cause }
}

struct Parser<'a> {
    bytes: &'a [u8],
    at: usize,
    nodes: Vec<Node>,
}

impl Parser<'_> {
    fn skip_space(&mut self) -> u8 {
        while let Some(&byte) = self.bytes.get(self.at) {
            if !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return byte;
            }
            self.at += 1;
        }
        0
    }

    fn push(&mut self, start: usize, kind: Kind) {
        let next = self.nodes.len() as u32 + 1;
        self.nodes.push(Node { start: start as u32, end: self.at as u32, next, kind });
    }

    #[inline(always)]
    fn value(&mut self, simd: impl Simd) -> Step<()> {
        let mut open: Vec<usize> = Vec::new();
        loop {
            let mut first = false;
            match self.skip_space() {
                b'"' => self.string(simd)?,
                bracket @ (b'{' | b'[') => {
                    if open.len() == MAX_DEPTH {
                        return Err((self.at, "nested deeper than the limit of 512 levels"));
                    }
                    open.push(self.nodes.len());
                    self.push(self.at, if bracket == b'{' { Kind::Object } else { Kind::Array });
                    self.at += 1;
                    first = true;
                }
                _ => self.scalar()?,
            }
            // Close what ends here, and stop before the next value.
            loop {
                let Some(&parent) = open.last() else { return Ok(()) };
                let is_object = self.nodes[parent].kind == Kind::Object;
                let byte = self.skip_space();
                if byte == if is_object { b'}' } else { b']' } {
                    self.at += 1;
                    self.nodes[parent].end = self.at as u32;
                    self.nodes[parent].next = self.nodes.len() as u32;
                    open.pop();
                    first = false;
                    continue;
                }
                if !first {
                    self.expect(b',', "expected a comma or a closing bracket")?;
                }
                if is_object {
                    if self.skip_space() != b'"' {
                        return Err((self.at, "expected a key in double quotes"));
                    }
                    self.string(simd)?;
                    self.expect(b':', "expected a colon")?;
                }
                break;
            }
        }
    }

    fn expect(&mut self, byte: u8, cause: &'static str) -> Step<()> {
        if self.skip_space() != byte {
            return Err((self.at, cause));
        }
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, simd: impl Simd) -> Step<()> {
        let (start, kind);
        (start, (self.at, kind)) = (self.at, string::end(simd, self.bytes, self.at + 1)?);
        self.push(start, kind);
        Ok(())
    }

    fn scalar(&mut self) -> Step<()> {
        let start = self.at;
        let rest = &self.bytes[start..];
        let length = rest.iter().take_while(|b| b.is_ascii_alphanumeric() || b"+-.".contains(b));
        let word = &rest[..length.count()];
        let named = [&b"true"[..], b"false", b"null", b"NaN", b"Infinity", b"-Infinity"];
        if !named.contains(&word) && !is_number(word) {
            let torn = word.len() == rest.len() && start > 0;
            return Err((if torn { self.bytes.len() } else { start }, "expected a JSON value"));
        }
        self.at += word.len();
        self.push(start, Kind::Scalar);
        Ok(())
    }
}

fn is_number(word: &[u8]) -> bool {
    let digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    let mut halves = word.strip_prefix(b"-").unwrap_or(word).splitn(2, |b| b"eE".contains(b));
    let mut mantissa = halves.next().unwrap_or_default().splitn(2, |&b| b == b'.');
    let whole = mantissa.next().unwrap_or_default();
    digits(whole)
        && (whole == b"0" || whole[0] != b'0')
        && mantissa.all(digits)
        && halves.all(|power| match power {
            [b'+' | b'-', rest @ ..] => digits(rest),
            _ => digits(power),
        })
}
