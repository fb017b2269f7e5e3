//! The neutral model of a request, whichever provider it is for, and the edits made to it.
//!
//! Text is borrowed from the input where it can be. Each message and part also keeps its own
//! JSON, so that what the model does not describe still passes through.

mod action;
mod handle;
mod lineage;
mod plan;
mod steps;
mod tally;
mod voice;

use std::borrow::Cow;

pub(crate) use action::{Action, Effect};
pub use handle::{Handle, HandleError};
pub(crate) use handle::{Hash, Hasher, chain, items};
pub(crate) use lineage::{Family, Lineage};
pub(crate) use plan::{Cut, Plan, Stamp};
pub(crate) use steps::{Calls, Steps};
pub(crate) use tally::Tally;
pub(crate) use voice::{Voice, host_note, is_expansion, is_typed, voices};

/// A request without its provider's spelling.
#[derive(Clone, Debug, Default)]
pub(crate) struct Conversation<'a> {
    pub model: Option<Cow<'a, str>>,
    /// Instructions that the request holds apart from its messages.
    pub system: Vec<Part<'a>>,
    pub tools: Vec<Tool<'a>>,
    pub messages: Vec<Message<'a>>,
    pub options: Options<'a>,
}

/// The request's settings that bear on its size or carry over to another provider.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options<'a> {
    pub max_output: Option<usize>,
    pub tool_choice: ToolChoice<'a>,
    /// The JSON schema that the reply must follow.
    pub output_schema: Option<String>,
    /// The name and description that go with it.
    pub output_label: String,
    pub thinking: Thinking,
    /// The field that points at history which only the server holds.
    pub server_held: Option<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum ToolChoice<'a> {
    #[default]
    Auto,
    None,
    Any,
    Named(Cow<'a, str>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Thinking {
    #[default]
    Off,
    Adaptive,
    /// The assistant's turn must open with a thinking block.
    Required,
}

/// A tool definition.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tool<'a> {
    /// The definition's `type`, which tells a provider's own tools from functions.
    pub kind: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub description: Cow<'a, str>,
    /// The parameters, as compact JSON. A provider's own tools have none.
    pub schema: Option<String>,
    /// Outside the context until a search loads it.
    pub deferred: bool,
    pub raw: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    System,
    /// The user, and the results of tools.
    User,
    Assistant,
}

/// One element of the request's message list.
#[derive(Clone, Debug)]
pub(crate) struct Message<'a> {
    pub role: Role,
    pub parts: Vec<Part<'a>>,
    /// The message's JSON; empty if it was made or changed here.
    pub raw: &'a str,
}

impl<'a> Message<'a> {
    pub fn new(role: Role, parts: Vec<Part<'a>>) -> Self {
        Self { role, parts, raw: "" }
    }

    pub fn text(role: Role, text: impl Into<Cow<'a, str>>) -> Self {
        Self::new(role, vec![Part::text(text)])
    }

    pub fn has(&self, test: impl Fn(&Content<'a>) -> bool) -> bool {
        self.parts.iter().any(|part| test(&part.content))
    }

    pub fn has_result(&self) -> bool {
        self.has(|content| matches!(content, Content::Result(_)))
    }

    pub fn has_thinking(&self) -> bool {
        self.has(|content| matches!(content, Content::Thinking { .. }))
    }

    pub fn has_compaction(&self) -> bool {
        self.has(|content| matches!(content, Content::Compaction { .. }))
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call<'a>> {
        self.parts.iter().filter_map(|part| match &part.content {
            Content::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn images(&self) -> usize {
        self.leaves().filter(|part| part.is_image()).count()
    }

    /// Every part, with each result's own parts in its place.
    pub fn leaves(&self) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().flat_map(Part::leaves)
    }
}

/// One block of a message.
#[derive(Clone, Debug)]
pub(crate) struct Part<'a> {
    pub content: Content<'a>,
    /// The block's JSON; empty if it was made here or is a bare string.
    pub raw: &'a str,
    /// The JSON value that holds the block's text, for a cut to replace.
    pub slot: &'a str,
}

impl<'a> Part<'a> {
    pub fn new(content: Content<'a>) -> Self {
        Self { content, raw: "", slot: "" }
    }

    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::new(Content::Text(text.into()))
    }

    pub fn is_image(&self) -> bool {
        matches!(&self.content, Content::Media(media) if media.is_image())
    }

    /// The parts of a result, or else this part.
    pub fn leaves(&self) -> &[Self] {
        match &self.content {
            Content::Result(result) => &result.parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// The block's JSON before and after its text.
    pub fn beside_slot(&self) -> [&'a str; 2] {
        let start = self.slot.as_ptr().addr().wrapping_sub(self.raw.as_ptr().addr());
        let sides = || Some([self.raw.get(..start)?, self.raw.get(start + self.slot.len()..)?]);
        sides().unwrap_or_default()
    }

    /// Whether it is the text of an attached document, which nobody typed.
    pub fn is_document(&self) -> bool {
        self.as_text().is_some()
            && self.beside_slot().iter().any(|it| it.contains("\"media_type\""))
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Content<'a> {
    Text(Cow<'a, str>),
    /// Reasoning: what can be read of it, and its signature or ciphertext.
    Thinking {
        text: Cow<'a, str>,
        opaque: Cow<'a, str>,
    },
    Call(Call<'a>),
    Result(ToolResult<'a>),
    Media(Media<'a>),
    /// Tool definitions that enter the context here.
    Tools(Vec<Tool<'a>>),
    /// A deferred tool that is loaded here.
    ToolReference(Cow<'a, str>),
    /// Words that the model reads beside the content: a speaker's name, a document's title.
    Label(Cow<'a, str>),
    /// The provider's own summary of what came before.
    Compaction {
        text: Cow<'a, str>,
        opaque: Cow<'a, str>,
    },
    /// A block that is passed through. Blocks with the same `link` are never parted.
    Other {
        kind: Cow<'a, str>,
        link: Option<Cow<'a, str>>,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// JSON, or free text for a custom tool.
    pub arguments: Cow<'a, str>,
    /// Gemini's thought signature.
    pub signature: Cow<'a, str>,
    /// The id of the model's own program that made the call, which must stay with it.
    pub caller: Cow<'a, str>,
    /// The model goes on without the result, which may come later or never.
    pub is_async: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ToolResult<'a> {
    pub id: Cow<'a, str>,
    /// The tool's name, where the format repeats it.
    pub name: Cow<'a, str>,
    pub parts: Vec<Part<'a>>,
    pub is_error: bool,
    /// The call goes on, and more results may follow.
    pub is_running: bool,
    /// The type of the Responses item that a result made here answers.
    pub call_type: Cow<'a, str>,
}

/// The text of `parts`, a line break between each two.
pub(crate) fn joined<'p>(parts: &'p [Part<'_>]) -> Cow<'p, str> {
    match parts.iter().filter_map(Part::as_text).collect::<Vec<_>>()[..] {
        [text] => text.into(),
        ref texts => texts.join("\n").into(),
    }
}

/// An image, document, sound or video.
#[derive(Clone, Debug, Default)]
pub(crate) struct Media<'a> {
    pub mime: Cow<'a, str>,
    /// The payload in base64; empty if it is held elsewhere.
    pub data: Cow<'a, str>,
    pub url: Cow<'a, str>,
    /// The resolution asked for, in the provider's word, and then `@` and any frames a second.
    pub detail: Cow<'a, str>,
}

impl Media<'_> {
    pub fn is_image(&self) -> bool {
        self.mime.starts_with("image/")
    }
}

impl Conversation<'_> {
    /// How many leading messages Anthropic ignores, because its own summary follows them.
    pub fn ignored(&self) -> usize {
        let summarises =
            |message: &Message| message.role == Role::Assistant && message.has_compaction();
        self.messages.iter().rposition(summarises).unwrap_or(0)
    }

    /// How many leading messages no fold touches: the system messages, and all up to the end of
    /// the provider's own last summary, which must stay before anything else.
    pub fn head(&self) -> usize {
        let messages = &self.messages;
        let system = messages.iter().take_while(|message| message.role == Role::System).count();
        match messages.iter().rposition(Message::has_compaction) {
            Some(at) => {
                let steps = Steps::of(messages);
                (at + 1..messages.len()).find(|&end| steps.is_closed(end)).unwrap_or(messages.len())
            }
            None => system,
        }
    }
}
