//! pi: provider-neutral messages, one entry a line.

use super::recording::Recording;
use super::{Source, View};
use crate::conversation::{
    Call, Content, Media, Message, Part, Role, ToolResult, host_note, joined,
};
use crate::json::Value;
use crate::wire::{Format, ReadError, Usage, content};

/// The words with which pi hands a summary to its model.
const SUMMARY: &str =
    "The conversation history before this point was compacted into the following summary:";

pub(super) fn read(text: &str, view: View) -> Recording<'_> {
    let mut recording = Recording::new(Source::Pi, Format::Anthropic);
    // Each entry's id, and how many messages came before it.
    let mut entries: Vec<(String, usize)> = Vec::new();
    let mut last_compaction = None;
    recording.each_line(text, |recording, entry| {
        entries.push((entry.get("id").text().into(), recording.len()));
        match &*entry.get("type").text() {
            "session" => recording.work_in(entry.get("cwd")),
            "message" => {
                return message(recording, entry.get("message"))
                    .map_err(|error| error.within("message"));
            }
            "custom_message" => {
                let text = host_note(&joined(&content("content", entry.get("content"), block)?));
                recording.push(Message::text(Role::User, text), "");
            }
            "compaction" | "branch_summary" => {
                let summary = Message::text(
                    Role::User,
                    format!("{SUMMARY}\n\n{}", entry.get("summary").text()),
                );
                let by_id = || {
                    entry
                        .get("firstKeptEntryId")
                        .str()
                        .and_then(|id| entries.iter().find(|entry| entry.0 == id))
                };
                let kept = entry
                    .get("firstKeptEntryIndex")
                    .count()
                    .and_then(|index| entries.get(index))
                    .or_else(by_id);
                match kept.filter(|_| view == View::AfterCompaction) {
                    Some(kept) => last_compaction = Some((kept.1, recording.len(), summary)),
                    None => recording.push(summary, ""),
                }
            }
            _ => recording.skip(),
        }
        Ok(())
    });
    if let Some((kept, made_at, summary)) = last_compaction {
        let later = |at: usize| (at >= made_at).then(|| at - kept + 1);
        recording.calls.iter_mut().for_each(|call| call.at = call.at.and_then(later));
        recording.conversation.messages.splice(..kept, [summary]);
        recording.ids.splice(..kept, [None]);
    }
    recording
}

fn message<'a>(recording: &mut Recording<'a>, value: Value<'_, 'a>) -> Result<(), ReadError> {
    let mut parts = content("content", value.get("content"), block)?;
    let kind = value.get("role").text();
    let id = format!("{} {kind} {}", value.get("timestamp").raw(), value.get("toolCallId").text());
    let id = if value.get("timestamp").exists() { id.as_str() } else { "" };
    let message = match &*kind {
        "user" => Message::new(Role::User, parts),
        "assistant" => {
            recording.use_model(value.get("model"));
            recording.format = match &*value.get("api").text() {
                "anthropic-messages" | "bedrock-converse-stream" => Format::Anthropic,
                api if api.starts_with("google") => Format::Gemini,
                api if api.ends_with("responses") => Format::OpenAiResponses,
                _ => Format::OpenAiChat,
            };
            // Only Anthropic's signatures are recorded as its API takes them.
            parts.retain(|part| {
                recording.format == Format::Anthropic
                    || !matches!(part.content, Content::Thinking { .. })
            });
            let tokens = |key| value.get("usage").get(key).count().unwrap_or(0);
            let input = tokens("input") + tokens("cacheRead") + tokens("cacheWrite");
            recording.bill(
                id,
                Some(Usage { input, cached: tokens("cacheRead"), output: tokens("output") }),
                Some(recording.len()),
            );
            Message::new(Role::Assistant, parts)
        }
        "toolResult" => {
            let (id, is_error) = (value.get("toolCallId").text(), value.get("isError").is_true());
            let result = ToolResult { id, parts, is_error, ..ToolResult::default() };
            Message::new(Role::User, vec![Part::new(Content::Result(result))])
        }
        "bashExecution" => {
            let text = format!(
                "The user ran `{}`:\n{}",
                value.get("command").text(),
                value.get("output").text()
            );
            Message::text(Role::User, host_note(&text))
        }
        _ => Message::text(Role::User, host_note(&joined(&parts))),
    };
    recording.push(message, id);
    Ok(())
}

fn block<'a>(block: Value<'_, 'a>) -> Result<Part<'a>, ReadError> {
    Ok(Part::new(match &*block.get("type").text() {
        "text" => Content::Text(block.get("text").text()),
        "thinking" => Content::Thinking {
            text: block.get("thinking").text(),
            opaque: block.get("thinkingSignature").text(),
        },
        "image" => Content::Media(Media {
            mime: block.get("mimeType").text(),
            data: block.get("data").text(),
            ..Media::default()
        }),
        "toolCall" => Content::Call(Call {
            id: block.get("id").text(),
            name: block.get("name").text(),
            arguments: block.get("arguments").compact().into(),
            ..Call::default()
        }),
        _ => Content::Text(host_note(block.raw()).into()),
    }))
}
