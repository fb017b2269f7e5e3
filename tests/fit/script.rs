//! A conversation written once and spelt in any format, independently of the crate's own writers.

use ctxfold::{Fitted, Format, Window};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub enum Turn {
    User(String),
    /// A reply, and each of its calls as name, arguments and result.
    Reply {
        thinking: bool,
        text: String,
        calls: Vec<(String, Value, String)>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub system: String,
    pub turns: Vec<Turn>,
}

impl Script {
    pub fn new(task: &str) -> Self {
        Self { system: "You are a careful agent.".into(), turns: vec![Turn::User(task.into())] }
    }

    pub fn user(mut self, text: &str) -> Self {
        self.turns.push(Turn::User(text.into()));
        self
    }

    pub fn say(mut self, text: &str) -> Self {
        self.turns.push(Turn::Reply { thinking: false, text: text.into(), calls: vec![] });
        self
    }

    pub fn call(mut self, name: &str, arguments: Value, result: &str) -> Self {
        let calls = vec![(name.into(), arguments, result.into())];
        self.turns.push(Turn::Reply { thinking: false, text: String::new(), calls });
        self
    }

    pub fn run(self, command: &str, result: &str) -> Self {
        self.call("Bash", json!({ "command": command }), result)
    }

    /// Tool rounds of about 300 tokens each, all different.
    pub fn work(mut self, rounds: usize) -> Self {
        for _ in 0..rounds {
            let seed = self.turns.len() as u64;
            self = self.run(&format!("./step --number {seed}"), &log(seed, 20));
        }
        self
    }

    /// Makes every reply so far think first.
    pub fn thinking(mut self) -> Self {
        for turn in &mut self.turns {
            if let Turn::Reply { thinking, .. } = turn {
                *thinking = true;
            }
        }
        self
    }

    /// The numbers of turns after which the model is called.
    pub fn calls(&self) -> Vec<usize> {
        let ends = |turn: &Turn| !matches!(turn, Turn::Reply { calls, .. } if calls.is_empty());
        (1..=self.turns.len()).filter(|&end| ends(&self.turns[end - 1])).collect()
    }

    pub fn messages(&self, format: Format, turns: std::ops::Range<usize>) -> Vec<Value> {
        turns.flat_map(|at| spell(&self.turns[at], at, format)).collect()
    }

    pub fn up_to(&self, format: Format, end: usize) -> Value {
        let mut messages = self.messages(format, 0..end);
        match format {
            Format::Anthropic => {
                json!({"model": "claude-sonnet-5-5", "max_tokens": 1000, "system": self.system, "thinking": {"type": "adaptive"}, "messages": messages})
            }
            Format::OpenAiChat => {
                messages.insert(0, json!({"role": "system", "content": self.system}));
                json!({"model": "gpt-4o", "messages": messages})
            }
            Format::OpenAiResponses => {
                json!({"model": "gpt-5.4", "instructions": self.system, "input": messages})
            }
            Format::Gemini => {
                json!({"systemInstruction": {"parts": [{"text": self.system}]}, "contents": messages})
            }
        }
    }

    pub fn request(&self, format: Format) -> Value {
        self.up_to(format, self.turns.len())
    }

    /// The decoded text of this script fitted as a Chat request.
    pub fn folded(&self, budget: usize) -> String {
        let fitted = fit(&self.request(Format::OpenAiChat), budget);
        assert!(fitted.fold().is_some(), "the script is too short to fold");
        text_of(&body(&fitted))
    }
}

fn spell(turn: &Turn, at: usize, format: Format) -> Vec<Value> {
    let (thinking, text, calls) = match (turn, format) {
        (Turn::User(text), Format::Gemini) => {
            return vec![json!({"role": "user", "parts": [{"text": text}]})];
        }
        (Turn::User(text), _) => {
            return vec![json!({"role": "user", "content": text, "x_turn": at})];
        }
        (Turn::Reply { thinking, text, calls }, _) => (*thinking, text, calls),
    };
    let signature = format!("sig{at}{}", "Q".repeat(400));
    let said = |block: Value| (!text.is_empty()).then_some(block);
    let each = |write: &dyn Fn(String, &str, &Value, &str) -> Value| -> Vec<Value> {
        calls
            .iter()
            .enumerate()
            .map(|(n, call)| write(format!("call_{at}_{n}"), &call.0, &call.1, &call.2))
            .collect()
    };
    let mut out = Vec::new();
    match format {
        Format::Anthropic => {
            let thought = thinking
                .then(|| json!({"type": "thinking", "thinking": "Hm.", "signature": signature}));
            let uses = each(
                &|id, name, input, _| json!({"type": "tool_use", "id": id, "name": name, "input": input}),
            );
            let content: Vec<_> = thought
                .into_iter()
                .chain(said(json!({"type": "text", "text": text})))
                .chain(uses)
                .collect();
            out.push(json!({"role": "assistant", "content": content}));
            let results = each(
                &|id, _, _, result| json!({"type": "tool_result", "tool_use_id": id, "content": result}),
            );
            out.extend((!calls.is_empty()).then(|| json!({"role": "user", "content": results})));
        }
        Format::OpenAiChat => {
            let mut reply = json!({"role": "assistant", "content": said(json!(text))});
            if !calls.is_empty() {
                reply["tool_calls"] = each(&|id, name, input, _| json!({"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}})).into();
            }
            out.push(reply);
            out.extend(each(
                &|id, _, _, result| json!({"role": "tool", "tool_call_id": id, "content": result}),
            ));
        }
        Format::OpenAiResponses => {
            out.extend(thinking.then(
                || json!({"type": "reasoning", "summary": [], "encrypted_content": signature}),
            ));
            out.extend(said(json!({"role": "assistant", "content": text})));
            out.extend(each(&|id, name, input, _| json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()})));
            out.extend(each(&|id, _, _, result| json!({"type": "function_call_output", "call_id": id, "output": result})));
        }
        Format::Gemini => {
            let uses = each(
                &|_, name, input, _| json!({"functionCall": {"name": name, "args": input}, "thoughtSignature": "c2ln"}),
            );
            let parts: Vec<_> = said(json!({"text": text})).into_iter().chain(uses).collect();
            out.push(json!({"role": "model", "parts": parts}));
            let results = each(
                &|_, name, _, result| json!({"functionResponse": {"name": name, "response": {"output": result}}}),
            );
            out.extend((!calls.is_empty()).then(|| json!({"role": "user", "parts": results})));
        }
    }
    out
}

/// Lines of a log, with a name in each that no other line has.
pub fn log(seed: u64, lines: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let words = ["queue", "worker", "batch", "índice", "缓存", "flushed", "\"ok\"", "🙂"];
    (0..lines)
        .map(|_| {
            format!(
                "INFO {} {} job_{:x}\n",
                words[random.usize(..8)],
                words[random.usize(..8)],
                random.u32(..)
            )
        })
        .collect()
}

pub fn fit(request: &Value, budget: usize) -> Fitted {
    Window::new().budget(budget).fit(&request.to_string()).unwrap()
}

pub fn body(fitted: &Fitted) -> Value {
    serde_json::from_str(fitted.body()).unwrap()
}

pub fn list_key(request: &Value) -> &'static str {
    ["messages", "input", "contents"].into_iter().find(|key| request.get(key).is_some()).unwrap()
}

pub fn list(request: &Value) -> &[Value] {
    request[list_key(request)].as_array().unwrap()
}

/// `request` with `more` messages at its end.
pub fn extended(mut request: Value, more: Vec<Value>) -> Value {
    let key = list_key(&request);
    request[key].as_array_mut().unwrap().extend(more);
    request
}

/// Every string in `value`, decoded, a line break after each.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(fields) => fields.values().map(text_of).collect(),
        _ => String::new(),
    }
}

/// The fold's record in `text`.
pub fn record(text: &str) -> &str {
    &text[text.find("<ctxfold-record ").unwrap()..text.find("</ctxfold-record>").unwrap()]
}

pub fn assert_valid(fitted: &Fitted) {
    assert_eq!(ctxfold::check(fitted.body(), Some(fitted.format()), None).unwrap(), []);
    assert!(fitted.ledger().upper_bound <= fitted.budget());
}

/// Fits after every call as a host that keeps only the result, and returns each result.
pub fn feed_back(script: &Script, format: Format, window: impl Fn() -> Window) -> Vec<Fitted> {
    let (mut history, mut done, mut results) = (script.up_to(format, 0), 0, Vec::new());
    for end in script.calls() {
        let fitted = window()
            .fit(&extended(history, script.messages(format, done..end)).to_string())
            .unwrap();
        (history, done) = (body(&fitted), end);
        results.push(fitted);
    }
    results
}
