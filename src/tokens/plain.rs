//! Weighing a piece at a time, with nothing to set up.

use super::layout::{NO_TOKEN, piece_key};
use super::memo::SHORT;
use super::scale::Scale;
use super::{long, scan};

/// The weight of `text` after the byte `before`, or any weight over `limit` if it is over.
pub fn weigh(scale: &Scale, mut before: u8, text: &str, limit: u64) -> u64 {
    let (mut rest, mut weight) = (text.as_bytes(), 0);
    while !rest.is_empty() && weight <= limit {
        let (piece, after) = rest.split_at(scan::piece_end(scale.vocabulary.pattern, rest, 0));
        let whole = match piece.len() {
            1 => scale.vocabulary.byte(piece[0]),
            ..=SHORT => scale.vocabulary.piece(piece_key(piece)),
            _ => NO_TOKEN,
        };
        weight += scale.joint(before, piece[0]);
        weight += if whole == NO_TOKEN { long::weigh(scale, piece) } else { scale.token(whole) };
        (before, rest) = (piece[piece.len() - 1], after);
    }
    weight
}
