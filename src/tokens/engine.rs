//! Weighs a text: split a batch, look every piece up, and merge only those that were never seen.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use xxhash_rust::xxh3::xxh3_64;

use super::batch::{BATCH, Batch};
use super::block::{below, write_places};
use super::layout::NO_TOKEN;
use super::level::prefetch;
use super::long;
use super::memo::{GROUP, Key, LongMemo, SHORT, ShortMemo};
use super::merge::Queue;
use super::scale::Scale;

const WIDE: usize = 64;

/// One thread's working memory for one scale: about 1.5 MB.
pub struct Engine {
    level: Level,
    batch: Batch,
    /// The key of each piece of the batch.
    keys: Vec<Key>,
    /// The pieces that the short memo did not know, as bits and as a list.
    unknown: [u16; BATCH / GROUP],
    misses: [u16; BATCH],
    /// The token that each of those is, or `NO_TOKEN`.
    wholes: [u32; BATCH],
    pieces: Pieces,
}

/// What is known of pieces, and those that wait for merging.
struct Pieces {
    scale: &'static Scale,
    short_memo: ShortMemo,
    long_memo: LongMemo,
    short_queue: Queue<{ SHORT + 1 }>,
    wide_queue: Queue<WIDE>,
}

impl Engine {
    pub fn new(scale: &'static Scale, level: Level) -> Box<Self> {
        let pieces = Pieces {
            scale,
            short_memo: ShortMemo::new(),
            long_memo: LongMemo::new(),
            short_queue: Queue::new(),
            wide_queue: Queue::new(),
        };
        Box::new(Self {
            level,
            batch: Batch::new(),
            keys: vec![[0; 16]; BATCH + GROUP],
            unknown: [0; _],
            misses: [0; _],
            wholes: [0; _],
            pieces,
        })
    }

    /// The weight of `text` after the byte `before`, or any weight over `limit` if it is over.
    pub fn weigh(&mut self, before: u8, text: &str, limit: u64) -> u64 {
        dispatch!(self.level, simd => self.weigh_with(simd, before, text.as_bytes(), limit))
    }

    #[inline(always)]
    fn weigh_with<S: Simd>(&mut self, simd: S, mut before: u8, text: &[u8], limit: u64) -> u64 {
        let scale = self.pieces.scale;
        let (mut at, mut weight) = (0, 0);
        while at < text.len() && weight <= limit {
            let rest = &text[at..];
            weight += scale.joint(before, rest[0]);
            match self.batch.fill(simd, scale.vocabulary, rest) {
                Ok(len) => {
                    let (known, misses) = self.look_up(simd);
                    weight += known + self.joints(rest) + self.resolve(simd, text, at, misses);
                    at += len;
                }
                Err(len) => {
                    weight += self.pieces.add_long(simd, text, at..at + len);
                    at += len;
                }
            }
            before = text[at - 1];
        }
        if !self.pieces.short_queue.is_empty() {
            weight += self.pieces.merge_short(simd, text);
        }
        if !self.pieces.wide_queue.is_empty() {
            weight += self.pieces.merge_wide(simd, text);
        }
        weight
    }

    /// The weight of the batch's remembered pieces, and the number of the others.
    #[inline(always)]
    fn look_up<S: Simd>(&mut self, simd: S) -> (u64, usize) {
        let count = self.batch.bounds().len() - 1;
        let keys = &mut self.keys[..count + GROUP];
        self.batch.write_keys(simd, keys);
        keys[count..count + GROUP].fill([0; 16]);
        let groups = &keys.as_chunks().0[..count.div_ceil(GROUP)];
        let weight = self.pieces.short_memo.get_all(simd, groups, &mut self.unknown);

        let mut misses = 0;
        for (&[a, b, c, d], first) in self.unknown.as_chunks().0.iter().zip((0..count).step_by(64))
        {
            let unknown = [d, c, b, a].into_iter().fold(0, |all, bits| all << 16 | u64::from(bits));
            let unknown = unknown & below(count - first);
            write_places(simd, unknown, first, &mut self.misses[misses..]);
            misses += unknown.count_ones() as usize;
        }
        (weight, misses)
    }

    /// The weight of the joints between the batch's pieces.
    #[inline(always)]
    fn joints(&self, text: &[u8]) -> u64 {
        let (scale, bounds) = (self.pieces.scale, self.batch.bounds());
        if !scale.has_joints() {
            return 0;
        }
        let inner = bounds[1..bounds.len() - 1].iter().map(|&at| usize::from(at));
        inner.map(|at| scale.joint(text[at - 1], text[at])).sum()
    }

    /// Weighs or queues the missed pieces of the batch, which starts at `offset` in `text`.
    #[inline(always)]
    fn resolve<S: Simd>(&mut self, simd: S, text: &[u8], offset: usize, misses: usize) -> u64 {
        let Self { batch, keys, pieces, .. } = self;
        // The vocabulary is mostly out of cache, so all of its slots are asked for at once.
        for &piece in &self.misses[..misses] {
            let key = u128::from_le_bytes(keys[usize::from(piece)]);
            prefetch(simd, pieces.scale.vocabulary.piece_slot(key).as_ptr());
        }
        for (whole, &piece) in self.wholes.iter_mut().zip(&self.misses[..misses]) {
            *whole = pieces.scale.vocabulary.piece(u128::from_le_bytes(keys[usize::from(piece)]));
        }
        let mut weight = 0;
        for (&whole, &piece) in self.wholes.iter().zip(&self.misses[..misses]) {
            let piece = usize::from(piece);
            let bound = |piece: usize| offset + usize::from(batch.bounds()[piece]);
            let (key, piece) = (u128::from_le_bytes(keys[piece]), bound(piece)..bound(piece + 1));
            weight += if whole != NO_TOKEN {
                let weight = pieces.scale.token(whole);
                pieces.short_memo.insert(key, weight);
                weight
            } else if piece.len() <= SHORT {
                pieces.add_short(simd, key, text, piece)
            } else {
                pieces.add_long(simd, text, piece)
            };
        }
        weight
    }
}

/// Each of these returns the weight of the pieces that it settled, which need not include its own.
impl Pieces {
    #[inline(always)]
    fn add_short<S: Simd>(&mut self, simd: S, key: u128, text: &[u8], piece: Range<usize>) -> u64 {
        if let Some(weight) = self.short_memo.get(key) {
            return weight;
        }
        self.short_queue.push(self.scale.vocabulary, key, text, piece);
        if self.short_queue.is_full() { self.merge_short(simd, text) } else { 0 }
    }

    #[inline(always)]
    fn add_long<S: Simd>(&mut self, simd: S, text: &[u8], piece: Range<usize>) -> u64 {
        let bytes = &text[piece.clone()];
        let hash = xxh3_64(bytes);
        if let Some(weight) = self.long_memo.get(hash, bytes) {
            return weight;
        }
        if bytes.len() >= WIDE {
            let weight = long::weigh(self.scale, bytes);
            self.long_memo.insert(hash, bytes, weight);
            return weight;
        }
        self.wide_queue.push(self.scale.vocabulary, hash.into(), text, piece);
        if self.wide_queue.is_full() { self.merge_wide(simd, text) } else { 0 }
    }

    fn merge_short<S: Simd>(&mut self, simd: S, text: &[u8]) -> u64 {
        self.short_queue.weigh(simd, self.scale, text, |key, _, weight| {
            self.short_memo.insert(key, weight);
        })
    }

    fn merge_wide<S: Simd>(&mut self, simd: S, text: &[u8]) -> u64 {
        self.wide_queue.weigh(simd, self.scale, text, |hash, piece, weight| {
            self.long_memo.insert(hash as u64, piece, weight);
        })
    }
}
