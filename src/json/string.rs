//! Finds the end of a string and decodes it, 64 bytes at a time.
//!
//! Nearly all of a request is strings, and agent text has an escape every few dozen bytes: too
//! often for a branch on each. Bit `i` of a mask stands for byte `i` of a block.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::Kind;
use super::parse::Step;

const BLOCK: usize = 64;

/// The start of `bytes`, filled up with zeros.
#[inline(always)]
fn block<S: Simd>(simd: S, bytes: &[u8]) -> u8x64<S> {
    if let Some(whole) = bytes.first_chunk::<BLOCK>() {
        return u8x64::from_slice(simd, whole);
    }
    let mut padded = [0; BLOCK];
    padded[..bytes.len()].copy_from_slice(bytes);
    u8x64::from_slice(simd, &padded)
}

#[inline(always)]
fn equal<S: Simd>(block: u8x64<S>, byte: u8) -> u64 {
    block.simd_eq(byte).to_bitmask()
}

/// The place after the closing quote of the string whose text starts at `at`, and its kind.
#[inline(always)]
pub(super) fn end<S: Simd>(simd: S, bytes: &[u8], mut at: usize) -> Step<(usize, Kind)> {
    let (mut kind, mut carried) = (Kind::Plain, 0);
    loop {
        let block = block(simd, &bytes[at..]);
        let (quotes, backslashes) = (equal(block, b'"'), equal(block, b'\\'));
        let openers = openers(backslashes & !carried);
        let escaped = openers << 1 | carried;
        // The zeros after the input's end stop it too.
        let stops = quotes & !escaped | block.simd_lt(0x20).to_bitmask();
        let own = escaped & (stops ^ stops.wrapping_sub(1));
        if own != 0 {
            kind = Kind::Escaped;
            let mut rare = own & !(quotes | backslashes | equal(block, b'n') | equal(block, b't'));
            while rare != 0 {
                check_escape(bytes, at + rare.trailing_zeros() as usize - 1)?;
                rare &= rare - 1;
            }
        }
        if stops != 0 {
            at += stops.trailing_zeros() as usize;
            return match bytes.get(at) {
                Some(b'"') => Ok((at + 1, kind)),
                _ => Err((at, "a line break or control character inside a string")),
            };
        }
        (at, carried) = (at + BLOCK, openers >> 63);
    }
}

/// The `backslashes` that start an escape: in a run of them, every other one.
#[inline(always)]
fn openers(mut backslashes: u64) -> u64 {
    if backslashes & backslashes << 1 == 0 {
        return backslashes;
    }
    let mut openers = 0;
    while backslashes != 0 {
        let first = backslashes & backslashes.wrapping_neg();
        openers |= first;
        backslashes &= !(first | first << 1);
    }
    openers
}

#[inline(always)]
fn check_escape(bytes: &[u8], at: usize) -> Step<()> {
    match &bytes[at + 1..] {
        [b'/' | b'b' | b'f' | b'r', ..] => Ok(()),
        [b'u', hex @ ..] if hex.iter().take(4).all(u8::is_ascii_hexdigit) => Ok(()),
        [] => Err((bytes.len(), "")),
        _ => Err((at, "a backslash that starts no JSON escape")),
    }
}

/// Decodes the inside of a string that the parser accepted. Half a surrogate pair becomes U+FFFD.
pub(super) fn unescape(inner: &str) -> String {
    dispatch!(Level::new(), simd => unescape_with(simd, inner))
}

/// What the byte after a backslash stands for.
const MEANINGS: [u8; 128] = {
    let (mut table, codes, meanings) = ([0; 128], b"\"\\/bfnrt", b"\"\\/\x08\x0c\n\r\t");
    let mut at = 0;
    while at < codes.len() {
        table[codes[at] as usize] = meanings[at];
        at += 1;
    }
    table
};

#[inline(always)]
fn unescape_with<S: Simd>(simd: S, text: &str) -> String {
    let (mut out, mut from, bytes) = (String::with_capacity(text.len()), 0, text.as_bytes());
    for start in (0..text.len()).step_by(BLOCK) {
        let mut backslashes = equal(block(simd, &bytes[start..]), b'\\');
        while backslashes != 0 {
            let at = start + backslashes.trailing_zeros() as usize;
            backslashes &= backslashes - 1;
            let Some(plain) = at.checked_sub(from) else { continue };
            match text.get(from..from + BLOCK) {
                // A copy of a fixed size needs no call and no branch.
                Some(whole) if plain <= BLOCK => {
                    out.push_str(whole);
                    out.truncate(out.len() - BLOCK + plain);
                }
                _ => out.push_str(&text[from..at]),
            }
            from = match bytes[at + 1] {
                b'u' => text.len() - push_units(&text[at..], &mut out).len(),
                code => {
                    out.push((MEANINGS[usize::from(code & 127)] & 127).into());
                    at + 2
                }
            };
        }
    }
    out + &text[from..]
}

/// Decodes the `\uXXXX` escapes that `text` starts with, and returns what follows them.
fn push_units<'t>(mut text: &'t str, out: &mut String) -> &'t str {
    let units = std::iter::from_fn(|| {
        let (hex, rest) = text.strip_prefix("\\u")?.split_at_checked(4)?;
        text = rest;
        u16::from_str_radix(hex, 16).ok()
    });
    out.extend(char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)));
    text
}
