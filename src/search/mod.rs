//! Splits text into search terms and ranks documents by them.
//!
//! ```
//! use ctxfold::search::IndexBuilder;
//!
//! // Two fields: a name, which counts three times, and a description.
//! let mut builder = IndexBuilder::new([3.0, 1.0]);
//! builder.add(["listIssues", "Lists the issues of a repository"]);
//! builder.add(["merge_pull_request", "Merges a pull request"]);
//! let found = builder.build().search("merging pull requests", 5);
//! assert_eq!(found[0].document, 1);
//! ```

mod index;
mod terms;

pub(crate) use index::rarity;
pub use index::{Index, IndexBuilder, Match};
pub use terms::terms;
pub(crate) use terms::{is_stop_word, word_terms, words};
