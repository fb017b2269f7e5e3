//! Fits the user's words to their share: long pastes are sliced first, and rules go last.

use super::material::{Material, Words};
use super::{Fold, cues, record};
use crate::budget::{Claim, Limit, allocate};

/// A message up to this many characters is kept whole or not at all.
const SHORT_CHARS: usize = 1200;
/// The least that a sliced message gets.
const LEAST_SLICE: usize = 160;
/// The tags around a message.
const TAG_TOKENS: usize = 9;

/// What a message costs whole, and the least that it is worth keeping at.
fn sizes(fold: &Fold<'_>, words: &Words<'_>) -> (usize, usize) {
    let count = || fold.meter.counter.count_up_to(&record::escape(words.text), fold.room);
    let whole = words.tokens.get_or_init(|| count().unwrap_or(fold.room)) + TAG_TOKENS;
    let is_short = words.text.chars().nth(SHORT_CHARS).is_none();
    (whole, if is_short { whole } else { whole.min(LEAST_SLICE) })
}

/// The tokens for all messages whole, and for the short ones and the current request alone.
pub(super) fn want(fold: &Fold<'_>, material: &Material<'_>) -> (usize, usize) {
    let sizes: Vec<_> = material.words.iter().map(|words| sizes(fold, words)).collect();
    let current = sizes
        .last()
        .filter(|_| material.holds_request)
        .map_or(0, |(whole, least)| (whole - least).min(fold.room / 3));
    (
        sizes.iter().map(|size| size.0).sum(),
        current + sizes.iter().map(|size| size.1).sum::<usize>(),
    )
}

/// The text to show for each message, if any, and the tokens used.
pub(super) fn fit(
    fold: &Fold<'_>,
    material: &Material<'_>,
    room: usize,
) -> (Vec<Option<String>>, usize) {
    let all = &material.words;
    let sizes: Vec<_> = all.iter().map(|words| sizes(fold, words)).collect();
    let is_current = |at: usize| material.holds_request && at + 1 == all.len();
    let mut order: Vec<usize> = (0..all.len()).collect();
    // The current request, then the first one and the rules, short before long; then the newest.
    order.sort_by_cached_key(|&at| {
        let text = all[at].text;
        let stands = at == 0 || cues::of(&text[..text.floor_char_boundary(8192)]).rule;
        (!is_current(at), !stands, if stands { sizes[at].1 } else { 0 }, std::cmp::Reverse(at))
    });
    let (mut claims, mut left) = (vec![Claim::default(); all.len()], room);
    for at in order {
        let (whole, least) = sizes[at];
        let least = if is_current(at) && least > left { left.max(TAG_TOKENS) } else { least };
        if least <= left {
            left -= least;
            claims[at] = Claim {
                want: whole,
                limit: Limit { floor: least, cap: None, priority: i32::from(is_current(at)) },
            };
        }
    }
    let given = allocate(room, &claims);
    let slicer = std::cell::LazyCell::new(|| fold.slicer().pattern(cues::RULE_LINES.clone()));
    let text = |(words, (&given, &(whole, _))): (&Words<'_>, (&usize, &(usize, usize)))| match given
    {
        0 => None,
        _ if given >= whole => Some(words.text.into()),
        _ => Some(fold.cut(
            &slicer,
            words.text,
            words.item.map_or(fold.handle, |item| fold.handle.item(item)),
            given - TAG_TOKENS,
        )),
    };
    (all.iter().zip(given.iter().zip(&sizes)).map(text).collect(), given.iter().sum())
}
