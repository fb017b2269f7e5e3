//! OpenAI Chat Completions.

use super::anthropic::{definition, object_arguments, strings};
use super::{ReadError, content, each, media_at, media_url, role, text_block, whole};
use crate::conversation::{
    Call, Content, Conversation, Media, Message, Options, Part, Role, Tool, ToolChoice, ToolResult,
    host_note, joined,
};
use crate::json::{Object, Value, array, quote};

pub(super) fn request<'a>(root: Value<'_, 'a>) -> Result<Conversation<'a>, ReadError> {
    let output = root.get("response_format").get("json_schema");
    let schema = output.get("schema");
    let tool = |tool: Value<'_, 'a>| {
        Ok(Tool {
            raw: tool.raw(),
            kind: tool.get("type").text(),
            ..definition(tool.any(&["function", "custom"]).or(tool), "parameters")
        })
    };
    Ok(Conversation {
        tools: each("tools", root.any(&["tools", "functions"]), tool)?,
        options: Options {
            max_output: root.any(&["max_completion_tokens", "max_tokens"]).count(),
            tool_choice: tool_choice(root.any(&["tool_choice", "function_call"])),
            output_schema: schema.exists().then(|| schema.compact()),
            output_label: output_label(output),
            ..Options::default()
        },
        ..Conversation::default()
    })
}

pub(super) fn output_label(output: Value<'_, '_>) -> String {
    ["name", "description"].map(|key| output.get(key).text()).join("\n").trim_end().into()
}

pub(super) fn tool_choice<'a>(choice: Value<'_, 'a>) -> ToolChoice<'a> {
    match &*choice.text() {
        "none" => ToolChoice::None,
        "required" => ToolChoice::Any,
        _ => choice
            .any(&["function", "custom"])
            .or(choice)
            .get("name")
            .str()
            .map_or(ToolChoice::Auto, ToolChoice::Named),
    }
}

pub(crate) fn message<'a>(message: Value<'_, 'a>) -> Result<Message<'a>, ReadError> {
    let (role, raw) = (role(message)?, message.raw());
    let mut parts = content("content", message.get("content"), block)?;
    if matches!(&*message.get("role").text(), "tool" | "function") {
        let (id, name) = (message.get("tool_call_id").text(), message.get("name").text());
        let result = ToolResult { id, name, parts, ..ToolResult::default() };
        return Ok(Message { role, parts: vec![whole(message, Content::Result(result))?], raw });
    }
    if let Some(text) = message.get("reasoning_content").str() {
        parts.insert(0, Part::new(Content::Thinking { text, opaque: "".into() }));
    }
    parts.extend(strings(message, &["refusal"]));
    parts.extend(each("tool_calls", message.get("tool_calls"), call)?);
    if message.get("function_call").exists() {
        parts.push(call(message.get("function_call"))?);
    }
    parts.extend(message.get("name").str().map(|name| Part::new(Content::Label(name))));
    Ok(Message { role, parts, raw })
}

fn call<'a>(call: Value<'_, 'a>) -> Result<Part<'a>, ReadError> {
    let function = call.any(&["function", "custom"]).or(call);
    let arguments = function.any(&["arguments", "input"]);
    let name = function
        .get("name")
        .str()
        .ok_or_else(|| ReadError::shape("function.name", "expected a string"))?;
    let arguments = arguments.str().unwrap_or_else(|| arguments.compact().into());
    whole(
        call,
        Content::Call(Call { id: call.get("id").text(), name, arguments, ..Call::default() }),
    )
}

fn block<'a>(block: Value<'_, 'a>) -> Result<Part<'a>, ReadError> {
    let kind = block.get("type").text();
    let inner = block.get(&kind);
    let content = match &*kind {
        "text" | "refusal" => return text_block(block, &kind),
        "image_url" => media_at(inner.get("url").or(inner), "image/png", inner.get("detail")),
        "file" => file(inner),
        "input_audio" => audio(inner),
        _ => Content::Other { kind, link: None },
    };
    whole(block, content)
}

/// A file, whose data may come without a `data:` header.
pub(super) fn file<'a>(file: Value<'_, 'a>) -> Content<'a> {
    let source = file.any(&["file_data", "file_url", "file_id"]);
    match media_at(source, "application/pdf", file.get("detail")) {
        Content::Media(media) if media.data.is_empty() && file.get("file_data").exists() => {
            Content::Media(Media { data: media.url, url: "".into(), ..media })
        }
        content => content,
    }
}

pub(super) fn audio<'a>(audio: Value<'_, 'a>) -> Content<'a> {
    let mime = format!("audio/{}", audio.get("format").text()).into();
    Content::Media(Media { mime, data: audio.get("data").text(), ..Media::default() })
}

pub(super) fn write(message: &Message<'_>) -> Vec<String> {
    let mut out = Vec::new();
    let (mut blocks, mut calls) = (Vec::new(), Vec::new());
    for part in &message.parts {
        match &part.content {
            Content::Result(_) if !part.raw.is_empty() => out.push(part.raw.into()),
            Content::Result(result) => {
                let tool = match &*result.id {
                    // Only the older `function_call` has no id.
                    "" => Object::new().str("role", "function").str("name", &result.name),
                    id => Object::new().str("role", "tool").str("tool_call_id", id),
                };
                out.push(tool.str("content", &joined(&result.parts)).end());
                // A tool message holds text only, so its media follow in a user message.
                for media in
                    result.parts.iter().filter(|part| matches!(part.content, Content::Media(_)))
                {
                    blocks.extend([
                        Part::text(host_note(&format!("From the result of {}:", result.id))),
                        media.clone(),
                    ]);
                }
            }
            Content::Call(_) if !part.raw.is_empty() => calls.push(part.raw.into()),
            Content::Call(call) => {
                let function =
                    Object::new().str("name", &call.name).str("arguments", &object_arguments(call));
                calls.push(
                    Object::new()
                        .str("id", &call.id)
                        .str("type", "function")
                        .raw("function", function.end())
                        .end(),
                );
            }
            Content::Thinking { .. } | Content::Label(_) => {}
            _ => blocks.push(part.clone()),
        }
    }
    let plain = blocks.iter().all(|part| part.as_text().is_some());
    let (role, content) = match message.role {
        _ if blocks.is_empty() && calls.is_empty() => return out,
        Role::Assistant if blocks.is_empty() => ("assistant", "null".into()),
        Role::Assistant => ("assistant", quote(&joined(&blocks))),
        Role::System => ("system", quote(&joined(&blocks))),
        Role::User if plain && blocks.len() == 1 => ("user", quote(&joined(&blocks))),
        Role::User => ("user", array(blocks.iter().filter_map(write_block))),
    };
    let calls = (!calls.is_empty()).then(|| array(calls));
    out.push(
        Object::new().str("role", role).raw("content", content).maybe("tool_calls", calls).end(),
    );
    out
}

pub(super) fn write_block(part: &Part<'_>) -> Option<String> {
    let (kind, inner) = match &part.content {
        _ if !part.raw.is_empty() => return Some(part.raw.into()),
        Content::Text(text) => ("text", quote(text)),
        Content::Media(media) if media.is_image() => {
            ("image_url", Object::new().str("url", &media_url(media)).end())
        }
        Content::Media(media) => match media.mime.strip_prefix("audio/") {
            Some(format) => {
                let format = match format {
                    "mpeg" => "mp3",
                    "x-wav" => "wav",
                    format => format,
                };
                ("input_audio", Object::new().str("data", &media.data).str("format", format).end())
            }
            None => (
                "file",
                Object::new()
                    .str("filename", "document.pdf")
                    .str("file_data", &media_url(media))
                    .end(),
            ),
        },
        _ => return None,
    };
    Some(Object::typed(kind).raw(kind, inner).end())
}
