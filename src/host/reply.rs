//! Puts a reply together from its events, in either format.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::tools::plain_name;
use super::{Block, Role, ToolUse, Turn};
use crate::Usage;

/// How much of a call's unreadable arguments is quoted back to the model.
const QUOTED_BYTES: usize = 200;
/// Chat's reasoning and text stand at 0 and 1, and its calls from here on.
const FIRST_CALL: u64 = 2;

/// A whole reply, fit to stand in the history.
pub(super) struct Reply {
    pub turn: Turn,
    pub stop: Stop,
    pub usage: Option<Usage>,
    /// Why a call must not run, by its id.
    pub faults: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    Finished,
    OutOfTokens,
    Refused,
}

/// A reply so far: blocks in Anthropic's form, with a call's arguments as text under `json`.
#[derive(Default)]
pub(super) struct Draft {
    blocks: BTreeMap<u64, Map<String, Value>>,
    /// The place of the call that each of Chat's indexes now stands for.
    places: BTreeMap<u64, u64>,
    stop: String,
    usage: Map<String, Value>,
    is_begun: bool,
}

impl Draft {
    /// Takes in one event, or a whole reply that was not streamed.
    pub fn add(&mut self, event: &Value) {
        let index = event["index"].as_u64().unwrap_or_default();
        let (message, choice) = (event.get("message").unwrap_or(event), &event["choices"][0]);
        self.is_begun |= message["content"].is_array() || choice.is_object();
        match event["type"].as_str() {
            Some("message" | "message_start") => {
                let blocks = message["content"].as_array().into_iter().flatten();
                self.blocks.extend((0..).zip(blocks.filter_map(Value::as_object).cloned()));
            }
            Some("content_block_start") => {
                self.blocks
                    .extend(event["content_block"].as_object().map(|it| (index, it.clone())));
            }
            Some("content_block_delta") => {
                for field in ["text", "thinking", "signature"] {
                    self.append(index, field, &event["delta"][field]);
                }
                self.append(index, "json", &event["delta"]["partial_json"]);
            }
            _ => self.add_chat(choice.get("delta").unwrap_or(&choice["message"])),
        }
        let stops =
            [&message["stop_reason"], &event["delta"]["stop_reason"], &choice["finish_reason"]];
        if let Some(stop) = stops.into_iter().find_map(Value::as_str) {
            self.stop = stop.into();
        }
        // A later event repeats some counts, and may give the others as null or zero.
        let counts = message["usage"].as_object().into_iter().flatten();
        let counts = counts.filter(|(_, count)| !count.is_null() && **count != 0);
        self.usage.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
    }

    fn add_chat(&mut self, delta: &Value) {
        for (at, kind, field) in
            [(0, "thinking", "reasoning_content"), (1, "text", "content"), (1, "text", "refusal")]
        {
            if delta[field].is_string() {
                self.blocks.entry(at).or_default().insert("type".into(), kind.into());
                self.append(at, kind, &delta[field]);
            }
        }
        for (call, position) in delta["tool_calls"].as_array().into_iter().flatten().zip(0..) {
            let (index, function) = (call["index"].as_u64().unwrap_or(position), &call["function"]);
            let given = |value: &&Value| !value.is_null() && **value != "";
            // Some servers give every call the same index, and only its id tells it from the last.
            let is_other = |at: &u64| {
                let known = self.blocks.get(at).and_then(|block| block.get("id"));
                given(&&function["name"]) && given(&&call["id"]) && known != Some(&call["id"])
            };
            let next = FIRST_CALL + self.blocks.range(FIRST_CALL..).count() as u64;
            let at = self.places.get(&index).copied().filter(|at| !is_other(at)).unwrap_or(next);
            self.places.insert(index, at);
            let block = self.blocks.entry(at).or_default();
            let fields = [
                ("type", &json!("tool_use")),
                ("id", &call["id"]),
                ("name", &function["name"]),
                ("extra_content", &call["extra_content"]),
                (
                    "input",
                    Some(&function["arguments"])
                        .filter(|it| !it.is_string())
                        .unwrap_or(&Value::Null),
                ),
            ];
            for (field, value) in fields.into_iter().filter(|(_, value)| given(value)) {
                block.entry(field).or_insert_with(|| value.clone());
            }
            self.append(at, "json", &function["arguments"]);
        }
    }

    fn append(&mut self, at: u64, field: &str, piece: &Value) {
        if let (Some(block), Some(piece)) = (self.blocks.get_mut(&at), piece.as_str()) {
            match block.entry(field).or_insert(Value::Null) {
                Value::String(text) => text.push_str(piece),
                other => *other = piece.into(),
            }
        }
    }

    /// `None` if nothing that came was part of a reply.
    pub fn finish(self) -> Option<Reply> {
        let stop = match &*self.stop {
            "max_tokens" | "length" | "model_context_window_exceeded" => Stop::OutOfTokens,
            "refusal" | "content_filter" => Stop::Refused,
            _ => Stop::Finished,
        };
        let usage = Usage::from_json(&Value::from(self.usage).to_string());
        let turn = Turn { role: Role::Assistant, content: Vec::new() };
        let mut reply = Reply { turn, stop, usage, faults: BTreeMap::new() };
        let is_reply = self.is_begun || !self.blocks.is_empty();
        let mut blocks = self.blocks.into_values().map(Value::from).peekable();
        while let Some(block) = blocks.next() {
            let block = match block["type"].as_str() {
                Some("tool_use") => Block::ToolUse(reply.call(&block, blocks.peek().is_none())),
                Some("text") if text(&block["text"]).trim().is_empty() => continue,
                _ => serde_json::from_value(block.clone()).unwrap_or(Block::Other(block)),
            };
            reply.turn.content.push(block);
        }
        is_reply.then_some(reply)
    }
}

impl Reply {
    /// A call that the provider will take back, whatever the model wrote.
    fn call(&mut self, block: &Value, is_last: bool) -> ToolUse {
        let id = Some(text(&block["id"]))
            .filter(|id| !id.is_empty() && self.turn.calls().all(|call| call.id != *id))
            .map_or_else(|| format!("call_{:016x}", fastrand::u64(..)), Into::into);
        let written = text(&block["json"]).trim();
        let input = match written {
            "" | "null" => Ok(block.get("input").cloned().unwrap_or(json!({}))),
            _ => serde_json::from_str(written).map_err(|error| error.to_string()),
        };
        let input = match input {
            _ if self.stop == Stop::Refused => Err("The reply was refused".into()),
            // Arguments that a provider has closed for the model can look whole.
            _ if is_last && self.stop == Stop::OutOfTokens => {
                Err("The reply ran out of tokens in this call. Do it in smaller steps".into())
            }
            Ok(input) if input.is_object() => Ok(input),
            unread => Err(format!(
                "The arguments are not a JSON object ({}): {}",
                unread.err().as_deref().unwrap_or("another type"),
                &written[..written.floor_char_boundary(QUOTED_BYTES)]
            )),
        };
        let input = input.unwrap_or_else(|fault| {
            self.faults.insert(id.clone(), format!("{fault}. The call was not run."));
            json!({})
        });
        let name =
            plain_name(block["name"].as_str().filter(|it| !it.is_empty()).unwrap_or("unnamed"));
        ToolUse { id, name, input, extra_content: block["extra_content"].clone() }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
