//! Byte-pair merging of a piece of any length, in linear time and constant memory.
//!
//! A row of tokens is the encoding of its bytes exactly when each two neighbours are the encoding
//! of theirs. So a piece can be merged a window at a time: each window starts on a token from well
//! inside the one before, and if that token comes out again, the two rows join.

use super::layout::{LONGEST_TOKEN, NO_TOKEN};
use super::scale::Scale;
use super::vocabulary::Vocabulary;

const WINDOW: usize = 8 * LONGEST_TOKEN;

/// The weight of `piece`.
pub fn weigh(scale: &Scale, piece: &[u8]) -> u64 {
    weigh_from(scale, piece, WINDOW)
}

fn weigh_from(scale: &Scale, piece: &[u8], mut window: usize) -> u64 {
    loop {
        match weigh_by_windows(scale, piece, window) {
            Some(weight) => return weight,
            None => window *= 4,
        }
    }
}

/// `None` if two windows disagree, which takes a merge that reaches across a quarter of one.
fn weigh_by_windows(scale: &Scale, piece: &[u8], size: usize) -> Option<u64> {
    let (mut at, mut weight) = (0, 0);
    let (mut window, mut tokens) = (&piece[..0], Vec::new());
    let (mut expected, mut kept, mut kept_weight) = (None, 0, 0);
    loop {
        let next = &piece[at..piece.len().min(at + size)];
        // A long piece is usually one character over and over.
        if next != window {
            window = next;
            tokens = merge(scale.vocabulary, window);
            kept = tokens.partition_point(|&(offset, _)| offset <= size / 4 * 3) - 1;
            kept_weight = scale.piece(window, tokens[..kept].iter().copied());
        }
        if expected.is_some_and(|id| id != tokens[0].1) {
            return None;
        }
        if at + window.len() == piece.len() {
            return Some(weight + scale.piece(window, tokens.into_iter()));
        }
        if kept == 0 {
            return None;
        }
        let (offset, id) = tokens[kept];
        weight += kept_weight + scale.joint(window[offset - 1], window[offset]);
        at += offset;
        expected = Some(id);
    }
}

/// The offset and id of each token of `bytes`.
fn merge(vocabulary: &Vocabulary, bytes: &[u8]) -> Vec<(usize, u32)> {
    let len = bytes.len();
    let mut ids: Vec<_> = bytes.iter().map(|&byte| vocabulary.byte(byte)).collect();
    ids.push(NO_TOKEN);
    // The first byte of each token holds the offset of its last, and the last that of its first.
    let mut other_end: Vec<_> = (0..len).collect();
    let pairs = bytes.array_windows().map(|&[a, b]| vocabulary.byte_pair(a, b));
    let mut merges = Tournament::new(len, pairs);
    while let Some((at, id)) = merges.least() {
        let absorbed = other_end[at] + 1;
        let last = other_end[absorbed];
        (ids[at], other_end[at], other_end[last]) = (id, last, at);
        merges.set(absorbed, NO_TOKEN);
        merges.set(at, vocabulary.pair(id, ids[last + 1]));
        if at > 0 {
            let previous = other_end[at - 1];
            merges.set(previous, vocabulary.pair(ids[previous], id));
        }
    }
    let starts = std::iter::successors(Some(0), |&at| Some(other_end.get(at)? + 1));
    starts.take_while(|&at| at < len).map(|at| (at, ids[at])).collect()
}

/// A binary tree whose leaves are the merges on offer, and whose every node is the least below it.
struct Tournament(Vec<u64>);

impl Tournament {
    const OFFSET_BITS: u32 = 40;

    fn new(len: usize, ids: impl Iterator<Item = u32>) -> Self {
        let mut nodes = vec![Self::leaf(0, NO_TOKEN); 2 * len];
        ids.enumerate().for_each(|(at, id)| nodes[len + at] = Self::leaf(at, id));
        (1..len).rev().for_each(|node| nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]));
        Self(nodes)
    }

    fn leaf(at: usize, id: u32) -> u64 {
        u64::from(id) << Self::OFFSET_BITS | at as u64
    }

    fn least(&self) -> Option<(usize, u32)> {
        let (id, at) = (self.0[1] >> Self::OFFSET_BITS, self.0[1] % (1 << Self::OFFSET_BITS));
        (id as u32 != NO_TOKEN).then_some((at as usize, id as u32))
    }

    fn set(&mut self, at: usize, id: u32) {
        let (mut node, mut least) = (self.0.len() / 2 + at, Self::leaf(at, id));
        while node > 0 {
            self.0[node] = least;
            least = least.min(self.0[node ^ 1]);
            node /= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokens::Tokenizer;

    #[test]
    fn windows_that_disagree_are_widened() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut disagreements = 0;
        for tokenizer in Tokenizer::ALL {
            for _ in 0..200 {
                let scale = tokenizer.scale();
                let piece: Vec<_> = (0..300).map(|_| b"aeinst"[random.usize(..6)]).collect();
                let whole = scale.piece(&piece, merge(scale.vocabulary, &piece).into_iter());
                assert_eq!(weigh_from(scale, &piece, 8), whole);
                disagreements += usize::from(weigh_by_windows(scale, &piece, 8).is_none());
            }
        }
        assert!(disagreements > 0);
    }
}
