//! A few kilobytes of text, split into pieces.

use fearless_simd::Simd;

use super::block::{self, BLOCK};
use super::layout::{is_seam, piece_key};
use super::memo::SHORT;
use super::scan;
use super::vocabulary::Vocabulary;

/// The most text in a batch. A power of two, so that a remainder stands in for a bounds check.
pub const BATCH: usize = 4096;

/// Pieces that follow each other in a text.
pub struct Batch {
    /// A copy of the text, with room to read a whole block or key at any offset.
    bytes: [u8; BATCH + BLOCK],
    /// Zero, then the end of each piece.
    bounds: [u16; BATCH + 2 * BLOCK],
    pieces: usize,
}

impl Batch {
    pub fn new() -> Self {
        Self { bytes: [0; _], bounds: [0; _], pieces: 0 }
    }

    /// Splits the start of `text` and returns how many bytes that took. If the first piece is
    /// longer than a batch, the batch stays empty and the error is the piece's length.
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
            let block = self.bytes[at..].first_chunk().expect("the copy is padded");
            // Text in other scripts would only be handed back, block after block.
            let ends = match block[..4].is_ascii() {
                true => block::piece_ends(simd, vocabulary.pattern, block, text.len() - at),
                false => 0,
            };
            if ends != 0 {
                self.write_ends(pieces, at, ends);
                pieces += ends.count_ones() as usize;
                at += ends.ilog2() as usize;
                continue;
            }
            let end = scan::piece_end(vocabulary.pattern, text, at);
            if end > BATCH {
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

    /// Writes more bounds than there are: cheaper than a loop whose length cannot be predicted.
    #[inline(always)]
    fn write_ends(&mut self, pieces: usize, at: usize, mut ends: u64) {
        for bounds in self.bounds[pieces + 1..][..80].as_chunks_mut::<20>().0 {
            for bound in bounds {
                *bound = at as u16 + ends.trailing_zeros() as u16;
                ends &= ends.wrapping_sub(1);
            }
            if ends == 0 {
                break;
            }
        }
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
        while at >= start + 3 && is_seam(&self.bytes, at) {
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

    /// The key of the piece between two bounds. That of a long piece is in no table.
    #[inline(always)]
    pub fn key(&self, start: u16, end: u16) -> u128 {
        let bytes = self.bytes[usize::from(start) % BATCH..].first_chunk();
        piece_key(*bytes.expect("the copy is padded"), usize::from(end.wrapping_sub(start)))
    }
}
