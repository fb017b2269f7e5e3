//! OpenAI Responses. Each input item is one message of the neutral model.

use std::borrow::Cow;

use super::anthropic::{definition, strings};
use super::{Format, ReadError, chat, content, each, media_at, media_url, role, text_block, whole};
use crate::conversation::{
    Call, Content, Conversation, Message, Options, Part, Role, Tool, ToolResult, joined,
};
use crate::json::{Document, Object, Value, array, quote};

/// The calls that the host answers in words. Each has an item of its type and `_output`.
const CALLS: [&str; 5] =
    ["function_call", "custom_tool_call", "shell_call", "local_shell_call", "apply_patch_call"];

pub(super) fn request<'a>(root: Value<'_, 'a>) -> Result<Conversation<'a>, ReadError> {
    let output = root.get("text").get("format");
    let schema = output.get("schema");
    let refers = Format::OpenAiResponses.list(root).items().any(is_reference);
    Ok(Conversation {
        system: content("instructions", root.get("instructions"), block)?,
        tools: tools(root)?,
        options: Options {
            max_output: root.get("max_output_tokens").count(),
            tool_choice: chat::tool_choice(root.get("tool_choice")),
            output_schema: schema.exists().then(|| schema.compact()),
            output_label: chat::output_label(output),
            server_held: ["previous_response_id", "conversation"]
                .into_iter()
                .find(|key| root.get(key).exists())
                .or(refers.then_some("item_reference")),
            ..Options::default()
        },
        ..Conversation::default()
    })
}

/// Whether `item` stands for one that the server holds. Its type may be left out.
fn is_reference(item: Value<'_, '_>) -> bool {
    match &*item.get("type").text() {
        "" => item.get("id").exists() && !item.any(&["role", "content"]).exists(),
        kind => kind == "item_reference",
    }
}

pub(super) fn tools<'a>(holder: Value<'_, 'a>) -> Result<Vec<Tool<'a>>, ReadError> {
    each("tools", holder.get("tools"), |tool| Ok(definition(tool, "parameters")))
}

pub(crate) fn item<'a>(item: Value<'_, 'a>) -> Result<Message<'a>, ReadError> {
    let kind = item.get("type").text();
    let (role, content) = match &*kind {
        "" | "message" if !is_reference(item) => {
            let parts = content("content", item.get("content"), block)?;
            return Ok(Message { role: role(item)?, parts, raw: item.raw() });
        }
        kind if CALLS.contains(&kind) => (Role::Assistant, Content::Call(call(item, kind))),
        kind if kind.strip_suffix("_output").is_some_and(|call| CALLS.contains(&call)) => {
            (Role::User, Content::Result(result(item, kind)?))
        }
        "reasoning" => {
            let texts = item.get("summary").items().chain(item.get("content").items());
            let text = texts.map(|part| part.get("text").text()).collect::<Vec<_>>().join("\n");
            (
                Role::Assistant,
                Content::Thinking {
                    text: text.into(),
                    opaque: item.get("encrypted_content").text(),
                },
            )
        }
        "compaction" | "compaction_summary" => (
            Role::User,
            Content::Compaction { text: "".into(), opaque: item.get("encrypted_content").text() },
        ),
        "additional_tools" => (Role::System, Content::Tools(tools(item)?)),
        "configuration_update" => {
            // It holds from here on, as a change of tools does, so no fold may drop it.
            let update = whole(item, Content::Other { kind, link: None })?;
            let parts = vec![update, Part::new(Content::Tools(Vec::new()))];
            return Ok(Message { role: Role::System, parts, raw: item.raw() });
        }
        _ => {
            let from_host = kind.ends_with("_output")
                || kind.ends_with("_response")
                || kind == "compaction_trigger";
            let link = item.any(&["call_id", "approval_request_id", "id"]).str();
            (if from_host { Role::User } else { Role::Assistant }, Content::Other { kind, link })
        }
    };
    Ok(Message { role, parts: vec![whole(item, content)?], raw: item.raw() })
}

fn call<'a>(item: Value<'_, 'a>, kind: &str) -> Call<'a> {
    let (name, arguments) = match item.any(&["action", "operation"]) {
        own if own.exists() => {
            (kind.trim_end_matches("_call").to_owned().into(), own.compact().into())
        }
        _ => (item.get("name").text(), item.any(&["arguments", "input"]).text()),
    };
    Call {
        id: item.get("call_id").text(),
        name,
        arguments,
        caller: item.get("caller").get("caller_id").text(),
        is_async: item.get("async").is_true(),
        ..Call::default()
    }
}

fn result<'a>(item: Value<'_, 'a>, kind: &str) -> Result<ToolResult<'a>, ReadError> {
    let (output, mut id) = (item.get("output"), item.get("call_id"));
    if kind == "local_shell_call_output" {
        id = id.or(item.get("id"));
    }
    let (parts, is_error) = if kind == "shell_call_output" && output.is_array() {
        let failed = |run: Value| run.get("outcome").get("exit_code").count() != Some(0);
        let texts = output.items().flat_map(|run| strings(run, &["stdout", "stderr"]));
        (texts.collect(), output.items().any(failed))
    } else {
        // Early Codex wrapped the text in an object.
        let parts = content("output", output.get("content").or(output), block)?;
        (parts, item.get("status").text() == "failed")
    };
    Ok(ToolResult { id: id.text(), parts, is_error, ..ToolResult::default() })
}

fn block<'a>(block: Value<'_, 'a>) -> Result<Part<'a>, ReadError> {
    let kind = block.get("type").text();
    let content = match &*kind {
        "input_text" | "output_text" | "text" => return text_block(block, "text"),
        "refusal" => return text_block(block, "refusal"),
        "input_image" => {
            media_at(block.any(&["image_url", "file_id"]), "image/png", block.get("detail"))
        }
        "input_file" => chat::file(block),
        "input_audio" if block.get(&kind).exists() => chat::audio(block.get(&kind)),
        "input_audio" => {
            media_at(block.any(&["audio_url", "file_id"]), "audio/wav", block.get("detail"))
        }
        _ => Content::Other { kind, link: None },
    };
    whole(block, content)
}

pub(super) fn write(message: &Message<'_>) -> Vec<String> {
    let in_message = |part: &Part| matches!(part.content, Content::Text(_) | Content::Media(_));
    let groups = message.parts.chunk_by(|a, b| in_message(a) && in_message(b));
    let item = |parts: &[Part<'_>]| {
        let item = match &parts[0].content {
            _ if in_message(&parts[0]) => match message.role {
                Role::Assistant => {
                    Object::typed("message").str("role", "assistant").str("content", &joined(parts))
                }
                role => Object::typed("message")
                    .str("role", if role == Role::User { "user" } else { "developer" })
                    .raw("content", array(parts.iter().filter_map(write_block))),
            },
            _ if !parts[0].raw.is_empty() => return Some(parts[0].raw.into()),
            Content::Call(call) => Object::typed("function_call")
                .str("call_id", &call.id)
                .str("name", &call.name)
                .str("arguments", &call.arguments),
            Content::Result(result) => {
                let plain = result.parts.iter().all(|part| part.as_text().is_some());
                let output = if plain {
                    quote(&joined(&result.parts))
                } else {
                    array(result.parts.iter().filter_map(write_block))
                };
                let (item, output) = match &*result.call_type {
                    "custom_tool_call" => (Object::typed("custom_tool_call_output"), output),
                    "apply_patch_call" => {
                        (Object::typed("apply_patch_call_output").str("status", "failed"), output)
                    }
                    "shell_call" => {
                        let run = Object::new().str("stdout", "").raw("stderr", output);
                        let outcome = Object::typed("exit").raw("exit_code", "1").end();
                        (
                            Object::typed("shell_call_output"),
                            array([run.raw("outcome", outcome).end()]),
                        )
                    }
                    _ => (Object::typed("function_call_output"), output),
                };
                item.str("call_id", &result.id).raw("output", output)
            }
            _ => return None,
        };
        Some(item.end())
    };
    groups.filter_map(item).collect()
}

/// The type of a call, which decides the form of its output.
pub(super) fn call_type(item: &str) -> Cow<'_, str> {
    Document::parse(item).map(|item| item.root().get("type").text()).unwrap_or_default()
}

pub(super) fn write_block(part: &Part<'_>) -> Option<String> {
    let block = match &part.content {
        _ if !part.raw.is_empty() => return Some(part.raw.into()),
        Content::Text(text) => Object::typed("input_text").str("text", text),
        Content::Media(media) if media.is_image() => {
            Object::typed("input_image").str("image_url", &media_url(media)).str("detail", "auto")
        }
        Content::Media(media) if media.data.is_empty() => {
            Object::typed("input_file").str("file_url", &media.url)
        }
        Content::Media(media) => Object::typed("input_file")
            .str("filename", "document.pdf")
            .str("file_data", &media_url(media)),
        _ => return None,
    };
    Some(block.end())
}
