//! The tables of one vocabulary. `src/tokens/vocabulary.rs` reads them.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::layout::*;
use crate::write;

pub fn lay_out(name: &str, tokens: &[Vec<u8>]) {
    assert!(tokens.iter().all(|token| token.len() <= LONGEST_TOKEN));
    let bits = tokens.len().next_power_of_two().ilog2();

    let (mut bytes, mut byte_pairs) = ([NO_TOKEN; 256], vec![NO_TOKEN; 1 << 16]);
    for (token, id) in tokens.iter().zip(0..) {
        match token[..] {
            [byte] => bytes[usize::from(byte)] = id,
            [a, b] => byte_pairs[usize::from(u16::from_le_bytes([a, b]))] = id,
            _ => {}
        }
    }
    write(&format!("{name}.bytes"), bytes.into_iter().flat_map(u32::to_le_bytes));
    write(&format!("{name}.byte_pairs"), byte_pairs.into_iter().flat_map(u32::to_le_bytes));
    write(&format!("{name}.seams"), seams(tokens));

    let pieces = tokens.iter().zip(0u128..).filter_map(|(token, id)| {
        let is_piece = 8 * token.len() <= PIECE_KEY_BITS as usize && str::from_utf8(token).is_ok();
        let key = piece_key(token);
        is_piece.then(|| (piece_hash(key), (key | id << PIECE_KEY_BITS).to_le_bytes()))
    });
    perfect_table(&format!("{name}.pieces"), bits, pieces);

    let pairs = merges(tokens, &bytes)
        .into_iter()
        .map(|(key, id)| (pair_hash(key), (key << ID_BITS | u64::from(id)).to_le_bytes()));
    perfect_table(&format!("{name}.pairs"), bits, pairs);
}

/// For each token, the one pair that byte-pair encoding makes it from, in order of rank.
///
/// Wherever a token forms, its bytes have merged just as they do alone, so no other pair with the
/// same bytes ever meets. That every token has such a pair also proves that looking a piece up
/// whole and merging it give the same answer.
fn merges(tokens: &[Vec<u8>], bytes: &[u32; 256]) -> Vec<(u64, u32)> {
    let ids: HashMap<&[u8], u32> = tokens.iter().map(Vec::as_slice).zip(0..).collect();
    let merged = |token: &[u8], from, to| ids.get(&token[from..to]).copied().unwrap_or(NO_TOKEN);
    let longer = tokens.iter().zip(0..).filter(|(token, _)| token.len() > 1);
    let merges = longer.map(|(token, id)| {
        let mut parts: Vec<_> = token.iter().map(|&byte| bytes[usize::from(byte)]).collect();
        let mut starts: Vec<_> = (0..=token.len()).collect();
        let mut ranks: Vec<_> = (2..=token.len()).map(|to| merged(token, to - 2, to)).collect();
        while parts.len() > 2 {
            let (rank, at) = ranks.iter().copied().zip(0..).min().expect("three parts are left");
            assert!(rank != NO_TOKEN, "no merges lead to token {id}");
            parts[at] = rank;
            parts.remove(at + 1);
            starts.remove(at + 1);
            ranks.remove(at);
            for near in at.saturating_sub(1)..ranks.len().min(at + 1) {
                ranks[near] = merged(token, starts[near], starts[near + 2]);
            }
        }
        (pair_key(parts[0], parts[1]), id)
    });
    merges.collect()
}

/// A filter with a bit set for every seam that some token spans.
fn seams(tokens: &[Vec<u8>]) -> Vec<u8> {
    let mut filter = vec![0; 1 << (SEAM_BITS - 3)];
    for token in tokens {
        for at in (1..token.len()).filter(|&at| is_seam(token, at)) {
            let wide = at.checked_sub(3).and_then(|from| token[from..].first_chunk::<6>());
            let bit = wide.map_or_else(|| seam_bit(&[token[at - 1], token[at]]), seam_bit);
            filter[bit / 8] |= 1 << (bit % 8);
        }
    }
    filter
}

/// Writes a table in which each hash has a slot to itself: the hashes are grouped in buckets, and
/// each bucket, fullest first, gets the first pilot that sends all of its hashes to free slots.
fn perfect_table<const N: usize>(
    name: &str,
    bits: u32,
    entries: impl Iterator<Item = (u64, [u8; N])>,
) {
    let mut buckets = vec![Vec::new(); bucket(u64::MAX, bits) + 1];
    entries.for_each(|entry| buckets[bucket(entry.0, bits)].push(entry));
    let mut order: Vec<_> = (0..buckets.len()).collect();
    order.sort_by_key(|&number| Reverse(buckets[number].len()));

    let mut pilots = vec![0; buckets.len()];
    let mut slots = vec![None; 1 << bits];
    let mut places = Vec::new();
    for number in order {
        let fits = |&pilot: &u16| {
            places.clear();
            buckets[number].iter().all(|&(hash, _)| {
                let place = slot(hash, pilot, bits);
                let free = slots[place].is_none() && !places.contains(&place);
                places.push(place);
                free
            })
        };
        pilots[number] = (0..=u16::MAX).find(fits).expect("no two hashes are equal");
        for (&place, &(_, entry)) in places.iter().zip(&buckets[number]) {
            slots[place] = Some(entry);
        }
    }
    let marks =
        buckets.iter().map(|bucket| bucket.iter().fold(0, |all, entry| all | mark(entry.0)));
    let heads = pilots.into_iter().zip(marks).flat_map(<[u16; 2]>::from);
    write(&format!("{name}.buckets"), heads.flat_map(u16::to_le_bytes));
    // No key is all ones, so an empty slot matches nothing.
    write(name, slots.into_iter().flat_map(|entry| entry.unwrap_or([0xff; N])));
}
