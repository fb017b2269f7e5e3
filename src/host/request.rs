//! Writes the request for a conversation, in the endpoint's format.

use serde_json::{Map, Value, json};

use super::{Block, Role, Tool, Turn};
use crate::Format;
use crate::client::Client;

/// A request that grows. It holds the whole history, and each turn is written once.
pub(super) struct Request {
    format: Format,
    /// All of the request up to its first message.
    head: String,
    text: String,
    /// The user's last turn, which further blocks join, and where it starts in `text`.
    open: Option<(Turn, usize)>,
}

const END: &str = "]}";

impl Request {
    /// `fields` are the request's other fields, which win over the ones that are written here.
    pub fn new(client: &Client, system: &str, tools: &[Tool], fields: Map<String, Value>) -> Self {
        let format = client.format();
        let system = Some(system).filter(|text| !text.trim().is_empty());
        let tools = tools.iter().map(|tool| definition(tool, format)).collect::<Vec<_>>();
        let tools = Some(tools).filter(|tools| !tools.is_empty());
        let (own, opening) = match format {
            Format::Anthropic => {
                (json!({"system": system, "cache_control": {"type": "ephemeral"}}), None)
            }
            _ => (
                json!({"stream_options": {"include_usage": true}}),
                system.map(|text| json!({"role": "system", "content": text})),
            ),
        };
        let shared = json!({"model": client.model(), "stream": true, "tools": tools});
        let objects = [shared, own, fields.into()];
        let mut all: Map<_, _> =
            objects.iter().filter_map(Value::as_object).flat_map(Map::clone).collect();
        all.retain(|key, value| !value.is_null() && key != "messages");
        all.insert("messages".into(), opening.into_iter().collect());
        let text = Value::from(all).to_string();
        Self { format, head: text[..text.len() - END.len()].into(), text, open: None }
    }

    /// The request, as JSON.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Names all that thinking is bound to, apart from the history.
    pub fn digest(&self) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(self.head.as_bytes()))
    }

    /// Appends `turn`. Some gateways want all results of one reply in one message, so the user's
    /// turns are joined.
    pub fn push(&mut self, mut turn: Turn) {
        let mut start = self.text.len() - END.len();
        if let Some((earlier, at)) = self.open.take().filter(|_| turn.role == Role::User) {
            turn.content.splice(..0, earlier.content);
            start = at;
        }
        self.text.truncate(start);
        let messages = if self.format == Format::Anthropic { anthropic } else { chat };
        for message in messages(&turn) {
            let comma = if self.text.ends_with('[') { "" } else { "," };
            self.text.extend([comma, &message.to_string()]);
        }
        self.text += END;
        self.open = (turn.role == Role::User).then_some((turn, start));
    }
}

pub(super) fn definition(tool: &Tool, format: Format) -> Value {
    let (name, description, schema) = (tool.alias(), &tool.description, &tool.schema);
    match format {
        Format::Anthropic => {
            json!({"name": name, "description": description, "input_schema": schema})
        }
        _ => json!({
            "type": "function",
            "function": {"name": name, "description": description, "parameters": schema},
        }),
    }
}

fn anthropic(turn: &Turn) -> Vec<Value> {
    let block = |block: &Block| match block {
        Block::Thinking { signature, .. } if signature.is_empty() => None,
        Block::ToolUse(call) => {
            Some(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}))
        }
        block => Some(json!(block)),
    };
    vec![
        json!({"role": turn.role, "content": turn.content.iter().filter_map(block).collect::<Value>()}),
    ]
}

fn chat(turn: &Turn) -> Vec<Value> {
    let (mut messages, mut own) = (Vec::new(), json!({"role": turn.role}));
    let (mut texts, mut calls) = (Vec::new(), Vec::new());
    for block in &turn.content {
        match block {
            Block::Text { text } => texts.push(&**text),
            Block::Thinking { thinking, signature } if signature.is_empty() => {
                own["reasoning_content"] = json!(thinking);
            }
            Block::ToolUse(call) => {
                let function = json!({"name": call.name, "arguments": call.input.to_string()});
                let mut written = json!({"id": call.id, "type": "function", "function": function});
                if !call.extra_content.is_null() {
                    written["extra_content"] = call.extra_content.clone();
                }
                calls.push(written);
            }
            Block::ToolResult { tool_use_id, content, is_error } => {
                let text = content.as_str().map_or_else(|| content.to_string(), Into::into);
                let text = if *is_error { format!("Error: {text}") } else { text };
                messages
                    .push(json!({"role": "tool", "tool_call_id": tool_use_id, "content": text}));
            }
            Block::Thinking { .. } | Block::Other(_) => {}
        }
    }
    if !texts.is_empty() || !calls.is_empty() {
        own["content"] = json!((!texts.is_empty()).then(|| texts.join("\n")));
        if !calls.is_empty() {
            own["tool_calls"] = calls.into();
        }
        messages.push(own);
    }
    messages
}
