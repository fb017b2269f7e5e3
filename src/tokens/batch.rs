//! A few kilobytes of text, split into pieces.

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use super::block::{self, BLOCK};
use super::layout::is_seam;
use super::level::prefetch;
use super::memo::{Key, SHORT};
use super::scan;
use super::vocabulary::Vocabulary;

/// The most text in a batch.
pub const BATCH: usize = 4096 + BLOCK;
/// The longest piece in a batch.
const LONGEST: usize = u8::MAX as usize;

/// For each length of piece, the bytes of its key. Long pieces lack the first, which others have.
static KEY_MASKS: [Key; LONGEST + 1] = {
    let mut masks = [0xff00u128.to_le_bytes(); _];
    let mut len = 0;
    while len <= SHORT {
        masks[len] = ((1u128 << (8 * len)) - 1).to_le_bytes();
        len += 1;
    }
    masks
};

/// Pieces that follow each other in a text.
pub struct Batch {
    /// A copy of the text. With room for a key at any `u16`, reading one needs no bounds check.
    bytes: Box<[u8; (1 << 16) + 16]>,
    /// Zero, then the end of each piece.
    bounds: [u16; BATCH + 2 * BLOCK],
    pieces: usize,
}

impl Batch {
    pub fn new() -> Self {
        let bytes = vec![0; (1 << 16) + 16].try_into().expect("the lengths are equal");
        Self { bytes, bounds: [0; _], pieces: 0 }
    }

    /// Splits the start of `text` and returns how many bytes that took. If the first piece is
    /// too long, the batch stays empty and the error is the piece's length.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        vocabulary: &Vocabulary,
        text: &[u8],
    ) -> Result<usize, usize> {
        let copied = text.len().min(BATCH);
        self.bytes[..copied].copy_from_slice(&text[..copied]);
        let stop = text.len().min(BATCH - BLOCK);
        let (mut at, mut pieces) = (0, 0);
        while at < stop {
            // The next batch, or the caller's next text, arrives while this one is split.
            prefetch(simd, text.as_ptr().wrapping_add(at + BATCH));
            let block = self.bytes[at..].first_chunk().expect("the copy is padded");
            // Text in scripts without case would only be handed back, block after block.
            let (ends, last) = match block[..2].iter().all(|b| matches!(b, ..0xd6 | 0xe1 | 0xe2)) {
                true => block::piece_ends(simd, vocabulary.pattern, block, text.len() - at),
                false => (0, 0),
            };
            if ends != 0 {
                block::write_places(simd, ends, at, &mut self.bounds[pieces + 1..]);
                pieces += ends.count_ones() as usize;
                at += last;
                continue;
            }
            let end = scan::piece_end(vocabulary.pattern, text, at);
            if end > BATCH || end - at > LONGEST {
                if at == 0 {
                    self.pieces = 0;
                    return Err(end);
                }
                break;
            }
            if end - at > SHORT && text[end - 3] & 0xf0 == 0xe0 {
                pieces = self.write_seams(pieces, vocabulary, at, end);
            }
            pieces += 1;
            self.bounds[pieces] = end as u16;
            at = end;
        }
        self.pieces = pieces;
        Ok(at)
    }

    /// Cuts a piece wherever no token can span two characters. Scripts without spaces make long
    /// pieces that never repeat, but these parts are short and do.
    #[inline(always)]
    fn write_seams(
        &mut self,
        mut pieces: usize,
        vocabulary: &Vocabulary,
        start: usize,
        end: usize,
    ) -> usize {
        let mut at = end - 3;
        while at >= start + 3 && is_seam(&*self.bytes, at) {
            at -= 3;
        }
        for at in (at + 3..end).step_by(3) {
            let around = self.bytes[at - 3..].first_chunk().expect("the copy is padded");
            self.bounds[pieces + 1] = at as u16;
            pieces += usize::from(!vocabulary.may_span(around));
        }
        pieces
    }

    /// Zero, then the end of each piece.
    #[inline(always)]
    pub fn bounds(&self) -> &[u16] {
        &self.bounds[..=self.pieces]
    }

    /// Writes the key of each piece. That of a long piece is one that no short piece has.
    #[inline(always)]
    pub fn write_keys<S: Simd>(&self, simd: S, keys: &mut [Key]) {
        let (text, mut start) = (&*self.bytes, 0);
        for (key, &end) in keys.iter_mut().zip(&self.bounds()[1..]) {
            let bytes = u8x16::from_slice(simd, &text[usize::from(start)..][..16]);
            let mask = &KEY_MASKS[usize::from(end.wrapping_sub(start) as u8)];
            (!bytes & u8x16::from_slice(simd, mask)).store_slice(key);
            start = end;
        }
    }
}
