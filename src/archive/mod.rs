//! Storage for what is not a function of the history: dropped originals, plans and corrections.
//!
//! ```
//! # #[cfg(feature = "sqlite")] {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("archive.db");
//! use std::sync::Arc;
//! use ctxfold::archive::{Capped, SqliteArchive};
//!
//! let archive = Capped::new(Arc::new(SqliteArchive::open(&path)?), 500_000_000);
//! let window = ctxfold::Window::new().archive(Arc::new(archive));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod prune;
mod search;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;
mod terms;

use std::borrow::Cow;
use std::time::SystemTime;

#[cfg(feature = "postgres")]
pub use self::postgres::PostgresArchive;
pub use memory::MemoryArchive;
pub use prune::{Capped, Prune};
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteArchive;
pub(crate) use store::{Correction, Originals, Store, naming_length};
pub(crate) use terms::unescaped_words;

/// Opens or makes the archive at `place`: a `postgres://` URL, or else an SQLite file.
#[cfg(feature = "sqlite")]
pub fn open(place: &std::path::Path) -> Result<std::sync::Arc<dyn Archive>, ArchiveError> {
    Ok(match url(place) {
        None => std::sync::Arc::new(
            SqliteArchive::open(place)
                .map_err(|error| ArchiveError::new(format!("{}: {}", place.display(), error.0)))?,
        ),
        #[cfg(feature = "postgres")]
        Some(url) => std::sync::Arc::new(PostgresArchive::connect(url)?),
        #[cfg(not(feature = "postgres"))]
        Some(_) => return Err(ArchiveError::new("this needs a build with the postgres feature")),
    })
}

/// `place`, if it is a database's URL.
#[cfg(feature = "sqlite")]
pub(crate) fn url(place: &std::path::Path) -> Option<&str> {
    let text = place.to_str()?;
    matches!(text.split_once("://")?.0, "postgres" | "postgresql").then_some(text)
}

/// The version of the tables, keys and values that this build reads and writes.
pub const FORMAT_VERSION: i32 = 1;

/// A store of texts by key. Entries never change once they are written.
///
/// A `scope` keeps one caller's entries from every other's. Within it, entries belong to
/// conversations, which are removed whole, so that no plan outlives its originals.
pub trait Archive: Send + Sync {
    /// Stores all of `entries` or none, and returns once they are durable. A key that is there
    /// already keeps its value, and stays until every conversation that put it is removed.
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

    /// The conversations of every scope, the one written to longest ago first.
    fn list(&self) -> Result<Vec<Conversation>, ArchiveError>;

    /// Removes all of a conversation or none of it.
    fn remove(&self, scope: &str, conversation: &str) -> Result<(), ArchiveError>;

    /// The conversation and key of the newest `limit` entries that have `term` among their
    /// [`terms`](Entry::terms). An archive with no index gives `None`, and a search reads it all.
    fn holders(
        &self,
        _scope: &str,
        _conversation: Option<&str>,
        _term: &str,
        _limit: usize,
    ) -> Result<Option<Vec<(String, String)>>, ArchiveError> {
        Ok(None)
    }
}

/// A key and its value.
#[derive(Clone, Debug, Default)]
pub struct Entry<'a> {
    /// Unique within a scope.
    pub key: String,
    /// What is stored.
    pub value: Cow<'a, str>,
    /// The texts by which a search finds it. They are indexed, not stored.
    pub texts: Vec<&'a str>,
}

impl<'a> Entry<'a> {
    /// An entry that no search finds.
    pub fn new(key: impl Into<String>, value: impl Into<Cow<'a, str>>) -> Self {
        Self { key: key.into(), value: value.into(), texts: Vec::new() }
    }

    /// What it adds to its conversation's [`bytes`](Conversation::bytes).
    pub fn bytes(&self) -> u64 {
        (self.key.len() + self.value.len()) as u64
    }
}

/// What an archive holds of one conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversation {
    /// The scope that it is in.
    pub scope: String,
    /// Its name within that scope.
    pub name: String,
    /// The size of its keys and values.
    pub bytes: u64,
    /// When it was last written to.
    pub written: SystemTime,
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

#[cfg(any(feature = "postgres", feature = "sqlite"))]
fn check_version(found: i32) -> Result<(), ArchiveError> {
    if found == FORMAT_VERSION {
        return Ok(());
    }
    Err(ArchiveError::new(format!(
        "it has format version {found}, and this ctxfold reads version {FORMAT_VERSION}"
    )))
}
