//! Generated sessions, which reach any length.

use super::phrases::{Topic, Writer};
use crate::conversation::{Call, Content, Conversation, Message, Part, Role, ToolResult};
use crate::eval::gauge::plain;
use crate::eval::session::Session;
use crate::json::Object;
use crate::wire::Format;

impl Session {
    /// A seeded session about `topic` with at least `tokens` tokens, on the chat footing.
    pub fn generated(topic: Topic, tokens: usize, seed: u64) -> Self {
        let mut writer = Writer::new(topic, seed);
        let mut messages = vec![Message::text(Role::System, writer.say("system"))];
        messages.extend(work(&mut writer, tokens));
        let name = format!("generated {} {seed}", format!("{topic:?}").to_lowercase());
        Self::chat(&name, Conversation { messages, ..Conversation::default() }, Format::OpenAiChat)
            .expect("a generated history is a request")
    }
}

/// Whole turns, each a request, some tool calls and a report, of at least `tokens` tokens.
pub(super) fn work(writer: &mut Writer, tokens: usize) -> Vec<Message<'static>> {
    let (mut messages, mut total) = (Vec::new(), 0);
    while total <= tokens {
        writer.forget();
        let start = messages.len();
        messages.push(Message::text(Role::User, writer.say("request")));
        for _ in 0..writer.rng.usize(6..24) {
            let (name, arguments, output) = step(writer);
            let remark = writer.rng.bool().then(|| writer.several("remark", 1..3, " "));
            messages.extend(exchange(writer, remark, (name, arguments), output));
        }
        messages.push(Message::text(Role::Assistant, writer.several("report", 2..6, " ")));
        total += messages[start..].iter().map(plain).sum::<usize>();
    }
    messages
}

/// A call of the topic's most general tool, and `output` as its result.
pub(super) fn lookup(writer: &mut Writer, output: String) -> [Message<'static>; 2] {
    let call = query(writer);
    exchange(writer, None, call, output)
}

fn query(writer: &mut Writer) -> (&'static str, Object) {
    match writer.topic {
        Topic::Code => ("bash", Object::new().str("command", &writer.say("command"))),
        Topic::Office => ("query_records", Object::new().str("filter", &writer.say("command"))),
    }
}

fn exchange(
    writer: &mut Writer,
    remark: Option<String>,
    (name, arguments): (&'static str, Object),
    output: String,
) -> [Message<'static>; 2] {
    let id = writer.fill("call_${hex}${hex}");
    let call = Call {
        id: id.clone().into(),
        name: name.into(),
        arguments: arguments.end().into(),
        ..Call::default()
    };
    let parts = vec![Part::text(output)];
    let result = ToolResult { id: id.into(), name: name.into(), parts, ..ToolResult::default() };
    let said = remark.map(Part::text).into_iter().chain([Part::new(Content::Call(call))]);
    [
        Message::new(Role::Assistant, said.collect()),
        Message::new(Role::User, vec![Part::new(Content::Result(result))]),
    ]
}

/// A tool's name, its arguments and its output.
fn step(w: &mut Writer) -> (&'static str, Object, String) {
    let one = |key, value: String| Object::new().str(key, &value);
    match (w.topic, w.rng.u8(..10)) {
        (_, 0..4) => {
            let ((name, arguments), mut output) = (query(w), w.several("output", 5..45, "\n"));
            if w.rng.u8(..6) == 0 {
                output = format!("{output}\n{}", w.say("trouble"));
            }
            (name, arguments, output)
        }
        (Topic::Code, 4..7) => (
            "read_file",
            one("path", w.say("file")),
            w.several("function", 6..30, "\n\n").replace("\\n", "\n"),
        ),
        (Topic::Code, 7) => {
            ("grep", one("pattern", w.say("name")), w.several("match", 3..25, "\n"))
        }
        (Topic::Code, _) => {
            let change = one("path", w.fill("${=file}")).str("old_string", &w.say("statement"));
            ("edit_file", change.str("new_string", &w.say("statement")), w.fill("Edited ${=file}"))
        }
        (Topic::Office, 4..7) => {
            let paragraphs: Vec<_> =
                (0..w.rng.usize(4..14)).map(|_| w.several("prose", 2..6, " ")).collect();
            ("open_document", one("title", w.say("file")), paragraphs.join("\n\n"))
        }
        (Topic::Office, 7..9) => (
            "web_search",
            one("query", w.fill("${=subject} ${place}")),
            w.several("match", 5..12, "\n"),
        ),
        (Topic::Office, _) => {
            let mail = one("to", w.fill("${word}@example.org"))
                .str("body", &w.several("prose", 2..5, " "));
            ("send_mail", mail, w.fill("Queued as message ${hex}"))
        }
    }
}
