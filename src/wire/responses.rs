//! OpenAI Responses. Each input item is one message of the neutral model.

use super::anthropic::definition;
use super::{ReadError, chat, content, each, media_at, media_url, role, text_block, whole};
use crate::conversation::{
    Call, Content, Conversation, Message, Options, Part, Role, Tool, ToolResult, joined,
};
use crate::json::{Document, Object, Value, array, quote};

pub(super) fn request<'a>(root: Value<'_, 'a>) -> Result<Conversation<'a>, ReadError> {
    let output = root.get("text").get("format");
    let schema = output.get("schema");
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
                .find(|key| root.get(key).exists()),
            ..Options::default()
        },
        ..Conversation::default()
    })
}

fn tools<'a>(holder: Value<'_, 'a>) -> Result<Vec<Tool<'a>>, ReadError> {
    each("tools", holder.get("tools"), |tool| Ok(definition(tool, "parameters")))
}

pub(crate) fn item<'a>(item: Value<'_, 'a>) -> Result<Message<'a>, ReadError> {
    let kind = item.get("type").text();
    let (role, content) = match &*kind {
        "" | "message" => {
            let parts = content("content", item.get("content"), block)?;
            return Ok(Message { role: role(item)?, parts, raw: item.raw() });
        }
        "function_call" | "custom_tool_call" => {
            let (id, name) = (item.get("call_id").text(), item.get("name").text());
            let arguments = item.any(&["arguments", "input"]).text();
            (Role::Assistant, Content::Call(Call { id, name, arguments, ..Call::default() }))
        }
        "function_call_output" | "custom_tool_call_output" => {
            let output = item.get("output");
            // Early Codex wrapped the text in an object.
            let parts = content("output", output.get("content").or(output), block)?;
            (
                Role::User,
                Content::Result(ToolResult {
                    id: item.get("call_id").text(),
                    parts,
                    ..ToolResult::default()
                }),
            )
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

fn block<'a>(block: Value<'_, 'a>) -> Result<Part<'a>, ReadError> {
    let kind = block.get("type").text();
    let content = match &*kind {
        "input_text" | "output_text" | "text" => return text_block(block, "text"),
        "refusal" => return text_block(block, "refusal"),
        "input_image" => {
            media_at(block.any(&["image_url", "file_id"]), "image/png", block.get("detail"))
        }
        "input_file" => media_at(
            block.any(&["file_data", "file_url", "file_id"]),
            "application/pdf",
            block.get("detail"),
        ),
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
                let kind = if result.is_custom {
                    "custom_tool_call_output"
                } else {
                    "function_call_output"
                };
                Object::typed(kind).str("call_id", &result.id).raw("output", output)
            }
            _ => return None,
        };
        Some(item.end())
    };
    groups.filter_map(item).collect()
}

/// Whether `item` calls a custom tool, whose output has a type of its own.
pub(super) fn is_custom_call(item: &str) -> bool {
    Document::parse(item).is_ok_and(|item| item.root().get("type").text() == "custom_tool_call")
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
