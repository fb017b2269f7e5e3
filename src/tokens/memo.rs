//! Bounded memories of what pieces weigh. A newer piece replaces an older one in its slot.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16};

/// The longest piece that fits in a key.
pub const SHORT: usize = 15;

const SHORT_BITS: u32 = 16;
const LONG_BITS: u32 = 13;
const LONG_BYTES: usize = 1 << 18;

/// Keys that are looked up together.
pub const GROUP: usize = 16;
const MULTIPLIERS: [u32; 4] = [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f];

/// A short piece's bytes, inverted, with zeros after them.
pub type Key = [u8; 16];

/// No key, and no weight.
const EMPTY: Key = (1u128 << 16).to_le_bytes();

/// Weights of short pieces, each in the last byte of its key.
pub struct ShortMemo(Box<[Key; 1 << SHORT_BITS]>);

impl ShortMemo {
    pub fn new() -> Self {
        // Not zeros, which would leave each page to be faulted in twice: when read, and when written.
        Self(vec![EMPTY; 1 << SHORT_BITS].try_into().expect("the lengths are equal"))
    }

    #[inline(always)]
    pub fn get(&self, wanted: u128) -> Option<u64> {
        let slot = u128::from_le_bytes(self.0[Self::place(wanted)]);
        (slot << 8 == wanted << 8).then_some((slot >> (8 * SHORT)) as u64)
    }

    #[inline(always)]
    pub fn insert(&mut self, key: u128, weight: u64) {
        if let Ok(weight) = u8::try_from(weight) {
            self.0[Self::place(key)] = (key | u128::from(weight) << (8 * SHORT)).to_le_bytes();
        }
    }

    /// The weight of those of `keys` that are known. Each group's entry in `unknown` gets a bit for
    /// each of the others. A key of zeros is padding: it weighs nothing, and its bit means nothing.
    #[inline(always)]
    pub fn get_all<S: Simd>(&self, simd: S, keys: &[[Key; GROUP]], unknown: &mut [u16]) -> u64 {
        let mut weights = u32x16::splat(simd, 0);
        for (keys, unknown) in keys.iter().zip(unknown) {
            let [a, b, c, d] = transpose(simd, keys);
            let [m, n, o, p] = MULTIPLIERS;
            let places = (a * m + b * n + c * o + d * p) >> (32 - SHORT_BITS);
            let mut slots = [[0; 16]; GROUP];
            for (slot, &place) in slots.iter_mut().zip(places.as_slice()) {
                *slot = self.0[place as usize % (1 << SHORT_BITS)];
            }
            let [w, x, y, z] = transpose(simd, &slots);
            let known = (a ^ w | b ^ x | c ^ y | (d ^ z) << 8u32).simd_eq(0);
            weights += known.select(z >> 24u32, u32x16::splat(simd, 0));
            *unknown = !known.to_bitmask() as u16;
        }
        weights.reduce_sum().into()
    }

    /// The only slot that can hold `key`.
    #[inline(always)]
    fn place(key: u128) -> usize {
        let terms = [0, 32, 64, 96].map(|shift| (key >> shift) as u32).into_iter().zip(MULTIPLIERS);
        let hash = terms.fold(0u32, |hash, (word, by)| hash.wrapping_add(word.wrapping_mul(by)));
        (hash >> (32 - SHORT_BITS)) as usize
    }
}

/// The first word of every key, then the second, the third and the fourth.
#[inline(always)]
fn transpose<S: Simd>(simd: S, keys: &[Key; GROUP]) -> [u32x16<S>; 4] {
    let (front, back) = keys.as_flattened().split_at(128);
    let (a, b) = (words(simd, &front[..64]), words(simd, &front[64..]));
    let (c, d) = (words(simd, &back[..64]), words(simd, &back[64..]));
    let ((front_even, front_odd), (back_even, back_odd)) = (a.deinterleave(b), c.deinterleave(d));
    let (first, third) = front_even.deinterleave(back_even);
    let (second, fourth) = front_odd.deinterleave(back_odd);
    [first, second, third, fourth]
}

#[inline(always)]
fn words<S: Simd>(simd: S, bytes: &[u8]) -> u32x16<S> {
    let words: u32x16<S> = u8x64::from_slice(simd, bytes).bitcast();
    if cfg!(target_endian = "big") { words.swap_bytes() } else { words }
}

/// Weights of longer pieces, whose bytes are kept in one buffer that is emptied when full.
pub struct LongMemo {
    /// The high half of the hash, the start and end in `bytes`, and the weight.
    slots: Vec<[u32; 4]>,
    bytes: Vec<u8>,
}

impl LongMemo {
    pub fn new() -> Self {
        Self { slots: vec![[0; 4]; 1 << LONG_BITS], bytes: Vec::with_capacity(LONG_BYTES) }
    }

    #[inline(always)]
    pub fn get(&self, hash: u64, piece: &[u8]) -> Option<u64> {
        let [tag, start, end, weight] = self.slots[hash as usize % (1 << LONG_BITS)];
        let known =
            tag == (hash >> 32) as u32 && self.bytes[start as usize..end as usize] == *piece;
        known.then_some(weight.into())
    }

    /// Remembers a piece, unless it would crowd out many others.
    pub fn insert(&mut self, hash: u64, piece: &[u8], weight: u64) {
        if piece.len() > LONG_BYTES / 64 {
            return;
        }
        if self.bytes.len() + piece.len() > LONG_BYTES {
            self.bytes.clear();
            self.slots.fill([0; 4]);
        }
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(piece);
        self.slots[hash as usize % (1 << LONG_BITS)] =
            [(hash >> 32) as u32, start, self.bytes.len() as u32, weight as u32];
    }
}
