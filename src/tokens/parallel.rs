//! Sharing one text among threads.

use std::iter::Fuse;

use rayon::iter::{ParallelBridge, ParallelIterator};

use super::scan::is_break;
use super::{Tokenizer, cut};
use crate::threads::in_pool;

/// What a thread takes at a time: small enough to stay in its cache.
const SHARE: usize = 1 << 16;
/// Shares that the calling thread counts itself, in less time than starting threads would save.
const OWN_SHARES: usize = 8;

impl Tokenizer {
    /// The same number as [`count`](super::Counter::count), with a large text shared among rayon's
    /// threads.
    pub fn count_parallel(self, mut text: &str) -> usize {
        self.count_stream(std::iter::from_fn(|| {
            let (part, rest) = text.split_at(text.floor_char_boundary(SHARE));
            text = rest;
            (!part.is_empty()).then_some(part)
        }))
    }

    /// The count of the text that `parts` make when joined, wherever they were cut. Rayon's threads
    /// count while later parts are still being read, and the whole is never held.
    pub fn count_stream(self, parts: impl Iterator<Item: AsRef<str>> + Send) -> usize {
        let mut shares =
            Shares { parts: parts.fuse(), rest: String::new(), before: cut::START }.peekable();
        let weigh = |(before, text): (u8, String)| self.weigh(before, &text, u64::MAX);
        let mut weight: u64 = shares.by_ref().take(OWN_SHARES).map(weigh).sum();
        if shares.peek().is_some() {
            weight += in_pool(|| shares.par_bridge().map(weigh).sum::<u64>());
        }
        self.scale().count(weight)
    }
}

/// A text cut again at breaks, so that weights add up. Each share comes with the byte before it.
struct Shares<I> {
    parts: Fuse<I>,
    rest: String,
    before: u8,
}

impl<I: Iterator<Item: AsRef<str>>> Iterator for Shares<I> {
    type Item = (u8, String);

    fn next(&mut self) -> Option<Self::Item> {
        let mut text = std::mem::take(&mut self.rest);
        for part in &mut self.parts {
            let searched = text.len().max(SHARE / 2);
            text.push_str(part.as_ref());
            if let Some(at) = (searched..text.len()).rfind(|&at| is_break(&text, at)) {
                self.rest = text.split_off(at);
                break;
            }
        }
        let last = text.bytes().last()?;
        Some((std::mem::replace(&mut self.before, last), text))
    }
}
