//! One prompt, one text.

use serde_json::{Value, json};

use super::{Client, ClientError};
use crate::wire::{Format, Usage};

/// A model's answer to one prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion {
    /// The answer, without the model's reasoning.
    pub text: String,
    /// Whether the model finished, rather than ran out of tokens or declined.
    pub is_whole: bool,
    /// The tokens that the server reported.
    pub usage: Option<Usage>,
}

impl Client {
    /// Sends `prompt` as a user's message, and returns an answer of at most `max_tokens`.
    pub fn complete(&self, prompt: &str, max_tokens: usize) -> Result<Completion, ClientError> {
        let limit = self.output_limit_field();
        let mut request = json!({ "model": self.model, limit: max_tokens });
        request[self.format.list_name()] = json!([{ "role": "user", "content": prompt }]);
        if self.format == Format::OpenAiResponses {
            request["store"] = false.into();
        }
        let reply = self.post(&request.to_string(), &[])?;
        let json: Value = serde_json::from_str(&reply).unwrap_or_default();
        let choice = &json["choices"][0];
        let (content, stop) = match self.format {
            Format::Anthropic => (json.get("content"), &json["stop_reason"]),
            Format::OpenAiResponses => (json.get("output"), &json["status"]),
            _ => (choice.get("message"), &choice["finish_reason"]),
        };
        Ok(Completion {
            text: text(content.ok_or(ClientError::Reply("it holds no message"))?),
            is_whole: matches!(
                stop.as_str(),
                None | Some("end_turn" | "stop_sequence" | "stop" | "eos" | "completed")
            ),
            usage: Usage::from_json(&reply),
        })
    }
}

fn text(content: &Value) -> String {
    match (content, content["type"].as_str()) {
        (Value::String(text), _) => text.clone(),
        (Value::Array(blocks), _) => blocks.iter().map(text).collect(),
        (Value::Object(_), Some("text" | "output_text")) => text(&content["text"]),
        (Value::Object(_), None | Some("message")) => text(&content["content"]),
        _ => String::new(),
    }
}
