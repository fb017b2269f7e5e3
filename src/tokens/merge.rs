//! Byte-pair merging of many small pieces side by side.
//!
//! Each merge in a piece waits for a table look-up that the merge before it chose. Taking one step
//! in every piece in turn lets those waits overlap.

use std::ops::Range;

use fearless_simd::Simd;

use super::layout::NO_TOKEN;
use super::level::prefetch;
use super::scale::Scale;
use super::vocabulary::{PairSlot, Vocabulary};

const QUEUE: usize = 32;
const LANE_BITS: u32 = 6;
const NO_MERGE: u32 = NO_TOKEN << LANE_BITS;

/// Pieces of fewer than `LANES` bytes, waiting to be merged. `LANES` is a power of two up to 64.
pub struct Queue<const LANES: usize> {
    jobs: [Job<LANES>; QUEUE],
    keys: [u128; QUEUE],
    len: usize,
}

/// One piece, with a lane for each byte.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Job<const LANES: usize> {
    /// What each token would merge into with the next, above its lane: the least goes first.
    merges: [u32; LANES],
    /// The token that starts in each lane. The lanes past the piece hold `NO_TOKEN`, and the last
    /// of them also serves as the lane before the first.
    ids: [u32; LANES],
    /// The lanes in which a token starts, and the one after the piece.
    starts: u64,
    offset: usize,
    /// How many times the piece was queued.
    times: u64,
}

impl<const LANES: usize> Queue<LANES> {
    pub fn new() -> Self {
        let job = Job { merges: [0; _], ids: [0; _], starts: 0, offset: 0, times: 0 };
        Self { jobs: [job; _], keys: [0; _], len: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn is_full(&self) -> bool {
        self.len == QUEUE
    }

    /// Adds `text[piece]` to a queue that is not full. Equal pieces must have equal keys.
    #[inline(always)]
    pub fn push(&mut self, vocabulary: &Vocabulary, key: u128, text: &[u8], piece: Range<usize>) {
        let (offset, piece) = (piece.start, &text[piece]);
        if let Some(twin) = self.keys[..self.len].iter().position(|&queued| queued == key)
            && text[self.jobs[twin].piece()] == *piece
        {
            self.jobs[twin].times += 1;
            return;
        }
        let job = &mut self.jobs[self.len];
        let starts = u64::MAX >> (63 - piece.len());
        *job = Job { merges: [NO_MERGE; _], ids: [NO_TOKEN; _], starts, offset, times: 1 };
        job.ids[0] = vocabulary.byte(piece[0]);
        for (lane, &[byte, next]) in piece.array_windows().enumerate() {
            job.merges[lane % LANES] = vocabulary.byte_pair(byte, next) << LANE_BITS | lane as u32;
            job.ids[(lane + 1) % LANES] = vocabulary.byte(next);
        }
        self.keys[self.len] = key;
        self.len += 1;
    }

    /// Empties the queue and returns its weight. `learn` gets each key, piece and weight.
    #[inline(always)]
    pub fn weigh<S: Simd>(
        &mut self,
        simd: S,
        scale: &Scale,
        text: &[u8],
        mut learn: impl FnMut(u128, &[u8], u64),
    ) -> u64 {
        simd.vectorize(
            #[inline(always)]
            || {
                self.merge(simd, scale.vocabulary);
                let mut total = 0;
                for (job, &key) in self.jobs.iter().zip(&self.keys).take(self.len) {
                    let piece = &text[job.piece()];
                    let weight = scale.piece(piece, job.tokens());
                    learn(key, piece, weight);
                    total += weight * job.times;
                }
                self.len = 0;
                total
            },
        )
    }

    #[inline(always)]
    fn merge<S: Simd>(&mut self, simd: S, vocabulary: &Vocabulary) {
        let mut active: [u8; QUEUE] = std::array::from_fn(|job| job as u8);
        let mut chosen = [0; QUEUE];
        let mut offers = [[(0, vocabulary.locate_pair(0, 0)); 2]; QUEUE];
        let mut count = self.len;
        while count > 0 {
            let mut kept = 0;
            for place in 0..count {
                let job = active[place % QUEUE];
                let least = self.jobs[usize::from(job) % QUEUE].least();
                (active[kept % QUEUE], chosen[kept % QUEUE]) = (job, least);
                kept += usize::from(least < NO_MERGE);
            }
            count = kept;
            for ((&job, &merge), offers) in active.iter().zip(&chosen).zip(&mut offers).take(count)
            {
                *offers = self.jobs[usize::from(job) % QUEUE].apply(vocabulary, merge);
                prefetch(simd, offers[0].1.slot.as_ptr());
                prefetch(simd, offers[1].1.slot.as_ptr());
            }
            for (&job, offers) in active.iter().zip(&offers).take(count) {
                let merges = &mut self.jobs[usize::from(job) % QUEUE].merges;
                for &(lane, pair) in offers {
                    merges[lane % LANES] = pair.token() << LANE_BITS | lane as u32;
                }
            }
        }
    }
}

impl<const LANES: usize> Job<LANES> {
    /// Where the piece is in the text.
    #[inline(always)]
    fn piece(&self) -> Range<usize> {
        self.offset..self.offset + self.starts.ilog2() as usize
    }

    /// Each token's offset in the piece, and its id.
    #[inline(always)]
    fn tokens(&self) -> impl ExactSizeIterator<Item = (usize, u32)> {
        let mut starts = self.starts;
        (1..starts.count_ones()).map(move |_| {
            let lane = starts.trailing_zeros() as usize;
            starts &= starts - 1;
            (lane, self.ids[lane % LANES])
        })
    }

    #[inline(always)]
    fn least(&self) -> u32 {
        let mut least = u32::MAX;
        for merge in self.merges {
            least = least.min(merge);
        }
        least
    }

    /// Makes a merge, and returns the two pairs that are new, with their lanes.
    #[inline(always)]
    fn apply<'a>(&mut self, vocabulary: &'a Vocabulary, merge: u32) -> [(usize, PairSlot<'a>); 2] {
        let (id, lane) = (merge >> LANE_BITS, merge as usize % LANES);
        let later = self.starts & !1 << lane;
        let absorbed = later.trailing_zeros() as usize % LANES;
        let next = (later & later.wrapping_sub(1)).trailing_zeros() as usize % LANES;
        let earlier = self.starts & !(u64::MAX << lane);
        let previous = (127 - earlier.leading_zeros() as usize) % LANES;
        self.starts ^= 1 << absorbed;
        self.ids[lane] = id;
        self.merges[absorbed] = NO_MERGE;
        [
            (lane, vocabulary.locate_pair(id, self.ids[next])),
            (previous, vocabulary.locate_pair(self.ids[previous], id)),
        ]
    }
}
