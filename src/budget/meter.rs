//! Prices the parts of a request for one model.

use std::cell::LazyCell;
use std::iter::Sum;
use std::ops::Add;
use std::sync::Arc;

use foldhash::HashMap;

use super::framing::{self, Framing};
use super::{Memo, Model, media};
use crate::conversation::{
    Content, Conversation, Family, Hash, Hasher, Lineage, Message, Part, Tool,
};
use crate::json::Document;
use crate::tokens::Counter;
use crate::wire::{Format, MAX_IMAGES};

/// The margin for a model whose tokenizer is not known to be the one that counts it.
const UNKNOWN_TOKENIZER: f64 = 0.15;

/// A number of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cost {
    /// The best estimate.
    pub tokens: usize,
    /// The estimate with its margin. Budgets are held against this.
    pub bound: usize,
}

impl Cost {
    /// An estimate, and the most that it may be.
    pub fn between(tokens: usize, bound: usize) -> Self {
        Self { tokens, bound: bound.max(tokens) }
    }

    pub fn with_margin(tokens: usize, margin: f64) -> Self {
        Self { tokens, bound: tokens + (tokens as f64 * margin).ceil() as usize }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tokens: self.tokens + other.tokens, bound: self.bound + other.bound }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

/// Counts for one model and format.
#[derive(Clone)]
pub(crate) struct Meter {
    pub counter: Arc<dyn Counter>,
    pub model: Model,
    /// The share added to counts of text.
    pub margin: f64,
    /// Stands for everything that the counts depend on.
    pub identity: Hasher,
    pub(super) format: Format,
    framing: Arc<dyn Framing>,
    memo: Arc<Memo>,
}

impl Meter {
    /// Without a name, the model is taken to be the newest from the format's own provider.
    pub fn new(
        name: Option<&str>,
        format: Format,
        counter: Option<Arc<dyn Counter>>,
        memo: Arc<Memo>,
    ) -> Self {
        let model = Model::guess(name.unwrap_or(match format {
            Format::Anthropic => "claude",
            Format::Gemini => "gemini",
            Format::OpenAiChat | Format::OpenAiResponses => "gpt",
        }));
        let lineage = model.lineage();
        let unsure = counter.is_none()
            && (lineage.family == Family::Unknown || lineage.since(Family::OpenAi, 6, 0));
        let counter = counter.unwrap_or_else(|| Arc::new(model.tokenizer()));
        let margin = if unsure { UNKNOWN_TOKENIZER } else { counter.margin() };
        let identity =
            Hasher::default().text(counter.name()).text(model.name()).text(format.name());
        Self {
            counter,
            margin,
            identity,
            format,
            framing: framing::of(&model, format),
            model,
            memo,
        }
    }

    pub fn lineage(&self) -> Lineage {
        self.model.lineage()
    }

    /// How many images a request may hold.
    pub fn most_images(&self) -> usize {
        match (self.lineage().family, self.model.capacity()) {
            (Family::Claude, Some(capacity)) if capacity.window <= 200_000 => 100,
            (Family::Claude, _) => MAX_IMAGES,
            _ => usize::MAX,
        }
    }

    /// The cost of `tokens` counted tokens.
    pub fn counted(&self, tokens: usize) -> Cost {
        Cost::with_margin(tokens, self.margin)
    }

    pub fn text(&self, text: &str) -> Cost {
        self.counted(self.counter.count(text))
    }

    /// The most counted tokens whose cost is within `bound`.
    pub fn within(&self, bound: usize) -> usize {
        let tokens = (bound as f64 / (1.0 + self.margin)) as usize;
        tokens - usize::from(self.counted(tokens).bound > bound)
    }

    /// What a message of plain text costs apart from that text.
    pub fn frame(&self) -> Cost {
        self.counted(self.framing.message())
    }

    /// What `message` costs apart from its parts.
    pub fn frame_of(&self, message: &Message<'_>) -> Cost {
        self.frame() + self.framing.surcharge(message, self)
    }

    pub fn part(&self, part: &Part<'_>) -> Cost {
        match &part.content {
            Content::Text(text) => self.text(text) + self.framing.wrapping(part),
            Content::Thinking { text, opaque } | Content::Compaction { text, opaque } => {
                // The text may be the reasoning itself, a summary of it, or empty.
                let (shown, hidden) = (self.text(text), self.framing.opaque(opaque.len()));
                Cost::between(shown.tokens.max(hidden.tokens), shown.bound.max(hidden.bound))
                    + self.counted(self.framing.thinking())
            }
            Content::Call(call) => {
                self.framing.call(call, self) + self.framing.opaque(call.signature.len())
            }
            Content::Result(result) => {
                self.framing.result(result, self)
                    + result.parts.iter().map(|part| self.part(part)).sum()
            }
            Content::Media(media) => media::cost(media, self),
            Content::Tools(tools) => tools.iter().map(|tool| self.tool(tool)).sum(),
            Content::ToolReference(name) => self.text(name),
            Content::Label(text) => self.text(text) + Cost::between(1, 5),
            Content::Other { .. } => self.unknown(part.raw),
        }
    }

    /// An object that is passed through without being understood: the values in it.
    fn unknown(&self, json: &str) -> Cost {
        let Ok(document) = Document::parse(json) else { return self.text(json) };
        let mut total = Cost::default();
        for (key, value) in document.root().fields().filter(|(key, _)| key != "cache_control") {
            value.leaves(&key, &mut |key, text| {
                let value = if key.starts_with("encrypted") {
                    Cost::with_margin(text.len() / 5, 0.5)
                } else {
                    media::embedded(&text, self).unwrap_or_else(|| self.text(&text))
                };
                total = total + value + Cost::between(3, 5);
            });
        }
        total
    }

    pub fn tool(&self, tool: &Tool<'_>) -> Cost {
        let key = self.identity.number(1);
        match (&tool.schema, &*tool.kind) {
            (None, "custom" | "namespace") => {
                self.memo.cost(key.json(tool.raw).0, || self.unknown(tool.raw))
            }
            (Some(_), _) | (None, "" | "function") => {
                let schema = tool.schema.as_deref().unwrap_or_default();
                let key = key.text(&tool.name).text(&tool.description).text(schema);
                self.memo.cost(key.0, || self.framing.tool(tool, self))
            }
            (None, _) => self.framing.own_tool(tool),
        }
    }

    /// Finds the deferred definitions that a message loads.
    pub fn loaded<'t, 'a>(tools: &'t [Tool<'a>]) -> impl Fn(&Message<'_>) -> Vec<&'t Tool<'a>> {
        let deferred = LazyCell::new(|| {
            let deferred = tools.iter().rev().filter(|tool| tool.deferred);
            deferred.map(|tool| (&*tool.name, tool)).collect::<HashMap<_, _>>()
        });
        move |message| {
            let loaded = message.leaves().filter_map(|part| match &part.content {
                Content::ToolReference(name) => deferred.get(&**name).copied(),
                _ => None,
            });
            loaded.collect()
        }
    }

    /// What the request costs apart from its system prompt, tools and messages.
    pub fn envelope(&self, conversation: &Conversation<'_>) -> Cost {
        self.framing.envelope(conversation, self)
    }

    /// What the provider adds to a request that has tools.
    pub fn tool_preamble(&self, conversation: &Conversation<'_>) -> Cost {
        if conversation.tools.is_empty() {
            return Cost::default();
        }
        self.framing.tool_preamble(conversation, self)
    }

    /// What the request costs apart from its messages.
    pub fn fixed(&self, conversation: &Conversation<'_>) -> Cost {
        let system = conversation.system.iter().map(|part| {
            // A part's hash leaves out fields that cost tokens, such as a title.
            self.memo.cost(self.identity.number(2).part(part).text(part.raw).0, || self.part(part))
        });
        let tools =
            conversation.tools.iter().filter(|tool| !tool.deferred).map(|tool| self.tool(tool));
        system.chain(tools).sum::<Cost>()
            + self.envelope(conversation)
            + self.tool_preamble(conversation)
    }

    /// The hash and the cost of each message.
    pub fn messages(&self, conversation: &Conversation<'_>) -> Vec<(Hash, Cost)> {
        let messages = &conversation.messages;
        // A message's JSON is quicker to hash than its parts, and settles them unless it has media,
        // whose resolution the request may set.
        let key = |message: &Message<'_>| {
            let is_media = |part: &Part<'_>| matches!(part.content, Content::Media(_));
            let key = self.identity.text(message.raw);
            let is_settled = !message.raw.is_empty() && !message.leaves().any(is_media);
            if is_settled { key.0 } else { key.hash(Hasher::message(message)).0 }
        };
        let weigh = |at: usize| {
            let message = &messages[at];
            let parts = message.parts.iter().map(|part| self.part(part));
            (Hasher::message(message), self.frame_of(message) + parts.sum())
        };
        let mut weights = self.memo.weights(&messages.iter().map(key).collect::<Vec<_>>(), weigh);
        let (ignored, loaded) = (conversation.ignored(), Self::loaded(&conversation.tools));
        for (at, (message, (_, cost))) in messages.iter().zip(&mut weights).enumerate() {
            let tools = loaded(message).into_iter().map(|tool| self.tool(tool));
            *cost = if at < ignored { Cost::default() } else { *cost + tools.sum() };
        }
        weights
    }
}
