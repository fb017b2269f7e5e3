//! The tokens that providers put around content, and the ones that they hide.

use super::Cost;
use crate::conversation::{Call, Conversation, Family, Lineage, Tool};
use crate::tokens::Counter;
use crate::wire::Format;

/// The margin on a guess at what a provider renders.
const MARGIN: f64 = 0.15;

/// One provider's framing, in tokens.
#[derive(Clone, Copy, Debug)]
pub(super) struct Framing {
    pub message: usize,
    pub result: usize,
    call: usize,
    request: usize,
    tool: usize,
    tool_preamble: usize,
}

impl Framing {
    pub fn of(model: Lineage, _format: Format) -> Self {
        match model.family {
            Family::Claude => {
                Self { message: 4, result: 20, call: 30, request: 4, tool: 15, tool_preamble: 530 }
            }
            Family::Gemini => {
                Self { message: 1, result: 8, call: 6, request: 0, tool: 4, tool_preamble: 0 }
            }
            Family::OpenAi | Family::Unknown => {
                Self { message: 4, result: 4, call: 5, request: 3, tool: 4, tool_preamble: 16 }
            }
        }
    }

    pub fn call(self, call: &Call<'_>, counter: &dyn Counter) -> usize {
        self.call + counter.count(&call.name) + counter.count(&call.arguments)
    }

    pub fn tool(self, tool: &Tool<'_>, counter: &dyn Counter) -> Cost {
        let texts = [&tool.name, &tool.description, tool.schema.as_deref().unwrap_or(tool.raw)];
        Cost::with_margin(
            self.tool + texts.iter().map(|text| counter.count(text)).sum::<usize>(),
            MARGIN,
        )
    }

    /// The reasoning behind a signature or ciphertext, from its length.
    pub fn opaque(self, base64: &str) -> Cost {
        Cost::with_margin(base64.len().saturating_sub(300) / 5, MARGIN)
    }

    /// A block that is passed through without being understood.
    pub fn other(self, json: &str, counter: &dyn Counter) -> Cost {
        Cost::with_margin(counter.count(json), counter.margin())
    }

    pub fn envelope(self, conversation: &Conversation<'_>, counter: &dyn Counter) -> Cost {
        let schema =
            conversation.options.output_schema.as_deref().map_or(0, |schema| counter.count(schema));
        Cost::with_margin(self.request + schema, MARGIN)
    }

    pub fn tool_preamble(self, conversation: &Conversation<'_>) -> Cost {
        Cost::with_margin(
            if conversation.tools.is_empty() { 0 } else { self.tool_preamble },
            MARGIN,
        )
    }
}
