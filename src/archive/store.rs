//! What goes into an archive, and under which key.
//!
//! | Key | Value |
//! |---|---|
//! | `message/PREFIX` | the JSON of the message that ends this prefix of a history |
//! | `history/HANDLE` | a history's format, and the keys of its messages |
//! | `text/HANDLE` | a text that stands outside any history |
//! | `plan/KEY` | a fold, under the hash of its prefix and settings |
//! | `usage/CONVERSATION/PREFIX/KIND` | a correction made at this prefix |

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Archive, ArchiveError, Entry};
use crate::conversation::{Handle, Hash, Plan};

/// What a provider's answer taught about the size of one request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Correction {
    /// The tokens to add to our count of later requests.
    pub offset: isize,
    /// A size that the provider has been seen to need, below the budget.
    pub cap: Option<usize>,
    /// Whether it holds for the request that it was made at, which the provider refused.
    pub refused: bool,
}

#[derive(Serialize, Deserialize)]
struct History {
    format: String,
    messages: Vec<String>,
}

/// One scope of an archive.
#[derive(Clone)]
pub(crate) struct Store {
    pub archive: Arc<dyn Archive>,
    pub scope: String,
}

fn entry(key: String, value: &impl Serialize) -> Result<Entry<'static>, ArchiveError> {
    Ok(Entry { key, value: serde_json::to_string(value).map_err(ArchiveError::new)?.into() })
}

impl Store {
    fn value(&self, key: String) -> Result<Option<String>, ArchiveError> {
        Ok(self.archive.get(&self.scope, &[key])?.pop().flatten())
    }

    fn json<T: DeserializeOwned>(&self, key: String) -> Result<Option<T>, ArchiveError> {
        self.value(key)?
            .map(|json| serde_json::from_str(&json).map_err(ArchiveError::new))
            .transpose()
    }

    /// A conversation is known by the hash of its first message.
    pub fn put(&self, conversation: Hash, entries: &[Entry<'_>]) -> Result<(), ArchiveError> {
        self.archive.put(&self.scope, &Handle::of(conversation).to_string(), entries)
    }

    /// The entries for a history. `prefixes` holds the hash of the history up to each message.
    pub fn history_entries<'a>(
        format: &str,
        prefixes: &[Hash],
        messages: impl Iterator<Item = std::borrow::Cow<'a, str>>,
    ) -> Result<Vec<Entry<'a>>, ArchiveError> {
        let keys: Vec<_> = prefixes.iter().map(|prefix| format!("message/{prefix:032x}")).collect();
        let mut entries: Vec<_> =
            keys.iter().cloned().zip(messages).map(|(key, value)| Entry { key, value }).collect();
        if let Some(&last) = prefixes.last() {
            entries.push(entry(
                format!("history/{}", Handle::of(last)),
                &History { format: format.into(), messages: keys },
            )?);
        }
        Ok(entries)
    }

    /// The format's name and the JSON of each message, if all of them are there.
    pub fn history(&self, handle: Handle) -> Result<Option<(String, Vec<String>)>, ArchiveError> {
        let Some(History { format, messages }) =
            self.json(format!("history/{}", handle.whole()))?
        else {
            return Ok(None);
        };
        let messages: Option<Vec<_>> =
            self.archive.get(&self.scope, &messages)?.into_iter().collect();
        Ok(messages.map(|messages| (format, messages)))
    }

    pub fn text_entry(text: &str) -> Entry<'_> {
        Entry { key: format!("text/{}", Handle::of_text(text)), value: text.into() }
    }

    pub fn text(&self, handle: Handle) -> Result<Option<String>, ArchiveError> {
        self.value(format!("text/{handle}"))
    }

    pub fn plan(&self, key: Hash) -> Result<Option<Plan>, ArchiveError> {
        self.json(format!("plan/{key:032x}"))
    }

    /// Stores a plan with its originals, and returns the plan that holds: another process's, if
    /// that one came first.
    pub fn put_plan(
        &self,
        conversation: Hash,
        key: Hash,
        plan: Plan,
        mut originals: Vec<Entry<'_>>,
    ) -> Result<Plan, ArchiveError> {
        originals.push(entry(format!("plan/{key:032x}"), &plan)?);
        self.put(conversation, &originals)?;
        Ok(self.plan(key)?.unwrap_or(plan))
    }

    pub fn put_correction(
        &self,
        conversation: Hash,
        prefix: Hash,
        correction: Correction,
    ) -> Result<(), ArchiveError> {
        // One request can be refused more than once, each time at a smaller size.
        let kind = correction
            .cap
            .filter(|_| correction.refused)
            .map_or("seen".into(), |cap| format!("refused-{cap}"));
        self.put(
            conversation,
            &[entry(format!("usage/{conversation:032x}/{prefix:032x}/{kind}"), &correction)?],
        )
    }

    /// Each correction in a conversation, with the prefix that it was made at.
    pub fn corrections(&self, conversation: Hash) -> Result<Vec<(Hash, Correction)>, ArchiveError> {
        let parse = |(key, value): (String, String)| {
            let prefix = Hash::from_str_radix(key.split('/').nth(2).unwrap_or_default(), 16)
                .map_err(ArchiveError::new)?;
            Ok((prefix, serde_json::from_str(&value).map_err(ArchiveError::new)?))
        };
        self.archive
            .scan(&self.scope, &format!("usage/{conversation:032x}/"))?
            .into_iter()
            .map(parse)
            .collect()
    }
}
