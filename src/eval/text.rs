//! What a model can read in a request, without JSON's escapes.

use crate::conversation::{Call, Content, Conversation, Message, Part};
use crate::json::Document;

/// All that `conversation` shows, a line break after each text.
pub(super) fn of_request(conversation: &Conversation<'_>) -> String {
    let mut out = String::new();
    conversation.system.iter().for_each(|part| push_part(part, &mut out));
    out + &of_messages(&conversation.messages)
}

pub(super) fn of_messages(messages: &[Message<'_>]) -> String {
    let mut out = String::new();
    messages.iter().flat_map(Message::leaves).for_each(|part| push_part(part, &mut out));
    out
}

/// The values in a call's arguments.
pub(super) fn of_call(call: &Call<'_>) -> String {
    let mut out = String::new();
    if !push_values(&call.arguments, &mut out) {
        push(&call.arguments, &mut out);
    }
    out
}

fn push_part(part: &Part<'_>, out: &mut String) {
    match &part.content {
        Content::Call(call) => out.push_str(&of_call(call)),
        Content::Text(text) | Content::Thinking { text, .. } | Content::Compaction { text, .. } => {
            push(text, out);
            // Some hosts wrap a command's output in JSON.
            push_values(text, out);
        }
        _ => {}
    }
}

/// Adds the values of `json`, and says whether it is an object or an array.
fn push_values(json: &str, out: &mut String) -> bool {
    let document = json.trim_start().starts_with(['{', '[']).then(|| Document::parse(json));
    let Some(Ok(document)) = document else { return false };
    document.root().leaves("", &mut |_, value| push(&value, out));
    true
}

fn push(text: &str, out: &mut String) {
    out.push_str(text);
    out.push('\n');
}

pub(super) fn holds(text: &str, needle: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), needle.as_bytes()).is_some()
}
