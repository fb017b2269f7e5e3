//! Storage for what is not a function of the history: dropped originals, plans and corrections.

mod memory;
mod store;

use std::borrow::Cow;

pub use memory::MemoryArchive;
pub(crate) use store::{Correction, Store};

/// A store of texts by key. Entries never change once they are written.
///
/// A `scope` keeps one caller's entries from every other's.
pub trait Archive: Send + Sync {
    /// Stores all of `entries` or none, and returns once they are durable. A key that is there
    /// already keeps its value. `conversation` groups entries for listing and pruning.
    fn put(
        &self,
        scope: &str,
        conversation: &str,
        entries: &[Entry<'_>],
    ) -> Result<(), ArchiveError>;

    /// The value under each of `keys`.
    fn get(&self, scope: &str, keys: &[String]) -> Result<Vec<Option<String>>, ArchiveError>;

    /// The keys that start with `prefix`, in order, with their values.
    fn scan(&self, scope: &str, prefix: &str) -> Result<Vec<(String, String)>, ArchiveError>;
}

/// A key and its value.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    /// Unique within a scope.
    pub key: String,
    /// What is stored.
    pub value: Cow<'a, str>,
}

/// An archive that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("the archive failed: {0}")]
pub struct ArchiveError(Box<dyn std::error::Error + Send + Sync>);

impl ArchiveError {
    /// Wraps the error of the storage beneath.
    pub fn new(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }
}
