//! The tokens that providers put around content, and the ones that they hide.
//!
//! No provider publishes its prompt format in full. Each module here follows what is known of one,
//! and its figures come from reported usage; docs/accuracy.md has the method and the errors.

mod claude;
mod gemini;
mod openai;
mod schema;

use std::sync::Arc;

use super::{Cost, Meter, Model};
use crate::conversation::{Call, Conversation, Family, Message, Part, Tool, ToolResult};
use crate::wire::Format;

/// How a provider turns a request into a prompt. The defaults are for a model of unknown make,
/// and follow the chat templates of open models, which show tools and calls as JSON.
pub(super) trait Framing: Send + Sync {
    /// What every message costs apart from its parts.
    fn message(&self) -> usize {
        5
    }

    /// What this message costs beyond that, for the parts that it combines.
    fn surcharge(&self, _message: &Message<'_>, _meter: &Meter) -> Cost {
        Cost::default()
    }

    /// What the fields beside a text cost.
    fn wrapping(&self, _text: &Part<'_>) -> Cost {
        Cost::default()
    }

    fn call(&self, call: &Call<'_>, meter: &Meter) -> Cost {
        meter.counted(12) + meter.text(&call.name) + meter.text(&call.arguments)
    }

    /// What a result costs apart from its content.
    fn result(&self, _result: &ToolResult<'_>, meter: &Meter) -> Cost {
        meter.counted(4)
    }

    fn tool(&self, tool: &Tool<'_>, meter: &Meter) -> Cost {
        meter.counted(12) + meter.text(&schema::as_json(tool))
    }

    /// A tool that the provider defines, whose definition the request does not show.
    fn own_tool(&self, _tool: &Tool<'_>) -> Cost {
        Cost::between(300, 1000)
    }

    /// The reasoning behind a signature or ciphertext of `length` base64 characters.
    fn opaque(&self, length: usize) -> Cost {
        Cost::with_margin(length / 5, 0.5)
    }

    /// What a block of reasoning costs apart from the reasoning.
    fn thinking(&self) -> usize {
        0
    }

    /// What the request costs apart from its system prompt, tools and messages.
    fn envelope(&self, conversation: &Conversation<'_>, meter: &Meter) -> Cost {
        let schema = conversation.options.output_schema.as_deref().unwrap_or_default();
        Cost::between(3, 40) + meter.text(schema)
    }

    /// What the provider adds to a request that has tools.
    fn tool_preamble(&self, _conversation: &Conversation<'_>, _meter: &Meter) -> Cost {
        Cost::between(80, 250)
    }
}

struct Unknown;

impl Framing for Unknown {}

pub(super) fn of(model: &Model, format: Format) -> Arc<dyn Framing> {
    match model.lineage().family {
        Family::Claude => Arc::new(claude::Claude::new(model)),
        Family::OpenAi => Arc::new(openai::OpenAi::new(model, format)),
        Family::Gemini => Arc::new(gemini::Gemini::new(model)),
        Family::Unknown => Arc::new(Unknown),
    }
}
