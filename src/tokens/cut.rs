//! Cutting a text to a limit.
//!
//! Weights add up across a break (see [`is_break`]), so no text before one is weighed twice.

use super::Tokenizer;
use super::layout::LONGEST_TOKEN;
use super::scan::is_break;

/// Between two breaks at most this far apart, every length is tried, since a longer text can have
/// fewer tokens. Between others the length is bisected.
const EXHAUSTIVE: usize = 128;

pub fn prefix(tokenizer: Tokenizer, text: &str, limit: usize) -> &str {
    let allowance = tokenizer.scale().allowance(limit);
    let text = &text[..text.floor_char_boundary(reach(allowance))];
    let len = longest(
        text.len(),
        allowance,
        |len| is_break(text, len),
        |from, to, allowance| {
            tokenizer.weigh(
                text[..from].bytes().last().unwrap_or(START),
                &text[from..text.floor_char_boundary(to)],
                allowance,
            )
        },
    );
    &text[..text.floor_char_boundary(len)]
}

pub fn suffix(tokenizer: Tokenizer, text: &str, limit: usize) -> &str {
    let scale = tokenizer.scale();
    let allowance = scale.allowance(limit);
    let text = &text[text.ceil_char_boundary(text.len().saturating_sub(reach(allowance)))..];
    let start = |len| text.ceil_char_boundary(text.len() - len);
    let len = longest(
        text.len(),
        allowance,
        |len| is_break(text, text.len() - len),
        |from, to, allowance| {
            let added = start(to)..start(from);
            let joint =
                |before| text.as_bytes().get(added.end).map_or(0, |&b| scale.joint(before, b));
            // What was the start of the suffix now has text before it.
            let (gained, lost) = match text[added.clone()].bytes().last() {
                Some(last) => (joint(last), joint(START)),
                None => (0, 0),
            };
            let weight = tokenizer.weigh(START, &text[added], allowance.saturating_add(lost));
            (weight + gained).saturating_sub(lost)
        },
    );
    &text[start(len)..]
}

/// The byte that is taken to stand before a text.
pub const START: u8 = b'\n';

/// A length that no text within `allowance` reaches.
fn reach(allowance: u64) -> usize {
    usize::try_from(allowance).unwrap_or(usize::MAX).saturating_add(1).saturating_mul(LONGEST_TOKEN)
}

/// The greatest length up to `max` that is within `allowance`. `added(from, to, allowance)` is the
/// weight gained by growing from the break at `from` to the length `to`.
fn longest(
    max: usize,
    mut allowance: u64,
    is_break: impl Fn(usize) -> bool,
    added: impl Fn(usize, usize, u64) -> u64,
) -> usize {
    let (mut low, mut high, mut step) = (0, max, allowance.clamp(1, 1 << 14) as usize);
    while step > 0 {
        let next = (low + step..high).find(|&len| is_break(len)).unwrap_or(high);
        match allowance.checked_sub(added(low, next, allowance)) {
            Some(_) if next == max => return max,
            Some(left) if next < high => (low, allowance) = (next, left),
            _ => (high, step) = (next, if step > 1 { step.div_ceil(8) } else { 0 }),
        }
    }
    let from = low;
    let fits = |len| added(from, len, allowance) <= allowance;
    if high - low <= EXHAUSTIVE {
        return (low..high).rfind(|&len| fits(len)).unwrap_or(low);
    }
    while high - low > 1 {
        let middle = low.midpoint(high);
        if fits(middle) { low = middle } else { high = middle }
    }
    low
}
