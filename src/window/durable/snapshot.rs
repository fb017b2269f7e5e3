//! Which reading of the workspace a conversation was opened with.
//!
//! A request does not say which conversation it belongs to, and two can open with the same words.
//! So each distinct reading that an opening was given is numbered, and a conversation's second
//! call claims the newest one under the hash of its first reply.
//!
//! | Key | Value |
//! |---|---|
//! | `opening/PREFIX/N` | the digest of the Nth reading that this first request was given |
//! | `claimed/PREFIX/N` | N, once a second request has claimed that reading |
//! | `reply/PREFIX/N` | the [`Snapshot`] that this second request claimed |

use serde::{Deserialize, Serialize};

use crate::archive::{ArchiveError, Entry};
use crate::compact::Document;
use crate::conversation::{Handle, Hash, Hasher, Role};
use crate::window::fit::Weighed;
use crate::window::{Error, Window};

#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub digest: String,
    /// Thinking from this message on is known to have been produced under this reading.
    pub proven_from: usize,
}

/// Numbers are padded so that keys sort by them.
fn key(kind: &str, prefix: Hash, number: usize) -> String {
    format!("{kind}/{prefix:032x}/{number:08}")
}

impl Window {
    /// The reading for this request: a new one if it opens a conversation, else its first call's.
    pub(super) fn snapshot(&self, weighed: &Weighed<'_, '_>) -> Result<Snapshot, Error> {
        let history = weighed.history;
        let replies = |at: usize| history[at].role == Role::Assistant;
        let ends = (0..history.len()).filter(|&at| replies(at) && (at == 0 || !replies(at - 1)));
        let ends: Vec<_> = ends.chain([history.len()]).collect();
        let workspace = serde_json::to_string(&self.settings.workspace).unwrap_or_default();
        let workspace = Hasher::default().text(&workspace);
        let prefix = |end: usize| workspace.hash(weighed.prefixes[end]).0;
        let openings: Vec<_> = ends.iter().map(|&end| key("opening", prefix(end), 0)).collect();
        let openings = self.store.archive.get(&self.store.scope, &openings)?;
        match openings.iter().position(Option::is_some).map(|first| &ends[first..]) {
            Some(&[first, second, ..]) => {
                self.claim(weighed, prefix(first), prefix(second), second)
            }
            // A history that was first seen with replies in it is not opening again.
            known => self.open(weighed, prefix(history.len()), known.is_none() || ends.len() == 1),
        }
    }

    fn open(
        &self,
        weighed: &Weighed<'_, '_>,
        opening: Hash,
        reads: bool,
    ) -> Result<Snapshot, Error> {
        let mut readings = self.values("opening", opening)?;
        if reads {
            let add = |all: Hasher, it: &Document| all.text(&it.name).text(&it.text);
            let digest = self.documents_and_notes(weighed, 0)?.0.iter().fold(Hasher(opening), add);
            let digest = format!("{:032x}", digest.0);
            // Another process may take the number first.
            while readings.last() != Some(&digest) {
                let count = readings.len();
                self.put(weighed, [(key("opening", opening, count), digest.clone())])?;
                readings = self.values("opening", opening)?;
                if readings.len() <= count {
                    return Err(ArchiveError::new("an entry that was stored is not there").into());
                }
            }
        }
        Ok(Snapshot { digest: readings.pop().unwrap_or_default(), proven_from: 0 })
    }

    fn claim(
        &self,
        weighed: &Weighed<'_, '_>,
        opening: Hash,
        reply: Hash,
        second: usize,
    ) -> Result<Snapshot, Error> {
        let mut claims = self.values("reply", reply)?;
        if claims.is_empty() || second == weighed.history.len() {
            let (mut readings, claimed) =
                (self.values("opening", opening)?, self.values("claimed", opening)?);
            let newest = readings.len().saturating_sub(1);
            let is_free = claimed.last() != Some(&newest.to_string());
            if claims.is_empty() || is_free {
                // Where another reading could be the right one, the first reply's thinking is stale.
                let is_sure = newest == 0 || (is_free && claimed.len() == newest);
                let digest = readings.pop().unwrap_or_default();
                let snapshot = Snapshot { digest, proven_from: if is_sure { 0 } else { second } };
                let claim = serde_json::to_string(&snapshot).map_err(ArchiveError::new)?;
                let taken = (key("claimed", opening, newest), newest.to_string());
                self.put(weighed, [(key("reply", reply, newest), claim), taken])?;
                claims = self.values("reply", reply)?;
            }
        }
        Ok(serde_json::from_str(&claims.pop().unwrap_or_default()).map_err(ArchiveError::new)?)
    }

    fn values(&self, kind: &str, prefix: Hash) -> Result<Vec<String>, ArchiveError> {
        let found =
            self.store.archive.scan(&self.store.scope, &format!("{kind}/{prefix:032x}/"))?;
        Ok(found.into_iter().map(|(_, value)| value).collect())
    }

    fn put<const N: usize>(
        &self,
        weighed: &Weighed<'_, '_>,
        entries: [(String, String); N],
    ) -> Result<(), ArchiveError> {
        let entries = entries.map(|(key, value)| Entry::new(key, value));
        self.store.put(&Handle::of(weighed.opening()).to_string(), &entries)
    }
}
