//! Fits a framework's own messages, of which an adapter says only what the model reads.
//!
//! The adapter describes each message as a list of [`Part`]s. They are written as a request in
//! Anthropic's format, the one that can hold them all, with a label on each block. From the labels
//! in the fitted request come the edits: for each message to send, either the index of an original
//! or the parts to build it from, most of which are indices too. Whatever the adapter did not
//! describe is therefore never converted, and cannot be lost.

mod edits;
mod write;

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Failure;

/// Texts stay JSON from end to end, so half a surrogate pair passes through.
type Raw<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
struct Request<'a> {
    model: Option<String>,
    /// Texts that the framework sends ahead of the messages.
    #[serde(borrow)]
    system: Vec<&'a RawValue>,
    /// Each has `name`, `description` and `input_schema`.
    tools: Vec<&'a RawValue>,
    max_tokens: Option<usize>,
    /// Whether each turn must open with thinking.
    #[serde(default)]
    thinking: bool,
    messages: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    assistant: bool,
    #[serde(borrow)]
    parts: Vec<Part<'a>>,
}

#[derive(Deserialize)]
struct Part<'a> {
    kind: Kind,
    #[serde(borrow)]
    text: Raw<'a>,
    signature: Raw<'a>,
    id: Option<String>,
    name: Option<String>,
    value: Raw<'a>,
    #[serde(default)]
    error: bool,
    #[serde(default)]
    parts: Vec<Part<'a>>,
    mime: Option<String>,
    data: Raw<'a>,
    url: Raw<'a>,
}

/// Each kind with the fields that it takes.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// `text`.
    Text,
    /// `text`, from the host rather than the user.
    System,
    /// `text` and `signature`.
    Thinking,
    /// `id`, `name`, and the arguments as `value`.
    Call,
    /// `id`, `error` and `parts`.
    Result,
    /// `mime`, and `data` in base64 or `url`.
    Media,
    /// `text`: the provider's own summary of all before it.
    Compaction,
    /// `value`, which is only counted. Parts with the same `id` stay together.
    Other,
    /// Something that the model does not read. It stays with its message.
    Silent,
}

/// A part that the written request holds.
struct Shown {
    message: usize,
    part: usize,
    is_system: bool,
    /// The block's JSON, and for a result that of each block in it, with the index of its part.
    json: String,
    inner: Vec<(usize, String)>,
}

/// A framework's messages, written as a provider's request.
pub(crate) struct Bridge<'a> {
    request: Request<'a>,
    messages: Vec<Message<'a>>,
    written: Vec<String>,
    /// The system parts that open the history. No fold touches them.
    head: Vec<(usize, usize)>,
    /// The parts under each label, oldest first. Only equal messages share labels.
    shown: HashMap<String, Vec<Shown>>,
    /// The call that each written id stands for.
    calls: HashMap<String, (usize, usize)>,
}

impl<'a> Bridge<'a> {
    /// `model` replaces the request's own.
    pub fn new(json: &'a str, model: Option<&str>) -> Result<Self, Failure> {
        let mut request: Request = serde_json::from_str(json)?;
        request.model = model.map(Into::into).or(request.model);
        let messages = request.messages.iter().map(|it| serde_json::from_str(it.get()));
        let messages = messages.collect::<Result<_, _>>()?;
        Ok(write::write(request, messages))
    }
}
