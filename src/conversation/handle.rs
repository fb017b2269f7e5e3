//! Hashes of content, and the handles that name originals by them.
//!
//! A hash covers what the model reads. It ignores cache marks, JSON spelling, and whether content
//! is a string or a one-block array, because hosts change all three from call to call.

use std::fmt;
use std::str::FromStr;

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::{Content, Message, Part};
use crate::json::Document;

pub(crate) type Hash = u128;

/// Hashes a sequence of fields.
#[derive(Clone, Copy, Default)]
#[must_use]
pub(crate) struct Hasher(pub Hash);

impl Hasher {
    pub fn hash(self, hash: Hash) -> Self {
        Self(xxh3_128([self.0.to_le_bytes(), hash.to_le_bytes()].as_flattened()))
    }

    pub fn number(self, number: usize) -> Self {
        self.hash(number as Hash)
    }

    pub fn text(self, text: &str) -> Self {
        self.hash(xxh3_128_with_seed(text.as_bytes(), 1))
    }

    pub fn part(self, part: &Part<'_>) -> Self {
        match &part.content {
            Content::Text(text) => self.text(text),
            Content::Thinking { text, opaque } => self.number(1).text(text).text(opaque),
            Content::Call(call) => {
                self.number(2).text(&call.id).text(&call.name).text(&call.arguments)
            }
            Content::Result(result) => {
                let start = self.number(3 + usize::from(result.is_error)).text(&result.id);
                result.parts.iter().fold(start, Self::part)
            }
            Content::Media(media) => {
                self.number(5).text(&media.data).text(&media.url).text(&media.detail)
            }
            Content::Tools(tools) => {
                tools.iter().fold(self.number(6), |all, tool| all.json(tool.raw))
            }
            Content::ToolReference(name) => self.number(7).text(name),
            Content::Compaction { text, opaque } => self.number(8).text(text).text(opaque),
            Content::Other { .. } => self.number(9).json(part.raw),
            Content::Label(text) => self.number(10).text(text),
        }
    }

    /// Hashes a JSON object apart from its cache mark.
    pub fn json(self, object: &str) -> Self {
        let Ok(document) = Document::parse(object) else { return self.text(object) };
        let fields = document.root().fields().filter(|(key, _)| key != "cache_control");
        fields.fold(self, |all, (key, value)| all.text(&key).text(&value.compact()))
    }

    pub fn message(message: &Message<'_>) -> Hash {
        message.parts.iter().fold(Self::default().number(message.role as usize), Self::part).0
    }
}

/// The hash of each prefix of a history, given its messages' hashes. The first is the empty one's.
pub(crate) fn chain(format: &str, hashes: impl IntoIterator<Item = Hash>) -> Vec<Hash> {
    let mut prefixes = vec![Hasher::default().text(format).0];
    for hash in hashes {
        prefixes.push(Hasher(prefixes[prefixes.len() - 1]).hash(hash).0);
    }
    prefixes
}

/// Every part of a history with its place, in the order that handles number them from 1.
pub(crate) fn items<'m, 'a>(
    messages: &'m [Message<'a>],
) -> impl Iterator<Item = (usize, (usize, usize), &'m Part<'a>)> {
    let parts = messages.iter().enumerate().flat_map(|(at, message)| {
        message.parts.iter().enumerate().map(move |(index, part)| ((at, index), part))
    });
    parts.zip(1..).map(|((place, part), number)| (number, place, part))
}

/// Names an original: 16 hex digits for a history or a text, then `.N` for one item of a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    pub(crate) id: u64,
    pub(crate) item: Option<usize>,
}

impl Handle {
    pub(crate) fn of(hash: Hash) -> Self {
        Self { id: hash as u64, item: None }
    }

    /// The handle of a text that stands outside any history.
    pub(crate) fn of_text(text: &str) -> Self {
        Self::of(Hasher::default().text(text).0)
    }

    /// The handle of the item that a fold labels `#number`.
    pub fn item(self, number: usize) -> Self {
        Self { item: Some(number), ..self }
    }

    /// The handle of the whole history that this item is part of.
    pub(crate) fn whole(self) -> Self {
        Self { item: None, ..self }
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.id)?;
        self.item.map_or(Ok(()), |item| write!(f, ".{item}"))
    }
}

/// Text that is not a handle.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a handle: expected 16 hex digits, then `.N` for the item labelled #N")]
pub struct HandleError(String);

impl FromStr for Handle {
    type Err = HandleError;

    fn from_str(text: &str) -> Result<Self, HandleError> {
        let parse = || {
            let (id, rest) = text.trim().split_at_checked(16)?;
            let item = match rest {
                "" => None,
                _ => Some(rest.strip_prefix(['.', '#'])?.trim_start_matches('#').parse().ok()?),
            };
            Some(Self { id: u64::from_str_radix(id, 16).ok()?, item })
        };
        parse().ok_or_else(|| HandleError(text.into()))
    }
}

impl serde::Serialize for Handle {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
