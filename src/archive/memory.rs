//! The archive that a window has unless its host names another.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::{PoisonError, RwLock};

use super::{Archive, ArchiveError, Entry};

/// An archive that lasts as long as the process.
#[derive(Default)]
pub struct MemoryArchive {
    scopes: RwLock<HashMap<String, BTreeMap<String, String>>>,
}

impl Archive for MemoryArchive {
    fn put(
        &self,
        scope: &str,
        _conversation: &str,
        entries: &[Entry<'_>],
    ) -> Result<(), ArchiveError> {
        let mut scopes = self.scopes.write().unwrap_or_else(PoisonError::into_inner);
        let stored = scopes.entry(scope.into()).or_default();
        for entry in entries {
            stored.entry(entry.key.clone()).or_insert_with(|| entry.value.to_string());
        }
        Ok(())
    }

    fn get(&self, scope: &str, keys: &[String]) -> Result<Vec<Option<String>>, ArchiveError> {
        let scopes = self.scopes.read().unwrap_or_else(PoisonError::into_inner);
        Ok(keys.iter().map(|key| scopes.get(scope)?.get(key).cloned()).collect())
    }

    fn scan(&self, scope: &str, prefix: &str) -> Result<Vec<(String, String)>, ArchiveError> {
        let scopes = self.scopes.read().unwrap_or_else(PoisonError::into_inner);
        let from = (Bound::Included(prefix), Bound::Unbounded);
        let entries = scopes.get(scope).into_iter().flat_map(|stored| stored.range::<str, _>(from));
        Ok(entries
            .take_while(|(key, _)| key.starts_with(prefix))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect())
    }
}
