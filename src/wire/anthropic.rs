//! Anthropic Messages.

use super::{ReadError, content, each, role, text_block, whole};
use crate::conversation::{
    Call, Content, Conversation, Media, Message, Options, Part, Role, Thinking, Tool, ToolChoice,
    ToolResult,
};
use crate::json::{Document, Object, Value, array, quote};

pub(super) fn request<'a>(root: Value<'_, 'a>) -> Result<Conversation<'a>, ReadError> {
    let choice = root.get("tool_choice");
    let schema =
        root.get("output_config").get("format").or(root.get("output_format")).get("schema");
    Ok(Conversation {
        system: content("system", root.get("system"), block)?,
        tools: each("tools", root.get("tools"), |tool| Ok(definition(tool, "input_schema")))?,
        options: Options {
            max_output: root.get("max_tokens").count(),
            tool_choice: match &*choice.get("type").text() {
                "none" => ToolChoice::None,
                "any" => ToolChoice::Any,
                "tool" => ToolChoice::Named(choice.get("name").text()),
                _ => ToolChoice::Auto,
            },
            output_schema: schema.exists().then(|| schema.compact()),
            thinking: match &*root.get("thinking").get("type").text() {
                "enabled" => Thinking::Required,
                "" | "disabled" => Thinking::Off,
                _ => Thinking::Adaptive,
            },
            server_held: root.get("thread").exists().then_some("thread"),
            ..Options::default()
        },
        ..Conversation::default()
    })
}

/// A tool definition whose parameters stand under `schema_key`; every format spells the rest alike.
pub(crate) fn definition<'a>(tool: Value<'_, 'a>, schema_key: &str) -> Tool<'a> {
    let (schema, mut description) = (tool.get(schema_key), tool.get("description").text());
    // The model reads these along with the description.
    for example in tool.get("input_examples").items() {
        description.to_mut().extend(["\nExample input: ", &example.compact()]);
    }
    Tool {
        kind: tool.get("type").text(),
        name: tool.any(&["name", "type"]).text(),
        description,
        schema: schema.exists().then(|| schema.compact()),
        deferred: tool.get("defer_loading").is_true(),
        raw: tool.raw(),
    }
}

pub(crate) fn message<'a>(message: Value<'_, 'a>) -> Result<Message<'a>, ReadError> {
    let blocks = message.get("content");
    let mut parts = content("content", blocks, block)?;
    label(&mut parts, blocks);
    let is_opaque =
        |part: &Part| matches!(part.content, Content::Other { .. } | Content::Compaction { .. });
    if parts.iter().any(is_opaque) {
        // The provider's own search and summary bring tools in from inside their blocks.
        let lists = blocks
            .items()
            .map(|it| it.get("content").get("tool_references").or(it.get("tool_changes")));
        for load in lists.flat_map(Value::items) {
            parts.push(Part::new(block(load)?.content));
        }
    }
    Ok(Message { role: role(message)?, parts, raw: message.raw() })
}

/// Adds the title and the context of each document that was read as a text or a file.
fn label<'a>(parts: &mut Vec<Part<'a>>, blocks: Value<'_, 'a>) {
    for (at, block) in blocks.items().enumerate() {
        if matches!(parts[at].content, Content::Text(_) | Content::Media(_)) {
            let words = ["title", "context"].into_iter().filter_map(|key| block.get(key).str());
            parts.extend(words.map(|text| Part::new(Content::Label(text))));
        }
    }
}

/// A result's parts, with the texts of a search result or a document of blocks in its place.
fn result_parts<'a>(blocks: Value<'_, 'a>) -> Result<Vec<Part<'a>>, ReadError> {
    let mut parts = content("content", blocks, block)?;
    label(&mut parts, blocks);
    if !parts.iter().any(|part| matches!(part.content, Content::Other { .. })) {
        return Ok(parts);
    }
    let (mut all, mut values) = (Vec::new(), blocks.items());
    for part in parts {
        match (&part.content, values.next()) {
            (Content::Other { kind, .. }, Some(value))
                if kind == "search_result" || kind == "document" =>
            {
                all.extend(strings(value, &["source", "title", "context"]));
                let inner = value.get("content").or(value.get("source").get("content"));
                all.extend(content("content", inner, block)?);
            }
            _ => all.push(part),
        }
    }
    Ok(all)
}

/// The fields of `holder` that hold words, as texts that can be cut in place.
pub(super) fn strings<'a>(holder: Value<'_, 'a>, keys: &[&str]) -> Vec<Part<'a>> {
    let text = |value: Value<'_, 'a>| {
        let text = value.str().filter(|text| !text.trim().is_empty())?;
        Some(Part { slot: value.raw(), ..Part::text(text) })
    };
    keys.iter().filter_map(|key| text(holder.get(key))).collect()
}

pub(crate) fn block<'a>(value: Value<'_, 'a>) -> Result<Part<'a>, ReadError> {
    let kind = value.get("type").text();
    let source = value.get("source");
    let content = match &*kind {
        "text" => return text_block(value, "text"),
        "document" if source.get("type").text() == "text" => {
            let slot = source.get("data");
            return Ok(Part {
                content: Content::Text(slot.text()),
                raw: value.raw(),
                slot: slot.raw(),
            });
        }
        "image" | "document" if source.get("type").text() != "content" => {
            let usual = if kind == "image" { "image/png" } else { "application/pdf" };
            Content::Media(Media {
                mime: source.get("media_type").str().unwrap_or(usual.into()),
                data: source.get("data").text(),
                url: source.any(&["url", "file_id"]).text(),
                detail: if value.get("citations").get("enabled").is_true() {
                    "citations"
                } else {
                    ""
                }
                .into(),
            })
        }
        "thinking" | "redacted_thinking" => Content::Thinking {
            text: value.get("thinking").text(),
            opaque: value.any(&["signature", "data"]).text(),
        },
        "tool_use" => Content::Call(Call {
            id: value.get("id").text(),
            name: value.get("name").text(),
            arguments: value.get("input").compact().into(),
            caller: value.get("caller").get("tool_id").text(),
            ..Call::default()
        }),
        "tool_result" => Content::Result(ToolResult {
            id: value.get("tool_use_id").text(),
            parts: result_parts(value.get("content"))?,
            is_error: value.get("is_error").is_true() || value.get("status").text() == "failed",
            is_running: value.get("status").text() == "running",
            ..ToolResult::default()
        }),
        "tool_reference" => Content::ToolReference(value.get("tool_name").text()),
        "tool_addition" if value.get("tool").get("type").text() == "tool_reference" => {
            Content::ToolReference(value.get("tool").get("name").text())
        }
        "tool_addition" => {
            let tool = value.get("tool");
            Content::Tools(vec![definition(tool.get("definition").or(tool), "input_schema")])
        }
        "tool_removal" => Content::Tools(Vec::new()),
        // A summary that failed has no content, and the provider ignores it.
        "compaction" if value.get("content").exists() => {
            Content::Compaction { text: value.get("content").text(), opaque: "".into() }
        }
        _ => Content::Other { link: value.any(&["tool_use_id", "id"]).str(), kind },
    };
    whole(value, content)
}

pub(super) fn write(message: &Message<'_>) -> String {
    let role = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
    };
    Object::new().str("role", role).raw("content", write_blocks(&message.parts)).end()
}

pub(super) fn write_blocks(parts: &[Part<'_>]) -> String {
    array(parts.iter().filter_map(write_block))
}

pub(super) fn write_block(part: &Part<'_>) -> Option<String> {
    let block = match &part.content {
        _ if !part.raw.is_empty() => return Some(part.raw.into()),
        Content::Text(text) => Object::typed("text").str("text", text),
        Content::Thinking { text, opaque } => {
            Object::typed("thinking").str("thinking", text).str("signature", opaque)
        }
        Content::Call(call) => Object::typed("tool_use")
            .str("id", &call.id)
            .str("name", &call.name)
            .raw("input", object_arguments(call)),
        Content::Result(result) => {
            let content = match &result.parts[..] {
                [] => None,
                [Part { content: Content::Text(text), raw: "", .. }] => Some(quote(text)),
                parts => Some(write_blocks(parts)),
            };
            let block = Object::typed("tool_result").str("tool_use_id", &result.id);
            block.maybe("content", content).maybe("is_error", result.is_error.then_some("true"))
        }
        Content::Media(media) => {
            let source = match &*media.data {
                "" => Object::typed("url").str("url", &media.url),
                data => Object::typed("base64").str("media_type", &media.mime).str("data", data),
            };
            Object::typed(if media.is_image() { "image" } else { "document" })
                .raw("source", source.end())
        }
        _ => return None,
    };
    Some(block.end())
}

/// A call's arguments as a JSON object. Free text goes under `input`.
pub(super) fn object_arguments(call: &Call<'_>) -> String {
    match Document::parse(&call.arguments) {
        Ok(document) if document.root().is_object() => document.root().compact(),
        _ if matches!(call.arguments.trim(), "" | "null") => "{}".into(),
        _ => Object::new().str("input", &call.arguments).end(),
    }
}
