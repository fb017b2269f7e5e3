//! A scripted model on loopback. It speaks Anthropic's format and Chat Completions, and is as strict
//! as a provider: it refuses a request that breaks a rule, is too long or has stale thinking.

// The example, the tests and the benchmark each use a part of this.
#![allow(dead_code)]

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use ctxfold::client::Client;
use ctxfold::{Format, Window};
use serde_json::{Value, json};

/// What the model does next.
#[derive(Clone)]
pub enum Step {
    /// Replies with this text and these calls, each a name and its arguments as text.
    Reply { text: String, calls: Vec<(String, String)>, is_cut: bool },
    /// Sends this as the body of a stream, whatever it is.
    Events(String),
    /// Answers with this status and JSON.
    Status(u16, Value),
}

pub fn say(text: &str) -> Step {
    Step::Reply { text: text.into(), calls: Vec::new(), is_cut: false }
}

pub fn call(name: &str, input: Value) -> Step {
    calls([(name, input)])
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Step {
    let calls = calls.into_iter().map(|(name, input)| (name.into(), input.to_string())).collect();
    Step::Reply { text: String::new(), calls, is_cut: false }
}

/// What the model has seen.
#[derive(Default)]
pub struct Log {
    /// The requests that it took.
    pub requests: Vec<Value>,
    /// Why it refused the others.
    pub rejections: Vec<String>,
    /// The tokens of the largest request that it took.
    pub largest: usize,
    /// Keeps a null for each request, as a long run needs.
    pub forgets: bool,
}

type Script = Box<dyn FnMut(&Value) -> Step + Send>;

pub struct Model {
    pub url: String,
    pub name: &'static str,
    log: Arc<Mutex<Log>>,
}

struct Server {
    format: Format,
    window: usize,
    meter: Window,
    script: Mutex<Script>,
    log: Arc<Mutex<Log>>,
}

impl Model {
    /// Serves requests of up to `window` tokens. `script` gets each one that is taken.
    pub fn start(
        format: Format,
        window: usize,
        script: impl FnMut(&Value) -> Step + Send + 'static,
    ) -> io::Result<Self> {
        let (listener, log) = (TcpListener::bind("127.0.0.1:0")?, Arc::<Mutex<Log>>::default());
        let (name, path) = match format {
            Format::Anthropic => ("claude-sonnet-5-5", "messages"),
            _ => ("gpt-4o", "chat/completions"),
        };
        let model = Self {
            url: format!("http://{}/v1/{path}", listener.local_addr()?),
            name,
            log: log.clone(),
        };
        let server = Arc::new(Server {
            format,
            window,
            meter: Window::new().format(format),
            script: Mutex::new(Box::new(script)),
            log,
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(stream));
            }
        });
        Ok(model)
    }

    pub fn client(&self) -> Client {
        Client::new(&self.url, self.name).expect("the address is a URL")
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().expect("no script has panicked")
    }
}

/// Reads one HTTP request: its head in lower case, and its body.
pub fn read_request(stream: &TcpStream) -> io::Result<(String, String)> {
    let (mut reader, mut head, mut body) = (BufReader::new(stream), String::new(), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    Ok((head, body))
}

impl Server {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let (_, body) = read_request(&stream)?;
        let request = serde_json::from_str(&body)?;
        let judged = self.judge(&body, &request);
        let step = match &judged {
            Ok(_) => self.script.lock().expect("no script has panicked")(&request),
            Err(cause) => Step::Status(400, json!({"error": {"message": cause}})),
        };
        let mut log = self.log.lock().expect("no script has panicked");
        let (tokens, number) = (*judged.as_ref().unwrap_or(&0), log.requests.len());
        let (status, kind, body) = match step {
            Step::Status(status, json) => (status, "application/json", json.to_string()),
            Step::Events(text) => (200, "text/event-stream", text),
            Step::Reply { text, calls, is_cut } => {
                let reply = Reply { number, tokens, text, calls, is_cut };
                let events = match self.format {
                    Format::Anthropic => reply.anthropic(&signature(&request, usize::MAX)),
                    _ => reply.chat(),
                };
                (
                    200,
                    "text/event-stream",
                    events.iter().map(|it| format!("data: {it}\n\n")).collect(),
                )
            }
        };
        match judged {
            Ok(_) if log.forgets => log.requests.push(Value::Null),
            Ok(_) => log.requests.push(request),
            Err(cause) => log.rejections.push(cause),
        }
        log.largest = log.largest.max(tokens);
        drop(log);
        let head =
            format!("HTTP/1.1 {status} .\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n");
        stream.write_all((head + &body).as_bytes())
    }

    /// The request's tokens, or why a provider would refuse it.
    fn judge(&self, body: &str, request: &Value) -> Result<usize, String> {
        let violations =
            ctxfold::check(body, Some(self.format), None).map_err(|it| it.to_string())?;
        if let Some(violation) = violations.first() {
            return Err(violation.to_string());
        }
        for (at, message) in request["messages"].as_array().into_iter().flatten().enumerate() {
            let signed = &message["content"][0]["signature"];
            if signed.is_string() && *signed != signature(request, at) {
                return Err(format!(
                    "messages.{at}: thinking is bound to a different conversation"
                ));
            }
        }
        match self.meter.fit(body).map_err(|error| error.to_string())?.original_tokens() {
            tokens if tokens <= self.window => Ok(tokens),
            tokens => Err(format!("prompt is too long: {tokens} tokens > {} maximum", self.window)),
        }
    }
}

/// A hash of what thinking is bound to: all before message `end`, but for earlier thinking.
fn signature(request: &Value, end: usize) -> String {
    let messages = request["messages"].as_array().into_iter().flatten().take(end);
    let blocks = messages.flat_map(|message| message["content"].as_array().into_iter().flatten());
    let fields =
        blocks.filter(|block| block["type"] != "thinking").filter_map(Value::as_object).flatten();
    let values = fields.filter(|(key, _)| *key != "cache_control").map(|(_, value)| value);
    let bound: Vec<_> = [&request["system"], &request["tools"]].into_iter().chain(values).collect();
    BuildHasherDefault::<DefaultHasher>::default().hash_one(bound).to_string()
}

struct Reply {
    number: usize,
    tokens: usize,
    text: String,
    calls: Vec<(String, String)>,
    is_cut: bool,
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

impl Reply {
    fn stop(&self, [cut, called, done]: [&'static str; 3]) -> &'static str {
        match self.calls.len() {
            _ if self.is_cut => cut,
            0 => done,
            _ => called,
        }
    }

    fn anthropic(&self, signature: &str) -> Vec<Value> {
        let mut blocks = vec![(
            json!({"type": "thinking", "thinking": ""}),
            "signature_delta",
            "signature",
            signature,
        )];
        blocks.push((json!({"type": "text", "text": ""}), "text_delta", "text", &self.text));
        for (at, (name, input)) in self.calls.iter().enumerate() {
            let id = format!("call_{}_{at}", self.number);
            blocks.push((
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                "input_json_delta",
                "partial_json",
                input,
            ));
        }
        let message = json!({"role": "assistant", "content": [], "usage": {"input_tokens": self.tokens, "output_tokens": 1}});
        let mut events = vec![json!({"type": "message_start", "message": message})];
        for (index, (block, kind, field, text)) in blocks.into_iter().enumerate() {
            let delta = |part| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: part}});
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            events.extend(halves(text).map(delta));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let stop = self.stop(["max_tokens", "tool_use", "end_turn"]);
        events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}));
        events.push(json!({"type": "message_stop"}));
        events
    }

    fn chat(&self) -> Vec<Value> {
        let mut deltas = halves(&self.text).map(|part| json!({"content": part})).to_vec();
        for (index, (name, input)) in self.calls.iter().enumerate() {
            let (id, [start, end]) = (format!("call_{}_{index}", self.number), halves(input));
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": start}}]}));
            deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": end}}]}));
        }
        let stop = self.stop(["length", "tool_calls", "stop"]);
        let ending = [
            json!({"choices": [{"delta": {}, "finish_reason": stop}]}),
            json!({"choices": [], "usage": {"prompt_tokens": self.tokens, "completion_tokens": 10}}),
        ];
        deltas
            .into_iter()
            .map(|delta| json!({"choices": [{"delta": delta}]}))
            .chain(ending)
            .collect()
    }
}
