//! A history to replay, in the form that every contender gets it.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::gauge::{Gauge, Weights};
use crate::budget::{Meter, Model, Segment};
use crate::conversation::{Content, Conversation, Message, Part, Steps};
use crate::transcript::Input;
use crate::wire::{self, Format, ReadError, Request};
use crate::{Settings, Window};

/// A model that is counted as o200k and whose window caps no budget.
const CHAT_MODEL: &str = "gpt-4.1";

/// The form in which contenders get a session, and how its tokens are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Footing {
    /// OpenAI chat text without thinking or media, counted as o200k. Every compactor can take it.
    Chat,
    /// The format that the session's host sends, counted for its model.
    Native,
}

/// A history to replay.
pub struct Session {
    pub(super) name: String,
    pub(super) format: Format,
    pub(super) gauge: Gauge,
    /// The model whose prices hold.
    pub(super) model: Option<Model>,
    /// Tokens that every call was billed for and the recording lacks.
    pub(super) unrecorded: usize,
    body: String,
    messages: Vec<Range<usize>>,
    /// How many messages the request of each model call holds.
    pub(super) calls: Vec<usize>,
    pub(super) weights: Weights,
}

impl Session {
    /// The history in `input`, called `name` in reports. `model` replaces the input's own.
    pub fn new(
        name: &str,
        input: &Input<'_>,
        footing: Footing,
        model: Option<&str>,
    ) -> Result<Self, ReadError> {
        let priced = model.or(input.model()).map(Model::guess);
        let session = match footing {
            Footing::Chat => Self::chat(name, input.conversation().clone(), input.format())?,
            Footing::Native => {
                let request = input.request(None, model)?;
                let meter =
                    Meter::new(model.or(input.model()), request.format, None, Arc::default());
                let settings = Settings { model: model.map(Into::into), ..Settings::default() };
                let report =
                    Window::with_settings(settings).unwrap_or_default().inspect(input, false);
                let unrecorded = report.ledger.segments.get(&Segment::Unrecorded).map_or(0, |n| *n);
                let gauge = Gauge::Model(Box::new(meter));
                Self { unrecorded, ..Self::of(name, request.body, request.format, gauge)? }
            }
        };
        Ok(Self { model: priced, ..session })
    }

    /// `conversation`, which was read from format `from`, on the chat footing.
    pub(super) fn chat(
        name: &str,
        mut conversation: Conversation<'_>,
        from: Format,
    ) -> Result<Self, ReadError> {
        for message in &mut conversation.messages {
            *message = Message::new(message.role, text_only(std::mem::take(&mut message.parts)));
        }
        conversation.messages.retain(|message| !message.parts.is_empty());
        conversation.options.max_output = None;
        let request = wire::render(conversation, from, Format::OpenAiChat, Some(CHAT_MODEL));
        Self::of(name, request.body, request.format, Gauge::Plain(Arc::default()))
    }

    pub(super) fn of(
        name: &str,
        body: String,
        format: Format,
        gauge: Gauge,
    ) -> Result<Self, ReadError> {
        let request = Request::parse(&body, Some(format))?;
        let messages = &request.conversation.messages;
        let range = |message: &Message<'_>| {
            let start = (message.raw.as_ptr() as usize).checked_sub(body.as_ptr() as usize)?;
            (!message.raw.is_empty()).then(|| start..start + message.raw.len())
        };
        let ranges: Option<Vec<_>> = messages.iter().map(range).collect();
        let ranges = ranges.filter(|ranges| !ranges.is_empty()).ok_or_else(|| {
            ReadError::shape(format.list_name(), "expected a list of messages to replay")
        })?;
        let steps = Steps::of(messages);
        let calls = (0..messages.len()).filter(|&gap| steps.starts_reply(gap)).collect();
        let weights = gauge.weigh(&request);
        let (name, messages) = (name.into(), ranges);
        Ok(Self { name, format, gauge, model: None, unrecorded: 0, body, messages, calls, weights })
    }

    /// The same session with another history, which was written from this one's messages.
    pub(super) fn with_body(&self, body: String) -> Self {
        // Generated calls lack the signatures that Gemini asks for in each request's last turn.
        let gemini =
            (self.format == Format::Gemini).then(|| Request::parse(&body, Some(self.format)).ok());
        let body = gemini.flatten().map(|request| request.repaired(None).0).unwrap_or(body);
        Self::of(&self.name, body, self.format, self.gauge.clone()).expect("it was written here")
    }

    /// The whole history, as the request that contenders get parts of.
    pub fn request(&self) -> &str {
        &self.body
    }

    pub(super) fn parsed(&self) -> Request<'_> {
        Request::parse(&self.body, Some(self.format)).expect("it was read when it was made")
    }

    /// The request that holds the first `end` messages, and nothing of the future.
    pub(super) fn until(&self, end: usize) -> String {
        let after = |message: &Range<usize>| message.end;
        let (cut, last) = (after(&self.messages[end - 1]), self.messages.last().map_or(0, after));
        [&self.body[..cut], &self.body[last..]].concat()
    }

    /// The JSON of each message in `range`.
    pub(super) fn messages(&self, range: Range<usize>) -> impl Iterator<Item = &str> {
        self.messages[range].iter().map(|message| &self.body[message.clone()])
    }

    /// For each count of messages, the tokens of the request that holds that many.
    pub(super) fn sizes(&self) -> Vec<usize> {
        let add = |sum: &mut usize, weight: &(_, usize)| {
            *sum += weight.1;
            Some(*sum)
        };
        self.weights.0.iter().scan(0, add).collect()
    }
}

fn text_only(parts: Vec<Part<'_>>) -> Vec<Part<'_>> {
    let kept = parts.into_iter().filter_map(|part| match part.content {
        Content::Thinking { .. } | Content::Media(_) => None,
        Content::Result(mut result) => {
            result.parts = text_only(result.parts);
            Some(Part::new(Content::Result(result)))
        }
        Content::Other { .. } => Some(part),
        content => Some(Part::new(content)),
    });
    kept.collect()
}

/// `request` with `more` messages at its end.
pub(super) fn extended<'m>(
    request: &str,
    format: Format,
    more: impl Iterator<Item = &'m str>,
) -> Result<String, ReadError> {
    let request = Request::parse(request, Some(format))?;
    let mut all: Vec<_> = request.conversation.messages.iter().map(|message| message.raw).collect();
    more.for_each(|message| all.push(message));
    Ok(request.with_messages(all))
}
