//! Look-ups in the tables that the build script lays out.

use super::layout::*;

/// Includes a table, aligned so that no slot straddles two cache lines.
macro_rules! table {
    ($($name:expr),+) => {{
        #[repr(C, align(64))]
        struct Aligned<T: ?Sized>(T);
        static TABLE: &Aligned<[u8]> =
            &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/", $($name),+)));
        &TABLE.0
    }};
}
pub(super) use table;

macro_rules! vocabulary {
    ($name:literal, $pattern:expr) => {
        Vocabulary {
            pattern: $pattern,
            bytes: table!($name, ".bytes").as_chunks().0,
            byte_pairs: table!($name, ".byte_pairs").as_chunks().0,
            seams: table!($name, ".seams"),
            pieces: Perfect::new(table!($name, ".pieces.buckets"), table!($name, ".pieces")),
            pairs: Perfect::new(table!($name, ".pairs.buckets"), table!($name, ".pairs")),
        }
    };
}

pub static O200K: Vocabulary = vocabulary!("o200k", Pattern::O200k);
pub static CL100K: Vocabulary = vocabulary!("cl100k", Pattern::Cl100k);

/// The rules by which text is split into pieces, which no token spans.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    O200k,
    Cl100k,
}

/// A byte-pair encoding.
pub struct Vocabulary {
    pub pattern: Pattern,
    bytes: &'static [[u8; 4]],
    byte_pairs: &'static [[u8; 4]],
    seams: &'static [u8],
    pieces: Perfect<16>,
    pairs: Perfect<8>,
}

impl Vocabulary {
    /// The token of one byte.
    #[inline(always)]
    pub fn byte(&self, byte: u8) -> u32 {
        u32::from_le_bytes(self.bytes[usize::from(byte)])
    }

    /// The token of two bytes, or `NO_TOKEN`.
    #[inline(always)]
    pub fn byte_pair(&self, first: u8, second: u8) -> u32 {
        u32::from_le_bytes(self.byte_pairs[usize::from(u16::from_le_bytes([first, second]))])
    }

    /// The token that two tokens merge into, or `NO_TOKEN`.
    #[inline(always)]
    pub fn pair(&self, left: u32, right: u32) -> u32 {
        self.locate_pair(left, right).token()
    }

    /// The first half of [`pair`](Self::pair), which leaves time to fetch the slot.
    #[inline(always)]
    pub fn locate_pair(&self, left: u32, right: u32) -> PairSlot<'_> {
        let key = pair_key(left, right);
        PairSlot { key, slot: self.pairs.get(pair_hash(key)) }
    }

    /// The only slot that can hold a piece.
    #[inline(always)]
    pub fn piece_slot(&self, key: u128) -> &[u8; 16] {
        self.pieces.get(piece_hash(key))
    }

    /// The token of a whole piece, or `NO_TOKEN` if it takes merging to tell.
    #[inline(always)]
    pub fn piece(&self, key: u128) -> u32 {
        let slot = u128::from_le_bytes(*self.piece_slot(key));
        let found = slot & ((1 << PIECE_KEY_BITS) - 1) == key;
        std::hint::select_unpredictable(found, (slot >> PIECE_KEY_BITS) as u32 & NO_TOKEN, NO_TOKEN)
    }

    /// Whether a token might span the seam in the middle of these bytes.
    #[inline(always)]
    pub fn may_span(&self, around: &[u8; 6]) -> bool {
        let is_set = |bit: usize| self.seams[bit / 8] >> (bit % 8) & 1 != 0;
        is_set(seam_bit(around)) | is_set(seam_bit(&[around[2], around[3]]))
    }
}

/// A pair of tokens, and the only slot that can hold it.
#[derive(Clone, Copy)]
pub struct PairSlot<'a> {
    key: u64,
    pub slot: &'a [u8; 8],
}

impl PairSlot<'_> {
    /// The token that the pair merges into, or `NO_TOKEN`.
    #[inline(always)]
    pub fn token(self) -> u32 {
        let slot = u64::from_le_bytes(*self.slot);
        let found = slot >> ID_BITS == self.key;
        std::hint::select_unpredictable(found, slot as u32 & NO_TOKEN, NO_TOKEN)
    }
}

/// A perfect hash table with slots of `N` bytes.
struct Perfect<const N: usize> {
    /// Each bucket's pilot and marks.
    buckets: &'static [[u8; 4]],
    slots: &'static [[u8; N]],
    bits: u32,
}

impl<const N: usize> Perfect<N> {
    const fn new(buckets: &'static [u8], slots: &'static [u8]) -> Self {
        let bits = (slots.len() / N).ilog2();
        Self { buckets: buckets.as_chunks().0, slots: slots.as_chunks().0, bits }
    }

    /// The only slot that can hold the key with this hash.
    #[inline(always)]
    fn get(&self, hash: u64) -> &[u8; N] {
        let head = u32::from_le_bytes(self.buckets[bucket(hash, self.bits)]);
        let (pilot, marks) = (head as u16, (head >> 16) as u16);
        // A key that is turned away reads the first slot, which at least is in cache.
        let possible = mark(hash) & !marks == 0;
        &self.slots[std::hint::select_unpredictable(possible, slot(hash, pilot, self.bits), 0)]
    }
}
