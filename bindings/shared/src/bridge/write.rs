//! Writes described messages as a request that breaks none of the rules peculiar to its format, so
//! that the core mends only what any provider would refuse.

use std::collections::{HashMap, VecDeque};

use serde_json::json;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::{Bridge, Kind, Message, Part, Raw, Request, Shown};

/// The label of a block that stands for nothing, and is left out of the edits.
pub(super) const FILLER: &str = "filler";

fn string(raw: Raw<'_>) -> &str {
    raw.map_or("\"\"", RawValue::get)
}

fn is_blank(raw: Raw<'_>) -> bool {
    let json = string(raw);
    let opens_with_word = json.as_bytes().get(1).is_some_and(u8::is_ascii_alphanumeric);
    !opens_with_word && serde_json::from_str::<String>(json).is_ok_and(|it| it.trim().is_empty())
}

/// A message that repeats the labels of its blocks, since media that is cut loses its own.
fn message(role: &str, labels: &str, blocks: &[String]) -> String {
    format!(r#"{{"role":"{role}","at":"{labels}","content":[{}]}}"#, blocks.join(","))
}

/// What stands between two replies, in the order that the format demands.
#[derive(Default)]
struct Turn {
    results: Vec<String>,
    said: Vec<String>,
    /// Labels and blocks.
    system: Vec<(String, String)>,
}

struct Writer<'a> {
    bridge: Bridge<'a>,
    turn: Turn,
    is_claude: bool,
    /// The written ids of the calls that wait for a result, by their own ids.
    open: HashMap<String, VecDeque<String>>,
}

pub(super) fn write<'a>(request: Request<'a>, messages: Vec<Message<'a>>) -> Bridge<'a> {
    let is_claude = request.is_claude();
    let (written, head, shown, calls) = Default::default();
    let bridge = Bridge { request, messages: Vec::new(), written, head, shown, calls };
    let mut writer = Writer { bridge, turn: Turn::default(), is_claude, open: HashMap::new() };
    messages.iter().enumerate().for_each(|(at, message)| writer.message(at, message));
    writer.end_turn();
    Bridge { messages, ..writer.bridge }
}

impl Writer<'_> {
    fn message(&mut self, at: usize, described: &Message<'_>) {
        let hash = xxh3_64(self.bridge.request.messages[at].get().as_bytes());
        let (mut blocks, mut labels) = (Vec::new(), Vec::new());
        for (index, part) in described.parts.iter().enumerate() {
            let is_system = part.kind == Kind::System;
            if is_system && self.bridge.shown.is_empty() {
                self.bridge.head.push((at, index));
                continue;
            }
            let (label, fields, inner) = match part.kind {
                Kind::Call => self.call(part, (at, index)),
                Kind::Result => self.result(part),
                _ => match self.fields(part) {
                    Some(fields) => (format!("{hash:x}.{index}"), fields, Vec::new()),
                    None => continue,
                },
            };
            let json = format!(r#"{{"at":"{label}",{fields}}}"#);
            match part.kind {
                Kind::Result => self.turn.results.push(json.clone()),
                Kind::System => self.turn.system.push((label.clone(), json.clone())),
                _ => {
                    blocks.push(json.clone());
                    labels.push(label.clone());
                }
            }
            let shown = Shown { message: at, part: index, is_system, json, inner };
            self.bridge.shown.entry(label).or_default().push(shown);
        }
        if blocks.is_empty() {
            return;
        }
        if described.assistant {
            self.end_turn();
            self.bridge.written.push(message("assistant", &labels.join(","), &blocks));
        } else {
            self.turn.said.push(message("user", &labels.join(","), &blocks));
        }
    }

    fn end_turn(&mut self) {
        let Turn { results, said, system } = std::mem::take(&mut self.turn);
        let written = &mut self.bridge.written;
        // The format wants the user to open the history, and to speak before a system message.
        if results.is_empty() && said.is_empty() && (written.is_empty() || !system.is_empty()) {
            let text = "<ctxfold-note>Go on.</ctxfold-note>";
            let filler = json!({"at": FILLER, "type": "text", "text": text}).to_string();
            written.push(message("user", FILLER, &[filler]));
        }
        written.extend((!results.is_empty()).then(|| message("user", "", &results)));
        written.extend(said);
        written.extend(system.into_iter().map(|(label, it)| message("system", &label, &[it])));
    }

    fn call(&mut self, part: &Part<'_>, place: (usize, usize)) -> (String, String, Inner) {
        let own = part.id.clone().unwrap_or_default();
        let mut id = plain(&own);
        if self.bridge.calls.contains_key(&id) {
            id = format!("{id}-{}", self.bridge.calls.len());
        }
        self.bridge.calls.insert(id.clone(), place);
        // A call that an earlier reply left open must not take this one's result.
        let open = self.open.entry(own).or_default();
        open.retain(|id| self.bridge.calls[id].0 == place.0);
        open.push_back(id.clone());
        let input = part.value.map_or("{}", RawValue::get);
        let name = json!(part.name.as_deref().unwrap_or_default());
        let fields = format!(r#""type":"tool_use","id":"{id}","name":{name},"input":{input}"#);
        (format!("call {id}"), fields, Vec::new())
    }

    fn result(&mut self, part: &Part<'_>) -> (String, String, Inner) {
        let own = part.id.as_deref().unwrap_or_default();
        let id = self.open.get_mut(own).and_then(VecDeque::pop_front).unwrap_or_else(|| plain(own));
        let block = |(at, part)| Some((at, format!("{{{}}}", self.fields(part)?)));
        let inner: Inner = part.parts.iter().enumerate().filter_map(block).collect();
        let content = inner.iter().map(|block| &*block.1).collect::<Vec<_>>().join(",");
        let error = part.error;
        let fields = format!(
            r#""type":"tool_result","tool_use_id":"{id}","is_error":{error},"content":[{content}]"#
        );
        (format!("result {id}"), fields, inner)
    }

    /// The fields of the block for anything but a call or a result, if the model reads it.
    fn fields(&self, part: &Part<'_>) -> Option<String> {
        let (text, signature) = (string(part.text), string(part.signature));
        Some(match part.kind {
            Kind::Text | Kind::System if !is_blank(part.text) => {
                format!(r#""type":"text","text":{text}"#)
            }
            Kind::Thinking if self.is_claude && !is_blank(part.signature) => {
                format!(r#""type":"thinking","thinking":{text},"signature":{signature}"#)
            }
            Kind::Thinking => {
                format!(r#""type":"reasoning","text":{text},"encrypted":{signature}"#)
            }
            Kind::Compaction => format!(r#""type":"compaction","content":{text}"#),
            Kind::Media => {
                let mime = part.mime.as_deref().unwrap_or("application/pdf");
                let kind = if mime.starts_with("image") { "image" } else { "document" };
                // Some frameworks give `image` alone.
                let mime = json!(if mime == "image" { "image/*" } else { mime });
                let source = match part.data {
                    Some(data) => format!(r#""type":"base64","data":{data}"#),
                    None => format!(r#""type":"url","url":{}"#, string(part.url)),
                };
                format!(r#""type":"{kind}","source":{{"media_type":{mime},{source}}}"#)
            }
            Kind::Other => {
                let value = part.value.map_or("null", RawValue::get);
                format!(r#""type":"other","id":{},"value":{value}"#, json!(part.id))
            }
            _ => return None,
        })
    }
}

type Inner = Vec<(usize, String)>;

/// An id of only the characters that the format takes.
fn plain(id: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if id.is_empty() { "call".into() } else { id.chars().map(keep).collect() }
}

impl Request<'_> {
    /// Only Claude's signed thinking is bound to its prefix, so only that may be stripped.
    fn is_claude(&self) -> bool {
        self.model.as_ref().is_some_and(|name| name.to_lowercase().contains("claude"))
    }
}

impl Bridge<'_> {
    /// The request to fit. Without `thinking` it does not say that turns must open with any.
    pub fn request(&self, thinking: bool) -> String {
        let Request { model, system, tools, max_tokens, .. } = &self.request;
        let head = self.head.iter().map(|&(at, part)| self.messages[at].parts[part].text);
        let texts = system.iter().map(|&text| Some(text)).chain(head).filter(|&it| !is_blank(it));
        let system: Vec<_> =
            texts.map(|text| format!(r#"{{"type":"text","text":{}}}"#, string(text))).collect();
        let tools: Vec<_> = tools.iter().map(|tool| tool.get()).collect();
        let required = thinking && self.request.thinking && self.request.is_claude();
        format!(
            r#"{{"model":{},"max_tokens":{},"thinking":{},"system":[{}],"tools":[{}],"messages":[{}]}}"#,
            json!(model),
            json!(max_tokens),
            json!(required.then(|| json!({"type": "enabled"}))),
            system.join(","),
            tools.join(","),
            self.written.join(","),
        )
    }
}
