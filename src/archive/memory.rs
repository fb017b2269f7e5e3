//! The archive that a window has unless its host names another.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use super::{Archive, ArchiveError, Conversation, Entry};

/// An archive that lasts as long as the process. It grows with every fold unless it is
/// [`Capped`](super::Capped), as a window's own is.
#[derive(Default)]
pub struct MemoryArchive {
    scopes: RwLock<HashMap<String, Scope>>,
}

#[derive(Default)]
struct Scope {
    /// Each value, and how many conversations hold it.
    entries: BTreeMap<Arc<str>, (String, usize)>,
    conversations: HashMap<String, Held>,
}

#[derive(Default)]
struct Held {
    keys: HashSet<Arc<str>>,
    bytes: u64,
    written: Option<SystemTime>,
}

impl Archive for MemoryArchive {
    fn put(
        &self,
        scope: &str,
        conversation: &str,
        entries: &[Entry<'_>],
    ) -> Result<(), ArchiveError> {
        let mut scopes = self.scopes.write().unwrap_or_else(PoisonError::into_inner);
        let scope = scopes.entry(scope.into()).or_default();
        let held = scope.conversations.entry(conversation.into()).or_default();
        held.written = Some(SystemTime::now());
        for entry in entries {
            let key = Arc::<str>::from(&*entry.key);
            if held.keys.insert(key.clone()) {
                held.bytes += entry.bytes();
                scope.entries.entry(key).or_insert_with(|| (entry.value.to_string(), 0)).1 += 1;
            }
        }
        Ok(())
    }

    fn get(&self, scope: &str, keys: &[String]) -> Result<Vec<Option<String>>, ArchiveError> {
        let scopes = self.scopes.read().unwrap_or_else(PoisonError::into_inner);
        let value = |key: &String| Some(scopes.get(scope)?.entries.get(&**key)?.0.clone());
        Ok(keys.iter().map(value).collect())
    }

    fn scan(&self, scope: &str, prefix: &str) -> Result<Vec<(String, String)>, ArchiveError> {
        let scopes = self.scopes.read().unwrap_or_else(PoisonError::into_inner);
        let from = (Bound::Included(prefix), Bound::Unbounded);
        let entries =
            scopes.get(scope).into_iter().flat_map(|scope| scope.entries.range::<str, _>(from));
        Ok(entries
            .take_while(|(key, _)| key.starts_with(prefix))
            .map(|(key, (value, _))| (key.to_string(), value.clone()))
            .collect())
    }

    fn list(&self) -> Result<Vec<Conversation>, ArchiveError> {
        let scopes = self.scopes.read().unwrap_or_else(PoisonError::into_inner);
        let mut all = Vec::new();
        for (scope, Scope { conversations, .. }) in scopes.iter() {
            all.extend(conversations.iter().map(|(name, held)| Conversation {
                scope: scope.clone(),
                name: name.clone(),
                bytes: held.bytes,
                written: held.written.unwrap_or(SystemTime::UNIX_EPOCH),
            }));
        }
        all.sort_by_key(|conversation| conversation.written);
        Ok(all)
    }

    fn remove(&self, scope: &str, conversation: &str) -> Result<(), ArchiveError> {
        let mut scopes = self.scopes.write().unwrap_or_else(PoisonError::into_inner);
        let Some(Scope { entries, conversations }) = scopes.get_mut(scope) else { return Ok(()) };
        for key in conversations.remove(conversation).unwrap_or_default().keys {
            match entries.get_mut(&key) {
                Some((_, holders @ 2..)) => *holders -= 1,
                _ => drop(entries.remove(&key)),
            }
        }
        if conversations.is_empty() {
            scopes.remove(scope);
        }
        Ok(())
    }
}
