//! Token counting.
//!
//! A [`Counter`] measures text. [`Tokenizer`] has the built-in ones, which need no files and no
//! time to load; `TokenizerFile` reads any `tokenizer.json`.
//!
//! ```
//! use ctxfold::tokens::{Counter, Tokenizer};
//!
//! let text = "The quick brown fox jumps over the lazy dog.";
//! assert_eq!(Tokenizer::O200k.count(text), 10);
//! assert_eq!(Tokenizer::O200k.count_up_to(text, 5), None);
//! assert_eq!(Tokenizer::O200k.prefix(text, 3), "The quick brown");
//! ```

mod batch;
mod block;
mod cut;
mod engine;
#[cfg(feature = "tokenizer-json")]
mod file;
#[path = "../../build/layout.rs"]
mod layout;
mod level;
mod long;
mod memo;
mod merge;
#[cfg(feature = "parallel")]
mod parallel;
mod plain;
mod scale;
mod scan;
mod tokenizer;
mod vocabulary;

#[cfg(feature = "tokenizer-json")]
pub use file::{TokenizerFile, TokenizerFileError};
pub use tokenizer::{Tokenizer, UnknownTokenizer};

/// Measures text in a model's tokens. Implement it to bring your own tokenizer.
pub trait Counter: Send + Sync {
    /// The number of tokens in `text`. Special-token strings count as ordinary text.
    fn count(&self, text: &str) -> usize;

    /// A short name for reports. Two counters that differ must differ in name.
    fn name(&self) -> &str;

    /// The share by which a real count may exceed this one: zero for an exact counter.
    fn margin(&self) -> f64 {
        0.0
    }

    /// The count, or `None` as soon as it is known to exceed `limit`.
    fn count_up_to(&self, text: &str, limit: usize) -> Option<usize> {
        Some(self.count(text)).filter(|&count| count <= limit)
    }

    /// The longest start of `text` that is within `limit` tokens.
    fn prefix<'a>(&self, text: &'a str, limit: usize) -> &'a str {
        longest(self, limit, text.len(), |len| &text[..text.floor_char_boundary(len)])
    }

    /// The longest end of `text` that is within `limit` tokens.
    fn suffix<'a>(&self, text: &'a str, limit: usize) -> &'a str {
        longest(self, limit, text.len(), |len| &text[text.ceil_char_boundary(text.len() - len)..])
    }
}

/// Gallops, then bisects, so that the work follows the answer's size and not the text's.
fn longest<'a, C: Counter + ?Sized>(
    counter: &C,
    limit: usize,
    max: usize,
    part: impl Fn(usize) -> &'a str,
) -> &'a str {
    let fits = |len| counter.count_up_to(part(len), limit).is_some();
    let (mut low, mut high) = (0, limit.saturating_mul(4).saturating_add(4).min(max));
    while fits(high) {
        if high == max {
            return part(max);
        }
        (low, high) = (high, high.saturating_mul(2).min(max));
    }
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        if fits(middle) { low = middle } else { high = middle }
    }
    part(low)
}
