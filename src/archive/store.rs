//! What goes into an archive, and under which key.
//!
//! | Key | Value |
//! |---|---|
//! | `message/PREFIX` | the JSON of the message that ends this prefix of a history |
//! | `keys/PREFIX` | the keys of the block of messages that ends this prefix |
//! | `history/HANDLE` | a history's format, its whole blocks, and the keys of the messages after them |
//! | `text/HANDLE` | a text that stands outside any history |
//! | `shelf/CONVERSATION/LENGTH/HANDLE` | a history or text that can be searched, and its title |
//! | `plan/KEY` | a fold, under the hash of its prefix and settings |
//! | `usage/CONVERSATION/PREFIX/KIND` | a correction made at this prefix |

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Archive, ArchiveError, Entry};
use crate::conversation::{
    Content, Handle, Hash, Hasher, Message, Part, Plan, Role, Voice, voices,
};

const TITLE_CHARS: usize = 80;
/// Messages are listed in blocks, which later folds share, so that a fold does not list them all again.
const BLOCK: usize = 256;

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
    #[serde(default)]
    blocks: Vec<String>,
    messages: Vec<String>,
}

/// A history or a text in a conversation.
#[derive(Serialize, Deserialize)]
pub(crate) struct Shelved {
    pub conversation: String,
    pub handle: String,
    /// The history's length; zero for a text.
    pub messages: usize,
    /// How the user's first message opens, or where a text came from.
    pub title: String,
}

impl Shelved {
    fn prefix(conversation: &str) -> String {
        format!("shelf/{:032x}/", Hasher::default().text(conversation).0)
    }

    fn entry(
        conversation: &str,
        handle: Handle,
        messages: usize,
        title: &str,
    ) -> Result<Entry<'static>, ArchiveError> {
        let plain = |c: char| if c.is_control() { ' ' } else { c };
        let title = title.trim().chars().take(TITLE_CHARS).map(plain).collect();
        let key = format!("{}{messages:08}/{handle}", Self::prefix(conversation));
        let (conversation, handle) = (conversation.into(), handle.to_string());
        entry(key, &Self { conversation, handle, messages, title })
    }
}

/// A history to archive.
pub(crate) struct Originals<'a> {
    pub format: &'a str,
    pub messages: &'a [Message<'a>],
    /// The JSON of each message.
    pub json: Vec<Cow<'a, str>>,
    /// The hash of the history before each message, and of all of it.
    pub prefixes: &'a [Hash],
}

impl<'a> Originals<'a> {
    /// The name of its conversation.
    pub fn conversation(&self) -> String {
        Handle::of(self.prefixes[naming_length(self.messages)]).to_string()
    }

    pub fn entries(self, conversation: &str) -> Result<Vec<Entry<'a>>, ArchiveError> {
        let Self { format, messages, json, prefixes } = self;
        let keys: Vec<_> = prefixes[1..=messages.len()].iter().map(Store::message_key).collect();
        let mut entries: Vec<_> = (keys.iter().zip(messages).zip(json))
            .map(|((key, message), value)| Entry { key: key.clone(), value, texts: texts(message) })
            .collect();
        if !messages.is_empty() {
            let handle = Handle::of(prefixes[messages.len()]);
            let (whole, rest) = keys.as_chunks::<BLOCK>();
            let ends = prefixes.iter().step_by(BLOCK).skip(1).take(whole.len());
            let blocks: Vec<_> = ends.map(|prefix| format!("keys/{prefix:032x}")).collect();
            for (key, block) in blocks.iter().zip(whole) {
                entries.push(entry(key.clone(), &block.as_slice())?);
            }
            let history = History { format: format.into(), blocks, messages: rest.to_vec() };
            entries.push(entry(format!("history/{handle}"), &history)?);
            entries.push(Shelved::entry(conversation, handle, messages.len(), opening(messages))?);
        }
        Ok(entries)
    }
}

/// How many of its first messages name a conversation. Many sessions open with the same words, so
/// the name also takes in the model's first reply.
pub(crate) fn naming_length(history: &[Message<'_>]) -> usize {
    let reply = history.iter().position(|message| message.role == Role::Assistant);
    reply.map_or(history.len(), |at| at + 1)
}

fn texts<'a>(message: &'a Message<'_>) -> Vec<&'a str> {
    let text = |part: &'a Part<'_>| match &part.content {
        Content::Text(text) | Content::Compaction { text, .. } => Some(&**text),
        Content::Call(call) => Some(&*call.arguments),
        Content::Thinking { .. } | Content::Media(_) => None,
        _ => Some(part.raw),
    };
    message.leaves().filter_map(text).collect()
}

/// The first words that a person typed.
fn opening<'a>(messages: &'a [Message<'_>]) -> &'a str {
    let parts = messages.iter().filter(|message| message.role == Role::User).flat_map(|m| &m.parts);
    let mut spans = parts.filter_map(Part::as_text).flat_map(voices);
    spans.find(|(voice, _)| *voice == Voice::User).map_or("", |(_, text)| text)
}

/// One scope of an archive.
#[derive(Clone)]
pub(crate) struct Store {
    pub archive: Arc<dyn Archive>,
    pub scope: String,
}

fn entry(key: String, value: &impl Serialize) -> Result<Entry<'static>, ArchiveError> {
    Ok(Entry::new(key, serde_json::to_string(value).map_err(ArchiveError::new)?))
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

    pub fn put(&self, conversation: &str, entries: &[Entry<'_>]) -> Result<(), ArchiveError> {
        self.archive.put(&self.scope, conversation, entries)
    }

    pub fn message_key(prefix: &Hash) -> String {
        format!("message/{prefix:032x}")
    }

    /// What can be searched in one conversation or in all, in each the longest history first.
    pub fn shelf(&self, conversation: Option<&str>) -> Result<Vec<Shelved>, ArchiveError> {
        let prefix = conversation.map_or("shelf/".into(), Shelved::prefix);
        let parse = |(_, json): (_, String)| serde_json::from_str(&json).map_err(ArchiveError::new);
        self.archive.scan(&self.scope, &prefix)?.into_iter().rev().map(parse).collect()
    }

    /// The format's name and the JSON of each message, if all of them are there.
    pub fn history(&self, handle: Handle) -> Result<Option<(String, Vec<String>)>, ArchiveError> {
        let Some(History { format, blocks, messages }) =
            self.json(format!("history/{}", handle.whole()))?
        else {
            return Ok(None);
        };
        let mut keys: Vec<String> = Vec::new();
        for block in self.archive.get(&self.scope, &blocks)? {
            let Some(block) = block else { return Ok(None) };
            keys.extend(serde_json::from_str::<Vec<_>>(&block).map_err(ArchiveError::new)?);
        }
        keys.extend(messages);
        let messages: Option<Vec<_>> = self.archive.get(&self.scope, &keys)?.into_iter().collect();
        Ok(messages.map(|messages| (format, messages)))
    }

    pub fn text_key(handle: Handle) -> String {
        format!("text/{handle}")
    }

    /// A text that is found by its handle alone.
    pub fn text_entry(text: &str) -> Entry<'_> {
        Entry::new(Self::text_key(Handle::of_text(text)), text)
    }

    /// Stores a text that a search finds as well.
    pub fn put_text(
        &self,
        conversation: &str,
        source: &str,
        text: &str,
    ) -> Result<Handle, ArchiveError> {
        let handle = Handle::of_text(text);
        let entry = Entry { texts: vec![text], ..Self::text_entry(text) };
        self.put(conversation, &[entry, Shelved::entry(conversation, handle, 0, source)?])?;
        Ok(handle)
    }

    pub fn text(&self, handle: Handle) -> Result<Option<String>, ArchiveError> {
        self.value(Self::text_key(handle))
    }

    pub fn plan(&self, key: Hash) -> Result<Option<Plan>, ArchiveError> {
        self.json(format!("plan/{key:032x}"))
    }

    /// Stores a plan with its originals, and returns the plan that holds: another process's, if
    /// that one came first.
    pub fn put_plan(
        &self,
        conversation: &str,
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
            &Handle::of(conversation).to_string(),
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
