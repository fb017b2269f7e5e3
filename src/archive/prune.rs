//! Removes old conversations, on demand or to keep under a cap.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::{Archive, ArchiveError, Conversation, Entry};

/// How many times the size is checked while a cap's worth of bytes is written.
const CHECKS: u64 = 100;

/// Which conversations to remove. The default removes none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prune {
    /// Those that have not been written to for this long.
    pub older_than: Option<Duration>,
    /// The oldest, until the rest hold at most this many bytes.
    pub max_bytes: Option<u64>,
}

impl Prune {
    /// Which of `conversations`, listed oldest first, would go.
    pub fn choose(&self, mut conversations: Vec<Conversation>) -> Vec<Conversation> {
        let mut left: u64 = conversations.iter().map(|conversation| conversation.bytes).sum();
        conversations.retain(|conversation| {
            let age = conversation.written.elapsed().unwrap_or_default();
            let goes = self.older_than.is_some_and(|limit| age >= limit)
                || self.max_bytes.is_some_and(|limit| left > limit);
            left -= if goes { conversation.bytes } else { 0 };
            goes
        });
        conversations
    }

    /// Removes them from every scope of `archive`, and returns what went.
    pub fn apply(&self, archive: &dyn Archive) -> Result<Vec<Conversation>, ArchiveError> {
        let chosen = self.choose(archive.list()?);
        chosen.iter().try_for_each(|old| archive.remove(&old.scope, &old.name))?;
        Ok(chosen)
    }
}

/// An archive that removes its oldest conversations as it passes a size. The conversation that is
/// being written stays, whatever its own size.
pub struct Capped {
    archive: Arc<dyn Archive>,
    max_bytes: u64,
    /// The bytes put since the size was last checked.
    unchecked: AtomicU64,
}

impl Capped {
    /// Keeps the keys and values in `archive` to about `max_bytes`.
    pub fn new(archive: Arc<dyn Archive>, max_bytes: u64) -> Self {
        // A process may live for one write, so the first is always checked.
        Self { archive, max_bytes, unchecked: AtomicU64::new(max_bytes / CHECKS) }
    }

    fn trim(&self, scope: &str, spared: &str) -> Result<(), ArchiveError> {
        let prune = Prune { max_bytes: Some(self.max_bytes), ..Prune::default() };
        let chosen = prune.choose(self.list()?);
        let mut others = chosen.iter().filter(|old| old.scope != scope || old.name != spared);
        others.try_for_each(|old| self.remove(&old.scope, &old.name))
    }
}

impl Archive for Capped {
    fn put(
        &self,
        scope: &str,
        conversation: &str,
        entries: &[Entry<'_>],
    ) -> Result<(), ArchiveError> {
        self.archive.put(scope, conversation, entries)?;
        let bytes: u64 = entries.iter().map(Entry::bytes).sum();
        let unchecked = self.unchecked.fetch_add(bytes, Ordering::Relaxed) + bytes;
        // The entries are durable, so a failure to trim is left for the next write to mend.
        if unchecked >= self.max_bytes / CHECKS && self.trim(scope, conversation).is_ok() {
            self.unchecked.store(0, Ordering::Relaxed);
        }
        Ok(())
    }

    fn get(&self, scope: &str, keys: &[String]) -> Result<Vec<Option<String>>, ArchiveError> {
        self.archive.get(scope, keys)
    }

    fn scan(&self, scope: &str, prefix: &str) -> Result<Vec<(String, String)>, ArchiveError> {
        self.archive.scan(scope, prefix)
    }

    fn list(&self) -> Result<Vec<Conversation>, ArchiveError> {
        self.archive.list()
    }

    fn remove(&self, scope: &str, conversation: &str) -> Result<(), ArchiveError> {
        self.archive.remove(scope, conversation)
    }

    fn holders(
        &self,
        scope: &str,
        conversation: Option<&str>,
        term: &str,
        limit: usize,
    ) -> Result<Option<Vec<(String, String)>>, ArchiveError> {
        self.archive.holders(scope, conversation, term, limit)
    }
}
