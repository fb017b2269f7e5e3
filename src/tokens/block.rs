//! The split patterns as arithmetic on bit masks, for 64 bytes of ASCII at a time.
//!
//! Bit `i` of a mask stands for byte `i`, so `mask << 1` reads "comes after one of these". A block
//! always begins where a piece does, so nothing is carried from one block to the next.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::scan::contraction_len;
use super::vocabulary::Pattern;

/// Bytes in a block.
pub const BLOCK: usize = 64;

/// The offsets at which pieces end, as far as `block` alone can tell: it may be none.
///
/// `left` is how much text there is from the start of the block. Bytes past it are ignored.
#[inline(always)]
pub fn piece_ends<S: Simd>(simd: S, pattern: Pattern, block: &[u8; BLOCK], left: usize) -> u64 {
    let bytes = u8x64::from_slice(simd, block);
    let wide = !within(bytes, 0, 0x7f);
    let known_len = (wide.trailing_zeros() as usize).min(left);
    let known = below(known_len);
    let o200k = pattern == Pattern::O200k;

    let upper = within(bytes, b'A', b'Z') & known;
    let lower = within(bytes, b'a', b'z') & known;
    let digit = within(bytes, b'0', b'9') & known;
    let blank = equal(bytes, b' ') & known;
    let newline = (equal(bytes, b'\n') | equal(bytes, b'\r')) & known;
    let space = blank | within(bytes, b'\t', b'\r') & known;
    let letter = upper | lower;
    let symbol = known & !(letter | digit | space);
    let solid = known & !space;

    // Punctuation takes the line breaks after it, and in o200k_base any slashes among them.
    let trailing = if o200k { newline | equal(bytes, b'/') & known } else { newline };
    let tail = fill(newline & symbol << 1, trailing);
    let (symbol, space, newline) = (symbol & !tail, space & !tail, newline & !tail);
    let indent = space & !newline;

    let symbol_starts = first(symbol) & !(blank << 1);
    let word_starts = first(letter) & !((indent | symbol_starts) << 1);
    let last_spaces = indent & solid >> 1;
    let mut starts = symbol_starts | word_starts | first(space) | last_spaces | thirds(digit);

    // White space splits after its last line break, so an indent before another starts nothing.
    let mut indents = indent & newline << 1;
    let mut blank_lines = indent.wrapping_add(indents) & newline;
    while blank_lines != 0 {
        indents ^= 1 << (indents & below(blank_lines.trailing_zeros() as usize)).ilog2();
        blank_lines &= blank_lines - 1;
    }
    // Where the white space that reaches the end of what is known begins.
    let settled_len = BLOCK - (known & !space).leading_zeros() as usize;
    starts |= if o200k { indents | upper & lower << 1 } else { indents & below(settled_len) };

    let before = if o200k { letter << 1 } else { symbol_starts };
    let mut apostrophes = equal(bytes, b'\'') & before & letter >> 1;
    while apostrophes != 0 {
        let at = apostrophes.trailing_zeros() as usize;
        apostrophes &= apostrophes - 1;
        let len = contraction_len(&block[..known_len], at);
        if len != 0 {
            let end = below(at + len + 1) & !below(at + len);
            starts |= end;
            if o200k {
                // A word takes one contraction, and no second.
                starts &= !(below(len) << at);
                apostrophes &= !end;
            }
        }
    }

    if known_len == left && left < BLOCK {
        return (starts | 1 << left) & !1;
    }
    // A start depends on the two bytes after it, and in white space on the whole run.
    starts & below(known_len.saturating_sub(2).min(settled_len + 1)) & !1
}

#[inline(always)]
fn equal<S: Simd>(bytes: u8x64<S>, byte: u8) -> u64 {
    bytes.simd_eq(byte).to_bitmask()
}

#[inline(always)]
fn within<S: Simd>(bytes: u8x64<S>, low: u8, high: u8) -> u64 {
    (bytes - low).simd_le(high - low).to_bitmask()
}

/// The lowest `count` bits.
#[inline(always)]
fn below(count: usize) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

/// The first bit of each run.
#[inline(always)]
fn first(runs: u64) -> u64 {
    runs & !(runs << 1)
}

/// Extends each seed to the end of its run, by letting a carry ripple through it.
#[inline(always)]
fn fill(seeds: u64, runs: u64) -> u64 {
    (runs.wrapping_add(seeds) ^ runs) & runs | seeds
}

/// Every third bit of each run, from its first.
#[inline(always)]
fn thirds(runs: u64) -> u64 {
    let mut starts = first(runs);
    let mut goes_on = runs & runs >> 1 & runs >> 2 & runs >> 3;
    for stride in [3, 6, 12, 24, 48] {
        starts |= (starts & goes_on) << stride;
        goes_on &= goes_on >> stride;
    }
    starts
}
