//! Reads a fitted request back as edits to the framework's messages.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::write::FILLER;
use super::{Bridge, Raw, Shown};
use crate::Failure;

/// Stands for media that only the archive still has, which no adapter could rebuild.
const GONE: &str = r#""[ctxfold left out media here; a recall returns it]""#;

#[derive(Deserialize)]
struct Body<'b> {
    #[serde(borrow)]
    messages: Vec<Written<'b>>,
}

#[derive(Deserialize)]
struct Written<'b> {
    role: String,
    at: Option<String>,
    #[serde(borrow)]
    content: Vec<&'b RawValue>,
}

#[derive(Deserialize)]
struct Block<'b> {
    #[serde(rename = "type")]
    kind: String,
    at: Option<String>,
    #[serde(borrow)]
    text: Raw<'b>,
    id: Option<String>,
    name: Option<String>,
    input: Raw<'b>,
    tool_use_id: Option<String>,
    content: Raw<'b>,
    #[serde(default)]
    is_error: bool,
}

/// A message to send: the index of an original, or one to build.
#[derive(Serialize)]
#[serde(untagged)]
enum Edit<'b> {
    Same(usize),
    /// `source` is the original whose other fields it keeps.
    Built {
        source: Option<usize>,
        assistant: bool,
        parts: Vec<Piece<'b>>,
    },
}

/// A part of a message to build: the index of one in its source, or one to build.
#[derive(Serialize)]
#[serde(untagged)]
enum Piece<'b> {
    Same(usize),
    Built(Built<'b>),
}

/// `source` is the part whose other fields it keeps.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Built<'b> {
    Text { source: Option<usize>, text: Raw<'b> },
    Call { id: String, name: String, value: Raw<'b> },
    Result { source: Option<usize>, id: String, name: String, error: bool, parts: Vec<Leaf<'b>> },
}

/// What a result holds: the index of one of its own parts, or a text.
#[derive(Serialize)]
#[serde(untagged)]
enum Leaf<'b> {
    Same(usize),
    Text(&'b RawValue),
}

/// A piece with the original message that it belongs to, or else the written one.
struct Placed<'b> {
    owner: Result<usize, usize>,
    assistant: bool,
    role: Role,
    piece: Piece<'b>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    System,
    Result,
    Said,
}

impl Piece<'_> {
    fn source(&self) -> Option<usize> {
        match *self {
            Self::Same(part) => Some(part),
            Self::Built(Built::Text { source, .. } | Built::Result { source, .. }) => source,
            Self::Built(Built::Call { .. }) => None,
        }
    }
}

impl Bridge<'_> {
    /// The edits that give `body`, as JSON.
    pub fn edits(&self, body: &str) -> Result<String, Failure> {
        let body: Body = serde_json::from_str(body)?;
        let mut unused: HashMap<&str, _> =
            self.shown.iter().map(|(label, parts)| (&**label, parts.iter())).collect();
        // Of equal messages it is the newest that stay, so labels are taken from the end.
        let mut placed = Vec::new();
        for (at, written) in body.messages.iter().enumerate().rev() {
            let take = |label: &str| unused.get_mut(label)?.next_back();
            placed.extend(self.place(at, written, take)?.into_iter().rev());
        }
        placed.extend(self.head.iter().rev().map(|&(message, part)| {
            let piece = Piece::Same(part);
            Placed { owner: Ok(message), assistant: false, role: Role::System, piece }
        }));
        placed.reverse();
        restore_system_order(&mut placed);
        Ok(serde_json::to_string(&self.group(placed))?)
    }

    fn place<'b, 's>(
        &'s self,
        at: usize,
        written: &Written<'b>,
        mut take: impl FnMut(&str) -> Option<&'s Shown>,
    ) -> Result<Vec<Placed<'b>>, Failure> {
        let mut blocks = Vec::new();
        // Only thinking is ever taken out of a message, and that stands first.
        let mut labels = written.at.as_deref().unwrap_or_default().rsplit(',');
        for &raw in written.content.iter().rev() {
            let block: Block = serde_json::from_str(raw.get())?;
            let label = block.at.as_deref().or(labels.next());
            if label != Some(FILLER) {
                blocks.push((raw, label.and_then(&mut take), block));
            }
        }
        blocks.reverse();
        let owner = blocks.iter().find_map(|block| block.1).map(|shown| shown.message);
        let mut placed = Vec::new();
        for (raw, shown, block) in blocks {
            let role = match shown {
                _ if block.kind == "tool_result" => Role::Result,
                Some(shown) if shown.is_system => Role::System,
                _ => Role::Said,
            };
            // A framework may give each result a message, so a new one joins no original.
            let owner = shown.map(|it| it.message).or(owner.filter(|_| role != Role::Result));
            let (owner, assistant) = (owner.ok_or(at), written.role == "assistant");
            let piece = self.piece(raw, block, shown)?;
            placed.extend(piece.map(|piece| Placed { owner, assistant, role, piece }));
        }
        Ok(placed)
    }

    /// A block that no part stands behind was made by the core, or restored from its archive.
    fn piece<'b>(
        &self,
        raw: &RawValue,
        block: Block<'b>,
        shown: Option<&Shown>,
    ) -> Result<Option<Piece<'b>>, Failure> {
        let (source, gone) = (shown.map(|shown| shown.part), serde_json::from_str(GONE)?);
        let built = match (&*block.kind, shown) {
            (_, Some(shown)) if shown.json == raw.get() => {
                return Ok(Some(Piece::Same(shown.part)));
            }
            ("text", _) => Built::Text { source, text: block.text },
            ("tool_result", _) => {
                let leaf = |raw: &'b RawValue| {
                    let own = shown.and_then(|it| it.inner.iter().find(|it| it.1 == raw.get()));
                    let text = || serde_json::from_str::<Block>(raw.get()).ok()?.text;
                    own.map_or_else(|| Leaf::Text(text().unwrap_or(gone)), |it| Leaf::Same(it.0))
                };
                let parts = match block.content {
                    Some(text) if text.get().starts_with('"') => vec![Leaf::Text(text)],
                    Some(list) => {
                        serde_json::from_str::<Vec<_>>(list.get())?.into_iter().map(leaf).collect()
                    }
                    None => Vec::new(),
                };
                let id = block.tool_use_id.unwrap_or_default();
                let call = self.calls.get(&id).map(|&(at, part)| &self.messages[at].parts[part]);
                let id = call.and_then(|call| call.id.clone()).unwrap_or(id);
                let name = call.and_then(|call| call.name.clone()).unwrap_or_default();
                Built::Result { source, id, name, error: block.is_error, parts }
            }
            (_, Some(shown)) => return Ok(Some(Piece::Same(shown.part))),
            ("tool_use", None) => Built::Call {
                id: block.id.unwrap_or_default(),
                name: block.name.unwrap_or_default(),
                value: block.input,
            },
            ("image" | "document", None) => Built::Text { source, text: Some(gone) },
            _ => return Ok(None),
        };
        Ok(Some(Piece::Built(built)))
    }

    /// Joins neighbouring pieces of one message, and puts back what the model does not read.
    fn group<'b>(&self, placed: Vec<Placed<'b>>) -> Vec<Edit<'b>> {
        let mut groups: Vec<(Result<usize, usize>, bool, Vec<Piece>)> = Vec::new();
        for Placed { owner, assistant, piece, .. } in placed {
            match groups.last_mut() {
                Some(group) if group.0 == owner => group.2.push(piece),
                _ => groups.push((owner, assistant, vec![piece])),
            }
        }
        let shown = self.shown.values().flatten().map(|shown| (shown.message, shown.part));
        let read: HashSet<_> = shown.chain(self.head.iter().copied()).collect();
        let unread = |at: usize| {
            let read = &read;
            (0..self.messages[at].parts.len()).filter(move |&part| !read.contains(&(at, part)))
        };
        let silent_from = |start: usize| {
            let is_silent = |&at: &usize| unread(at).count() == self.messages[at].parts.len();
            (start..self.messages.len()).take_while(is_silent).map(Edit::Same)
        };
        let (mut edits, mut begun): (Vec<_>, _) = (silent_from(0).collect(), HashSet::new());
        for (owner, assistant, mut parts) in groups {
            let Ok(at) = owner else {
                edits.push(Edit::Built { source: None, assistant, parts });
                continue;
            };
            let is_first = begun.insert(at);
            for part in unread(at).filter(|_| is_first) {
                let place = parts.iter().position(|piece| piece.source() > Some(part));
                parts.insert(place.unwrap_or(parts.len()), Piece::Same(part));
            }
            let is_whole = parts.len() == self.messages[at].parts.len()
                && parts.iter().all(|piece| matches!(piece, Piece::Same(_)));
            let built = Edit::Built { source: Some(at), assistant, parts };
            edits.push(if is_whole { Edit::Same(at) } else { built });
            edits.extend(silent_from(at + 1).filter(|_| is_first));
        }
        edits
    }
}

/// A system part was written at the end of its turn. It goes back, but never ahead of a result.
fn restore_system_order(placed: &mut [Placed<'_>]) {
    for at in 0..placed.len() {
        let (Role::System, Ok(own)) = (placed[at].role, placed[at].owner) else { continue };
        let is_later = |it: &&Placed| it.role == Role::Said && it.owner.is_ok_and(|it| it > own);
        let later = placed[..at].iter().rev().take_while(is_later).count();
        placed[at - later..=at].rotate_right(1);
    }
}
