//! What the build script, which writes the tables, and the library, which reads them, agree on.

/// Bits of a character's class, named after the sets in the encodings' split patterns.
pub mod class {
    /// `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
    pub const UPPER: u8 = 1;
    /// `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
    pub const LOWER: u8 = 2;
    /// `\p{L}`
    pub const LETTER: u8 = 4;
    /// `\p{N}`
    pub const NUMBER: u8 = 8;
    /// `\s`
    pub const SPACE: u8 = 16;
    /// `[\r\n]`
    pub const NEWLINE: u8 = 32;
    /// `[^\s\p{L}\p{N}]`
    pub const SYMBOL: u8 = 64;
    /// Characters in one page of the class table. Equal pages are stored once.
    pub const PAGE: usize = 256;
}

/// The weight of one whole token. Estimates add up fractions of a token as integers.
pub const UNIT: u64 = 16;
/// A token's weight is stored in a byte, which counts in whole tokens above this value.
pub const FINE: u64 = 192;
/// No token of either vocabulary has more bytes.
pub const LONGEST_TOKEN: usize = 128;
/// Bits in a token id. An id is also the rank of the merge that makes the token.
pub const ID_BITS: u32 = 18;
/// An id above every token's.
pub const NO_TOKEN: u32 = (1 << ID_BITS) - 1;
/// Bits of key in a slot of the piece table. The id stands above them.
pub const PIECE_KEY_BITS: u32 = 104;
/// The seam filter has two to this power of bits.
pub const SEAM_BITS: u32 = 19;

const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
const REMIX: u64 = 0xd6e8_feb8_6659_fd93;

/// A short piece's key: its bytes, inverted, with zeros after them. UTF-8 never holds 0xFF, so the
/// length is implied.
pub fn piece_key(piece: &[u8]) -> u128 {
    piece.iter().rev().fold(0, |key, &byte| key << 8 | u128::from(!byte))
}

/// Hashes a piece's key. The high bits are the good ones.
#[inline(always)]
pub fn piece_hash(key: u128) -> u64 {
    (key as u64 ^ ((key >> 64) as u64).wrapping_mul(REMIX).rotate_left(32)).wrapping_mul(MIX)
}

/// Packs two token ids into a key.
#[inline(always)]
pub fn pair_key(left: u32, right: u32) -> u64 {
    u64::from(left) << ID_BITS | u64::from(right)
}

/// Hashes a pair's key.
#[inline(always)]
pub fn pair_hash(key: u64) -> u64 {
    key.wrapping_mul(MIX)
}

/// In a perfect hash table of `1 << bits` slots, the bucket whose pilot places `hash`.
#[inline(always)]
pub fn bucket(hash: u64, bits: u32) -> usize {
    (hash >> (66 - bits)) as usize
}

/// Two of sixteen bits. A bucket keeps those of all its hashes, and so can turn most others away.
#[inline(always)]
pub fn mark(hash: u64) -> u16 {
    1 << (hash >> 44 & 15) | 1 << (hash >> 40 & 15)
}

/// The slot in which `pilot` places `hash`.
#[inline(always)]
pub fn slot(hash: u64, pilot: u16, bits: u32) -> usize {
    ((hash ^ u64::from(pilot).wrapping_mul(MIX)).wrapping_mul(REMIX) >> (64 - bits)) as usize
}

/// Whether a three-byte character starts at `at`, right after another that is not ASCII.
#[inline(always)]
pub fn is_seam(bytes: &[u8], at: usize) -> bool {
    bytes[at] & 0xf0 == 0xe0 && bytes[at - 1] & 0xc0 == 0x80
}

/// The filter's bit for a seam, given the `N / 2` bytes on each side of it.
#[inline(always)]
pub fn seam_bit<const N: usize>(around: &[u8; N]) -> usize {
    let mut word = [0; 8];
    word[..N].copy_from_slice(around);
    (u64::from_le_bytes(word).wrapping_mul(MIX) >> (64 - SEAM_BITS)) as usize
}
