//! A mock of OpenAI's Responses API that enforces its rules.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::http::{Out, Seen};
use crate::mock::{Block, Mock, Move, list, next_step, push, require};

const TOO_LONG: &str = "context_length_exceeded";

fn read(request: &Value, window: usize) -> Result<Vec<Block>, String> {
    let (items, mut prompt, mut open) = (list(&request["input"]), Vec::new(), HashSet::new());
    push(&mut prompt, &format!("{}{}", request["tools"], request["instructions"]));
    for (at, item) in items.iter().enumerate() {
        // Each reasoning item is sealed with the id of the call that came with it.
        let (kind, id) = (item["type"].as_str().unwrap_or("message"), &item["call_id"]);
        if kind == "reasoning" {
            let next = items.get(at + 1).map(|next| &next["call_id"]);
            require(next == Some(&item["encrypted_content"]), "reasoning without its next item")?;
        } else if kind.ends_with("_call") {
            let has_reasoning = at > 0 && items[at - 1]["encrypted_content"] == *id;
            require(has_reasoning && open.insert(id), "a call without its reasoning")?;
        } else if kind.ends_with("_call_output") {
            require(open.remove(id), "no tool call found for an output")?;
        }
        push(&mut prompt, &item.to_string());
    }
    require(open.is_empty(), "no tool output found for a call")?;
    require(prompt.last().unwrap().tokens <= window, TOO_LONG)?;
    Ok(prompt)
}

/// Checks a request and streams what `script` makes of its next step.
pub fn answer(mock: &mut Mock, seen: &Seen, out: &mut Out, script: impl Fn(usize, &Value) -> Move) {
    if seen.path != "/v1/responses" {
        return out.reply(404, "", "{}");
    }
    let request = seen.json();
    let prompt = match read(&request, mock.window) {
        Ok(prompt) => prompt,
        Err(rule) => {
            let error = json!({"type": "invalid_request_error", "code": rule, "message": rule});
            mock.rejections.push(rule);
            return out.reply(400, "", &json!({"error": error}).to_string());
        }
    };
    let hit = prompt.iter().rfind(|block| mock.cache.contains(&block.prefix));
    let (input, cached) = (prompt.last().unwrap().tokens, hit.map_or(0, |block| block.tokens));
    mock.cache.extend(prompt.iter().map(|block| block.prefix));
    mock.accept(&prompt, cached);

    let items = list(&request["input"]);
    mock.thinking.0 += items.iter().filter(|item| item["type"] == "reasoning").count();
    let step = next_step(items.iter().map(|item| &item["call_id"]));
    let output = items.iter().rfind(|item| item["type"] == "custom_tool_call_output");
    output.inspect(|output| mock.note_output(step - 1, output));
    let id = format!("resp_{}", mock.requests);
    let items = match script(step, &request) {
        Move::Say(text) => {
            let content = json!([{"type": "output_text", "text": text}]);
            vec![json!({"type": "message", "role": "assistant", "id": "msg_1", "content": content})]
        }
        Move::Call(step, name, input) => {
            let call = format!("call_{step}");
            vec![
                json!({"type": "reasoning", "id": format!("rs_{step}"), "summary": [], "encrypted_content": call}),
                json!({"type": "custom_tool_call", "call_id": call, "name": name, "input": input}),
            ]
        }
    };
    let usage = json!({
        "input_tokens": input, "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": 40, "total_tokens": input + 40,
    });
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    events.extend(
        items.iter().map(|item| json!({"type": "response.output_item.done", "item": item})),
    );
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    out.stream(&events);
}

#[test]
fn the_mock_refuses_what_openai_does() {
    let items = [
        json!({"type": "reasoning", "encrypted_content": "a"}),
        json!({"type": "custom_tool_call", "call_id": "a"}),
        json!({"type": "custom_tool_call_output", "call_id": "a"}),
    ];
    assert!(read(&json!({"input": items}), 999).is_ok());
    assert_eq!(read(&json!({"input": items}), 9).err().unwrap(), TOO_LONG);
    for part in [&items[..1], &items[..2], &items[1..], &items[2..]] {
        assert!(read(&json!({"input": part}), 999).is_err());
    }
}
