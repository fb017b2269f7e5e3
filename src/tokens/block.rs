//! The split patterns as arithmetic on bit masks, for 64 bytes at a time.
//!
//! Bit `i` of a mask stands for byte `i`, so `mask << 1` reads "comes after one of these". A block
//! always begins where a piece does, so nothing is carried from one block to the next.

use fearless_simd::prelude::*;
use fearless_simd::{i8x64, mask8x64, u8x64, u16x8};

use super::layout::class::{LETTER, LOWER, SYMBOL, UPPER};
use super::scan::{class_at, contraction_len};
use super::vocabulary::Pattern;

/// Bytes in a block.
pub const BLOCK: usize = 64;

/// The offsets at which pieces end, as far as `block` alone can tell, and the last of them.
/// Both are zero if it can tell none.
///
/// `left` is how much text there is from the start of the block. Bytes past it are ignored.
#[inline(always)]
pub fn piece_ends<S: Simd>(
    simd: S,
    pattern: Pattern,
    block: &[u8; BLOCK],
    left: usize,
) -> (u64, usize) {
    let bytes = u8x64::from_slice(simd, block);
    let wide = within(bytes, 0x80, 0xff);
    // The next block cannot be loaded until this one's last end is known. The end of a word or a
    // number is certain, and is known long before the other starts are.
    let (letter, digit) = (within(bytes | 0x20, b'a', b'z'), within(bytes, b'0', b'9'));
    let late_ends = (letter << 1 & !(letter | equal(bytes, b'\'')) | digit << 1 & !digit) >> 32;
    if late_ends != 0 && wide == 0 && left >= BLOCK {
        let last = 32 + late_ends.ilog2() as usize;
        let (starts, _) = piece_starts(pattern, bytes, block, Wide::NONE);
        return (starts & u64::MAX >> (63 - last) & !1, last);
    }

    let wide = Wide::classify(&block[..left.min(BLOCK)], wide, within(bytes, 0x80, 0xbf));
    let (starts, settled_len) = piece_starts(pattern, bytes, block, wide);
    let known_len = wide.known_len;
    let ends = if known_len == left && left < BLOCK {
        starts | 1 << left
    } else {
        // A start depends on the two bytes after it, and in white space on the whole run.
        starts & below(known_len.saturating_sub(2).min(settled_len + 1))
    };
    (ends & !1, (ends | 1).ilog2() as usize)
}

/// The characters of a block that are not ASCII.
#[derive(Clone, Copy)]
struct Wide {
    upper: u64,
    lower: u64,
    /// Bytes other than the first of their character.
    inner: u64,
    /// How far there are only symbols and letters with a case, which split as they do in ASCII.
    known_len: usize,
}

impl Wide {
    const NONE: Self = Self { upper: 0, lower: 0, inner: 0, known_len: BLOCK };

    #[inline(always)]
    fn classify(text: &[u8], wide: u64, inner: u64) -> Self {
        let mut found = Self { inner, known_len: text.len(), ..Self::NONE };
        let mut firsts = wide & !inner & below(text.len());
        while firsts != 0 {
            let at = firsts.trailing_zeros() as usize;
            firsts &= firsts - 1;
            let (class, next) = class_at(text, at);
            let character = below(next) & !below(at);
            match class {
                SYMBOL => {}
                _ if class == LETTER | UPPER => found.upper |= character,
                _ if class == LETTER | LOWER => found.lower |= character,
                _ => return Self { known_len: at, ..found },
            }
        }
        found
    }
}

/// Where pieces start if the text ends where it stops being known, and its length up to any white
/// space at that end.
#[inline(always)]
fn piece_starts<S: Simd>(
    pattern: Pattern,
    bytes: u8x64<S>,
    block: &[u8; BLOCK],
    wide: Wide,
) -> (u64, usize) {
    let known = below(wide.known_len);
    let o200k = pattern == Pattern::O200k;

    let upper = within(bytes, b'A', b'Z') & known | wide.upper;
    let lower = within(bytes, b'a', b'z') & known | wide.lower;
    let digit = within(bytes, b'0', b'9') & known;
    let blank = equal(bytes, b' ') & known;
    let newline = (equal(bytes, b'\n') | equal(bytes, b'\r')) & known;
    let space = blank | within(bytes, b'\t', b'\r') & known;
    let letter = upper | lower;
    let symbol = known & !(letter | digit | space);
    let solid = known & !space;

    // Punctuation takes the line breaks after it, and in o200k_base any slashes among them.
    let trailing = newline | equal(bytes, if o200k { b'/' } else { b'\n' }) & known;
    let tail = fill(newline & symbol << 1, trailing);
    let (symbol, space, newline) = (symbol & !tail, space & !tail, newline & !tail);
    let indent = space & !newline;

    let symbol_starts = first(symbol) & !(blank << 1);
    let prefixes = indent | symbol_starts | fill(symbol_starts << 1 & wide.inner, wide.inner);
    let word_starts = first(letter) & !(prefixes << 1);
    let last_spaces = indent & solid >> 1;
    let mut starts = symbol_starts | word_starts | first(space) | last_spaces | thirds(digit);

    // White space splits after its last line break, so an indent before another starts nothing.
    let mut indents = indent & newline << 1;
    let mut blank_lines = indent.wrapping_add(indents) & newline;
    while blank_lines != 0 {
        indents ^= 1 << (indents & below(blank_lines.trailing_zeros() as usize)).ilog2();
        blank_lines &= blank_lines - 1;
    }
    let settled_len = BLOCK - (known & !space).leading_zeros() as usize;
    starts |= if o200k { indents | upper & lower << 1 } else { indents & below(settled_len) };

    let before = if o200k { letter << 1 } else { symbol_starts };
    let mut apostrophes = equal(bytes, b'\'') & before & letter >> 1;
    while apostrophes != 0 {
        let at = apostrophes.trailing_zeros() as usize;
        apostrophes &= apostrophes - 1;
        let len = contraction_len(&block[..wide.known_len], at);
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
    (starts, settled_len)
}

/// Writes `first` plus the place of each bit, and then anything up to a block's worth: cheaper than
/// a loop whose length cannot be predicted.
#[inline(always)]
pub fn write_places<S: Simd>(simd: S, bits: u64, first: usize, places: &mut [u16]) {
    let places = &mut places[..BLOCK];
    // Only the widest vectors can be compressed in one instruction.
    if S::u8s::LEN == BLOCK {
        let lanes = u8x64::from_fn(simd, |lane| lane as u8);
        let (low, high) = simd.widen_u8x64(lanes.compress(mask8x64::from_bitmask(simd, bits)));
        (low + first as u16).store_slice(&mut places[..BLOCK / 2]);
        (high + first as u16).store_slice(&mut places[BLOCK / 2..]);
        return;
    }
    let (mut written, mut first) = (0, u16x8::splat(simd, first as u16));
    for byte in bits.to_le_bytes() {
        let found = u16x8::from_slice(simd, &PLACES[usize::from(byte)]) + first;
        found.store_slice(&mut places[written..written + 8]);
        written += byte.count_ones() as usize;
        first += 8;
    }
}

/// The places of the bits in each byte.
static PLACES: [[u16; 8]; 256] = {
    let mut places = [[0; 8]; 256];
    let mut at = 0;
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        places[byte][(byte & ((1usize << bit) - 1)).count_ones() as usize] = bit as u16;
        at += 1;
    }
    places
};

#[inline(always)]
fn equal<S: Simd>(bytes: u8x64<S>, byte: u8) -> u64 {
    bytes.simd_eq(byte).to_bitmask()
}

#[inline(always)]
fn within<S: Simd>(bytes: u8x64<S>, low: u8, high: u8) -> u64 {
    // With the range moved to the bottom of the signed bytes, one comparison tests both ends.
    let moved: i8x64<S> = (bytes + 0x80u8.wrapping_sub(low)).bitcast();
    moved.simd_lt((high - low + 1).wrapping_add(0x80) as i8).to_bitmask()
}

/// The lowest `count` bits.
#[inline(always)]
pub fn below(count: usize) -> u64 {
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
        if goes_on == 0 {
            break;
        }
    }
    starts
}
