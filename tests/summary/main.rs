//! The model client and a fold's summary, against mocks on loopback.
#![cfg(feature = "cli")]

mod client;
mod command;
mod fold;
mod mock;

use serde_json::json;

/// A session of `steps` tool calls, each of which prints `output`.
fn session(steps: usize, output: impl Fn(usize) -> String) -> String {
    let mut messages = vec![json!({"role": "user", "content": "Fix the build. Never push."})];
    for step in 0..steps {
        let id = format!("call_{step}");
        let arguments = json!({"command": format!("make part{step}")}).to_string();
        let function = json!({"name": "shell", "arguments": arguments});
        let call = json!({"id": id, "type": "function", "function": function});
        messages.push(json!({"role": "assistant", "tool_calls": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": output(step)}));
    }
    json!({"model": "gpt-4o", "messages": messages}).to_string()
}

fn log(step: usize) -> String {
    (0..20).map(|file| format!("compiled unit {step}/{file} in {} ms\n", file * 13)).collect()
}
