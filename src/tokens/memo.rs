//! Bounded memories of what pieces weigh. A newer piece replaces an older one in its slot.

use super::layout::piece_hash;

/// The longest piece that fits in a key.
pub const SHORT: usize = 15;

const SHORT_BITS: u32 = 15;
const LONG_BITS: u32 = 13;
const LONG_BYTES: usize = 1 << 18;

/// Weights of short pieces, each in one word with its key.
pub struct ShortMemo(Box<[u128; 1 << SHORT_BITS]>);

impl ShortMemo {
    pub fn new() -> Self {
        Self(vec![0; 1 << SHORT_BITS].try_into().expect("the lengths are equal"))
    }

    /// Whether the piece is known, and if so its weight. There is no branch to mispredict.
    #[inline(always)]
    pub fn get(&self, key: u128) -> (bool, u64) {
        let slot = self.0[Self::place(key)];
        let (low, high) = (slot as u64, (slot >> 64) as u64);
        let differs = low ^ key as u64 | high & u64::MAX >> 8 ^ (key >> 64) as u64;
        (differs == 0, high >> 56)
    }

    #[inline(always)]
    pub fn insert(&mut self, key: u128, weight: u64) {
        if let Ok(weight) = u8::try_from(weight) {
            self.0[Self::place(key)] = key | u128::from(weight) << (8 * SHORT);
        }
    }

    #[inline(always)]
    fn place(key: u128) -> usize {
        (piece_hash(key) >> (64 - SHORT_BITS)) as usize
    }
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

    /// Remembers a piece that is no longer than a batch.
    pub fn insert(&mut self, hash: u64, piece: &[u8], weight: u64) {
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
