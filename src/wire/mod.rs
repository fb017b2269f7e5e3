//! Provider JSON in and out: reading, checking, repairing, converting, and applying plans.

pub(crate) mod anthropic;
mod apply;
pub(crate) mod chat;
mod check;
mod convert;
mod envelope;
mod format;
pub(crate) mod gemini;
mod repair;
pub(crate) mod responses;
mod usage;

use std::borrow::Cow;

pub(crate) use check::anthropic::MAX_IMAGES;
pub use check::{Violation, check};
pub(crate) use convert::render;
pub use convert::{Converted, convert};
pub use format::{Format, FormatError};
pub use usage::Usage;
pub(crate) use usage::overflow;

use crate::conversation::{Content, Conversation, Media, Message, Part, Role};
use crate::json::{Document, Splices, SyntaxError, Value, array};

/// Input that is not a request.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It is not JSON.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    /// It is JSON of another shape.
    #[error("{place}: {cause}")]
    Shape {
        /// A path such as `messages[3].content`.
        place: String,
        /// What was expected there.
        cause: &'static str,
    },
}

impl ReadError {
    pub(crate) fn shape(place: &str, cause: &'static str) -> Self {
        Self::Shape { place: place.into(), cause }
    }

    /// Puts `outer` in front of the place.
    pub(crate) fn within(self, outer: &str) -> Self {
        match self {
            Self::Shape { place, cause } if place.is_empty() => Self::shape(outer, cause),
            Self::Shape { place, cause } => Self::shape(&format!("{outer}.{place}"), cause),
            syntax => syntax,
        }
    }
}

/// A provider request or a bare message list, read but still tied to its bytes.
pub(crate) struct Request<'a> {
    document: Document<'a>,
    pub format: Format,
    pub conversation: Conversation<'a>,
}

impl<'a> Request<'a> {
    pub fn parse(text: &'a str, format: Option<Format>) -> Result<Self, ReadError> {
        Self::read(Document::parse(text)?, format)
    }

    pub fn read(document: Document<'a>, format: Option<Format>) -> Result<Self, ReadError> {
        let root = document.root();
        let format = format.map_or_else(|| Format::detect(root), Ok)?;
        let mut conversation = match format {
            Format::Anthropic => anthropic::request(root),
            Format::OpenAiChat => chat::request(root),
            Format::OpenAiResponses => responses::request(root),
            Format::Gemini => gemini::request(root),
        }?;
        conversation.model = root.get("model").str();
        let (name, list) = (format.list_name(), format.list(root));
        conversation.messages = match (format, list.str()) {
            (Format::OpenAiResponses, Some(text)) => vec![Message::text(Role::User, text)],
            (Format::Gemini, _) if list.is_object() => vec![gemini::message(list)?],
            _ if list.is_array() => each(name, list, |message| format.message(message))?,
            _ if conversation.options.server_held.is_some() => Vec::new(),
            _ => return Err(ReadError::shape(name, "expected an array of messages")),
        };
        if format == Format::Gemini {
            gemini::resolve_media(root, &mut conversation.messages);
        }
        Ok(Self { document, format, conversation })
    }

    pub fn root(&self) -> Value<'_, 'a> {
        self.document.root()
    }

    /// How many system messages open a bare list, which has no other place for its system prompt.
    fn loose_system(&self) -> usize {
        let messages = self.conversation.messages.iter();
        messages
            .take_while(|message| self.root().is_array() && message.role == Role::System)
            .count()
    }

    /// Starts an edit of the request that gives it these messages.
    fn splice<'j>(
        &self,
        messages: impl IntoIterator<Item = impl Into<Cow<'j, str>>>,
    ) -> Splices<'a> {
        let mut splices = Splices::new(self.root().raw());
        splices.replace(self.format.list(self.root()).raw(), array(messages));
        splices
    }

    /// The request with other messages, each given as JSON.
    pub fn with_messages<'j>(
        &self,
        messages: impl IntoIterator<Item = impl Into<Cow<'j, str>>>,
    ) -> String {
        self.splice(messages).finish()
    }
}

/// Reads each element of the array called `name`, all of which must be objects.
pub(crate) fn each<'d, 'a, T>(
    name: &str,
    list: Value<'d, 'a>,
    read: impl Fn(Value<'d, 'a>) -> Result<T, ReadError>,
) -> Result<Vec<T>, ReadError> {
    if list.exists() && !list.is_array() {
        return Err(ReadError::shape(name, "expected an array"));
    }
    let one = |(index, item): (usize, Value<'d, 'a>)| {
        let read = if item.is_object() {
            read(item)
        } else {
            Err(ReadError::shape("", "expected an object"))
        };
        read.map_err(|error| error.within(&format!("{name}[{index}]")))
    };
    list.items().enumerate().map(one).collect()
}

/// Reads content that is a string, an array of blocks, or nothing.
pub(crate) fn content<'d, 'a>(
    name: &str,
    value: Value<'d, 'a>,
    block: impl Fn(Value<'d, 'a>) -> Result<Part<'a>, ReadError>,
) -> Result<Vec<Part<'a>>, ReadError> {
    match value.str() {
        Some(text) => Ok(vec![Part { content: Content::Text(text), raw: "", slot: value.raw() }]),
        None if value.is_array() || !value.exists() => each(name, value, block),
        None => Err(ReadError::shape(name, "expected a string or an array of blocks")),
    }
}

/// A block whose text is the string under `key`.
fn text_block<'a>(block: Value<'_, 'a>, key: &str) -> Result<Part<'a>, ReadError> {
    let slot = block.get(key);
    let text = slot.str().ok_or_else(|| ReadError::shape(key, "expected a string"))?;
    Ok(Part { content: Content::Text(text), raw: block.raw(), slot: slot.raw() })
}

fn whole<'a>(block: Value<'_, 'a>, content: Content<'a>) -> Result<Part<'a>, ReadError> {
    Ok(Part { content, raw: block.raw(), slot: "" })
}

/// A role by its name. One that the provider does not know is left for `check` to report.
fn role(message: Value<'_, '_>) -> Result<Role, ReadError> {
    match message.get("role").str().as_deref() {
        Some("system" | "developer") => Ok(Role::System),
        Some("assistant" | "model") => Ok(Role::Assistant),
        Some(_) => Ok(Role::User),
        None => Err(ReadError::shape("role", "expected a string such as \"user\"")),
    }
}

/// Media given by a URL, which may be a `data:` one. `mime` is its type if the URL does not say.
fn media_at<'a>(url: Value<'_, 'a>, mime: &'a str, detail: Value<'_, 'a>) -> Content<'a> {
    let (url, detail) = (url.text(), detail.text());
    let header = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    Content::Media(match header.map(|(mime, data)| (mime.to_owned(), url.len() - data.len())) {
        Some((mime, start)) => {
            let data = match url {
                Cow::Borrowed(url) => url[start..].into(),
                Cow::Owned(url) => url[start..].to_owned().into(),
            };
            Media { mime: mime.into(), data, detail, ..Media::default() }
        }
        None => Media { mime: mime.into(), url, detail, ..Media::default() },
    })
}

/// The URL by which OpenAI's formats give media.
fn media_url(media: &Media<'_>) -> String {
    match &*media.data {
        "" => media.url.to_string(),
        data => format!("data:{};base64,{data}", media.mime),
    }
}
