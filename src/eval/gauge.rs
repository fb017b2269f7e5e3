//! The one count that all contenders are held to.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use crate::budget::Meter;
use crate::conversation::{Content, Hash, Hasher, Message, Part};
use crate::tokens::{Counter, Tokenizer};
use crate::wire::Request;

const MESSAGE_TOKENS: usize = 4;
const REPLY_TOKENS: usize = 3;

#[derive(Clone)]
pub(super) enum Gauge {
    /// o200k text with the framing that OpenAI documents, which any program can count exactly.
    Plain(Arc<Mutex<HashMap<Hash, usize>>>),
    /// The best estimate for a model, without its margin.
    Model(Box<Meter>),
}

/// The hash and the tokens of what stands outside a request's messages, then of each message.
#[derive(Default)]
pub(super) struct Weights(pub Vec<(Hash, usize)>);

impl Weights {
    pub fn total(&self) -> usize {
        self.0.iter().map(|weight| weight.1).sum()
    }

    /// The tokens of message `at`.
    pub fn message(&self, at: usize) -> usize {
        self.0[at + 1].1
    }

    /// The tokens at the start that `earlier` has too.
    pub fn shared(&self, earlier: &Self) -> usize {
        self.0.iter().zip(&earlier.0).take_while(|(a, b)| a == b).map(|(a, _)| a.1).sum()
    }
}

impl Gauge {
    pub fn weigh(&self, request: &Request<'_>) -> Weights {
        let conversation = &request.conversation;
        let system = conversation.system.iter().fold(Hasher::default(), Hasher::part);
        let Hasher(head) = conversation.tools.iter().fold(system, |all, tool| {
            all.text(&tool.name).text(&tool.description).text(tool.schema.as_deref().unwrap_or(""))
        });
        Weights(match self {
            Self::Model(meter) => {
                let messages = meter.messages(conversation).into_iter();
                let all = [(head, meter.fixed(conversation))].into_iter().chain(messages);
                all.map(|(hash, cost)| (hash, cost.tokens)).collect()
            }
            Self::Plain(memo) => {
                let tools = Some(request.root().get("tools")).filter(|tools| tools.exists());
                let tools = tools.map_or(0, |tools| Tokenizer::O200k.count(&tools.compact()));
                let mut memo = memo.lock().unwrap_or_else(PoisonError::into_inner);
                let messages = conversation.messages.iter().map(|message| {
                    let hash = Hasher::message(message);
                    (hash, *memo.entry(hash).or_insert_with(|| plain(message)))
                });
                [(head, REPLY_TOKENS + tools)].into_iter().chain(messages).collect()
            }
        })
    }
}

pub(super) fn plain(message: &Message<'_>) -> usize {
    let count = |text: &str| Tokenizer::O200k.count(text);
    let part = |part: &Part<'_>| match &part.content {
        Content::Text(text) | Content::Thinking { text, .. } => count(text),
        Content::Call(call) => count(&call.name) + count(&call.arguments),
        _ => count(part.raw),
    };
    MESSAGE_TOKENS + message.leaves().map(part).sum::<usize>()
}
