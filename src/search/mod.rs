//! Splits text into search terms and ranks documents by them.

mod index;
mod terms;

pub(crate) use index::{Index, IndexBuilder, rarity};
pub use terms::terms;
pub(crate) use terms::{is_stop_word, word_terms, words};
