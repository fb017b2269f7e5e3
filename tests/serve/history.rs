//! Made-up agent sessions.

use serde_json::{Value, json};

/// A log of `lines` lines, no two of them alike, nor like another seed's.
pub fn log(seed: usize, lines: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let words = ["cache", "socket", "parser", "worker", "queue", "index", "shard", "lease"];
    let mut line = |at: usize| {
        let (one, other) = (words[random.usize(..8)], words[random.usize(..8)]);
        format!("job {seed}.{at}: the {one} handed {} rows to the {other}\n", random.u32(..9999))
    };
    (1..=lines).map(&mut line).collect()
}

/// An Anthropic request after `steps` tool calls of about 400 tokens each.
pub fn session(task: &str, steps: usize) -> Value {
    let mut messages = vec![json!({"role": "user", "content": task})];
    for step in 0..steps {
        let (id, input) = (format!("toolu_{step}"), json!({"command": format!("run job {step}")}));
        let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": input});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": log(step, 20)});
        messages.push(json!({"role": "assistant", "content": [call]}));
        messages.push(json!({"role": "user", "content": [result]}));
    }
    let tool = json!({"name": "Bash", "description": "Runs", "input_schema": {"type": "object"}});
    json!({
        "model": "claude-sonnet-5-5",
        "max_tokens": 1000,
        "system": "You fix builds.",
        "tools": [tool],
        "messages": messages,
    })
}
