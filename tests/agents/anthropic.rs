//! A mock of Anthropic's Messages API that enforces its rules.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::http::{Out, Seen};
use crate::mock::{Block, Mock, Move, chain, list, next_step, push, require};

const LOOK_BACK: usize = 20;

fn blocks(content: &Value) -> Vec<Value> {
    match content {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        content => list(content).to_vec(),
    }
}

/// A request as the model would read it.
#[derive(Default)]
struct Prompt {
    blocks: Vec<Block>,
    /// Each cache mark's block, and whether it lasts an hour.
    marks: Vec<(usize, bool)>,
    /// The hash of all but thinking, to which new thinking is bound.
    binding: u64,
    /// The binding of the last thinking block, which new thinking follows.
    last_thought: u64,
    thinking: (usize, usize),
}

impl Prompt {
    fn add(&mut self, role: &Value, mut block: Value, may_drop: bool) -> Result<(), String> {
        let mark = block.as_object_mut().unwrap().remove("cache_control");
        block.sort_all_objects();
        let text = format!("{role}{block}");
        let is_blank = block["text"].as_str().is_some_and(|text| text.trim().is_empty());
        require(!is_blank, "text content blocks must contain non-whitespace text")?;
        if block["type"] == "thinking" {
            require(mark.is_none(), "a thinking block cannot have cache_control")?;
            let (bound, follows) = block["signature"].as_str().unwrap().split_once('/').unwrap();
            let is_unbroken = self.last_thought == 0 || follows == self.last_thought.to_string();
            if bound != self.binding.to_string() || !is_unbroken {
                self.thinking.1 += 1;
                return require(
                    may_drop,
                    "messages.1.content.0: Invalid `signature` in `thinking` block. The block is \
                     bound to a different conversation.",
                );
            }
            self.thinking.0 += 1;
            self.last_thought = self.binding;
        } else {
            self.binding = chain(self.binding, &text);
        }
        self.marks.extend(mark.map(|mark| (self.blocks.len(), mark["ttl"] == "1h")));
        push(&mut self.blocks, &text);
        Ok(())
    }

    fn read(request: &Value, betas: &str, window: usize) -> Result<Self, String> {
        let may_drop =
            request["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
        require(
            !may_drop || betas.contains("thinking-binding-controls"),
            "block_binding needs its beta",
        )?;
        let mut prompt = Self::default();
        let tools = list(&request["tools"]).iter().filter(|tool| tool["defer_loading"] != true);
        for block in tools.cloned().chain(blocks(&request["system"])) {
            prompt.add(&Value::Null, block, false)?;
        }
        let messages = list(&request["messages"]);
        check_turns(messages)?;
        for message in messages {
            for block in blocks(&message["content"]) {
                prompt.add(&message["role"], block, may_drop)?;
            }
        }
        let marks = prompt.marks.len() + usize::from(request["cache_control"].is_object());
        require(marks <= 4, "a maximum of 4 blocks with cache_control may be provided")?;
        require(prompt.marks.is_sorted_by_key(|mark| !mark.1), "1h marks must come first")?;
        let tokens = prompt.blocks.last().unwrap().tokens;
        require(
            tokens <= window,
            format!("prompt is too long: {tokens} tokens > {window} maximum"),
        )?;
        Ok(prompt)
    }
}

fn check_turns(messages: &[Value]) -> Result<(), String> {
    require(messages[0]["role"] == "user", "the first message must be the user's")?;
    require(messages[messages.len() - 1]["role"] != "assistant", "no prefill")?;
    let (mut open, mut before) = (BTreeSet::new(), "");
    for turn in messages.chunk_by(|a, b| a["role"] == b["role"]) {
        let role = turn[0]["role"].as_str().unwrap();
        require(role != "system" || before == "user", "a system message must follow the user")?;
        require(
            before != "system" || role == "assistant",
            "the model must follow a system message",
        )?;
        let content: Vec<_> = turn.iter().flat_map(|message| blocks(&message["content"])).collect();
        require(role == "system" || !content.is_empty(), "a message must have content")?;
        let results = content.iter().take_while(|block| block["type"] == "tool_result");
        let answered: BTreeSet<_> = results.map(|block| block["tool_use_id"].to_string()).collect();
        let all = content.iter().filter(|block| block["type"] == "tool_result").count();
        require(answered == open && all == open.len(), "tool_use and tool_result do not pair")?;
        let calls = content.iter().filter(|block| block["type"] == "tool_use");
        (open, before) = (calls.map(|block| block["id"].to_string()).collect(), role);
    }
    Ok(())
}

/// Checks a request and streams what `script` makes of its next step.
pub fn answer(mock: &mut Mock, seen: &Seen, out: &mut Out, script: impl Fn(usize, &Value) -> Move) {
    if seen.path.split('?').next() != Some("/v1/messages") {
        return out.reply(404, "", "{}");
    }
    let request = seen.json();
    let prompt =
        match Prompt::read(&request, seen.header("anthropic-beta").unwrap_or(""), mock.window) {
            Ok(prompt) => prompt,
            Err(message) => {
                let error = json!({"type": "invalid_request_error", "message": message});
                mock.rejections.push(format!("after {} requests: {message}", mock.requests));
                let body = json!({"type": "error", "error": error}).to_string();
                return out.reply(400, "content-type: application/json\r\n", &body);
            }
        };
    let within_reach = |&(at, _): &(usize, bool)| &prompt.blocks[at.saturating_sub(LOOK_BACK)..=at];
    let hits =
        prompt.marks.iter().flat_map(within_reach).filter(|it| mock.cache.contains(&it.prefix));
    let cached = hits.map(|block| block.tokens).max().unwrap_or(0);
    mock.cache.extend(prompt.marks.iter().map(|mark| prompt.blocks[mark.0].prefix));
    mock.accept(&prompt.blocks, cached);
    mock.thinking = (mock.thinking.0 + prompt.thinking.0, mock.thinking.1 + prompt.thinking.1);

    let content = list(&request["messages"]).iter().flat_map(|message| list(&message["content"]));
    let results: Vec<_> = content.filter(|block| block["type"] == "tool_result").collect();
    let step = next_step(results.iter().map(|block| &block["tool_use_id"]));
    results.last().inspect(|result| mock.note_output(step - 1, result));
    let (block, delta, stop) = match script(step, &request) {
        Move::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Move::Call(step, name, input) => (
            json!({"type": "tool_use", "id": format!("call_{step}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let fresh = prompt.blocks.last().unwrap().tokens - cached;
    let message = json!({
        "id": format!("msg_{}", mock.requests), "type": "message", "role": "assistant",
        "model": request["model"], "content": [],
        "usage": {"input_tokens": fresh, "cache_read_input_tokens": cached, "output_tokens": 1},
    });
    let thinking = json!({"type": "thinking", "thinking": "", "signature": ""});
    let thought = json!({"type": "thinking_delta", "thinking": format!("Now for step {step}.")});
    let signature = format!("{}/{}", prompt.binding, prompt.last_thought);
    let signature = json!({"type": "signature_delta", "signature": signature});
    out.stream(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": thinking}),
        json!({"type": "content_block_delta", "index": 0, "delta": thought}),
        json!({"type": "content_block_delta", "index": 0, "delta": signature}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "ping"}),
        json!({"type": "content_block_start", "index": 1, "content_block": block}),
        json!({"type": "content_block_delta", "index": 1, "delta": delta}),
        json!({"type": "content_block_stop", "index": 1}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 40}}),
        json!({"type": "message_stop"}),
    ]);
}

#[test]
fn the_mock_refuses_what_anthropic_does() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let mut request = json!({"messages": [{"role": "user", "content": "Go"}]});
    let signature = format!("{}/0", Prompt::read(&request, "", 999).unwrap().binding);
    request["messages"] = json!([
        {"role": "user", "content": [text("Go")]},
        {"role": "assistant", "content": [
            {"type": "thinking", "thinking": "", "signature": signature},
            {"type": "tool_use", "id": "a"},
        ]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}, text("And")]},
    ]);
    assert!(Prompt::read(&request, "", 999).is_ok());
    let marked = json!({"type": "text", "text": "A", "cache_control": {}});
    let marks = json!([{"role": "user", "content": vec![marked; 5]}]);
    for (place, value, rule) in [
        ("/messages/0/content", json!("Stop"), "signature"),
        ("/messages/2/content/0/tool_use_id", json!("b"), "pair"),
        ("/messages/2/content/1", text(&"long ".repeat(999)), "too long"),
        ("/messages", marks, "maximum of 4"),
    ] {
        let mut broken = request.clone();
        *broken.pointer_mut(place).unwrap() = value;
        assert!(Prompt::read(&broken, "", 999).err().unwrap().contains(rule));
    }
}
