//! Archives that are closed before a fork. A child that shared its parent's socket or SQLite locks
//! would hang, or lose what it wrote.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ctxfold::archive::{self, Archive, ArchiveError, Conversation, Entry};

static ALL: Mutex<Vec<Weak<Reopening>>> = Mutex::new(Vec::new());

pub(crate) struct Reopening {
    place: PathBuf,
    open: Mutex<Option<Arc<dyn Archive>>>,
}

/// Closes every archive. Each opens again when it is next used.
pub fn close_archives() {
    let all: Vec<_> = lock(&ALL).iter().filter_map(Weak::upgrade).collect();
    all.iter().for_each(|archive| *lock(&archive.open) = None);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reopening {
    pub fn open(place: &str) -> Result<Arc<dyn Archive>, ArchiveError> {
        let open = Mutex::new(Some(archive::open(place.as_ref())?));
        // The working folder may change before a file is opened again.
        let place = std::fs::canonicalize(place).unwrap_or(place.into());
        let (archive, mut all) = (Arc::new(Self { place, open }), lock(&ALL));
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&archive));
        Ok(archive)
    }

    fn archive(&self) -> Result<Arc<dyn Archive>, ArchiveError> {
        match &mut *lock(&self.open) {
            Some(archive) => Ok(archive.clone()),
            closed => Ok(closed.insert(archive::open(&self.place)?).clone()),
        }
    }
}

impl Archive for Reopening {
    fn put(&self, scope: &str, name: &str, entries: &[Entry<'_>]) -> Result<(), ArchiveError> {
        self.archive()?.put(scope, name, entries)
    }

    fn get(&self, scope: &str, keys: &[String]) -> Result<Vec<Option<String>>, ArchiveError> {
        self.archive()?.get(scope, keys)
    }

    fn scan(&self, scope: &str, prefix: &str) -> Result<Vec<(String, String)>, ArchiveError> {
        self.archive()?.scan(scope, prefix)
    }

    fn list(&self) -> Result<Vec<Conversation>, ArchiveError> {
        self.archive()?.list()
    }

    fn remove(&self, scope: &str, name: &str) -> Result<(), ArchiveError> {
        self.archive()?.remove(scope, name)
    }

    fn holders(
        &self,
        scope: &str,
        name: Option<&str>,
        term: &str,
        limit: usize,
    ) -> Result<Option<Vec<(String, String)>>, ArchiveError> {
        self.archive()?.holders(scope, name, term, limit)
    }
}
