//! Gemini `generateContent`, whose fields come in camel case or snake case.

use super::anthropic::{definition, object_arguments};
use super::{ReadError, content, each, text_block, whole};
use crate::conversation::{
    Call, Content, Conversation, Media, Message, Options, Part, Role, Tool, ToolChoice, ToolResult,
    joined,
};
use crate::json::{Object, Value, array};

/// The signature that Gemini takes for a call that it did not make.
pub(super) const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn request<'a>(root: Value<'_, 'a>) -> Result<Conversation<'a>, ReadError> {
    // Google's SDKs take everything but the model and the contents as one `config`.
    let root = root.get("config").or(root);
    let system = root.any(&["systemInstruction", "system_instruction"]);
    let config = settings(root).or(root);
    let schema = config.any(&[
        "responseJsonSchema",
        "response_json_schema",
        "responseSchema",
        "response_schema",
    ]);
    let calling = root
        .any(&["toolConfig", "tool_config"])
        .any(&["functionCallingConfig", "function_calling_config"]);
    let allowed: Vec<_> =
        calling.any(&["allowedFunctionNames", "allowed_function_names"]).items().collect();
    let tools = root.get("tools");
    Ok(Conversation {
        system: if system.get("text").exists() {
            vec![part(system)?]
        } else if system.is_object() {
            parts(system)?
        } else {
            content("systemInstruction", system, part)?
        },
        tools: tools
            .items()
            .chain(Some(tools).filter(|one| one.is_object()))
            .flat_map(declarations)
            .collect(),
        options: Options {
            max_output: config.any(&["maxOutputTokens", "max_output_tokens"]).count(),
            tool_choice: match (&*calling.get("mode").text(), &allowed[..]) {
                ("NONE", _) => ToolChoice::None,
                ("ANY", [name]) => ToolChoice::Named(name.text()),
                ("ANY", _) => ToolChoice::Any,
                _ => ToolChoice::Auto,
            },
            output_schema: schema.exists().then(|| schema.compact()),
            server_held: root
                .any(&["cachedContent", "cached_content"])
                .exists()
                .then_some("cachedContent"),
            ..Options::default()
        },
        ..Conversation::default()
    })
}

pub(super) fn settings<'d, 'a>(root: Value<'d, 'a>) -> Value<'d, 'a> {
    root.any(&["generationConfig", "generation_config"])
}

fn declarations<'a>(group: Value<'_, 'a>) -> Vec<Tool<'a>> {
    let functions = group.any(&["functionDeclarations", "function_declarations"]);
    if !functions.exists() {
        let name = group.fields().next().map(|(name, _)| name).unwrap_or_default();
        return vec![Tool { kind: name.clone(), name, raw: group.raw(), ..Tool::default() }];
    }
    let keys = ["parametersJsonSchema", "parameters_json_schema"];
    let key = |function: Value| keys.into_iter().find(|key| function.get(key).exists());
    functions
        .items()
        .map(|function| definition(function, key(function).unwrap_or("parameters")))
        .collect()
}

pub(crate) fn message<'a>(message: Value<'_, 'a>) -> Result<Message<'a>, ReadError> {
    let role = if message.get("role").text() == "model" { Role::Assistant } else { Role::User };
    Ok(Message { role, parts: parts(message)?, raw: message.raw() })
}

fn parts<'a>(holder: Value<'_, 'a>) -> Result<Vec<Part<'a>>, ReadError> {
    match holder.get("parts") {
        one if one.is_object() => Ok(vec![part(one)?]),
        list => each("parts", list, part),
    }
}

pub(crate) fn part<'a>(part: Value<'_, 'a>) -> Result<Part<'a>, ReadError> {
    let signature = part.any(&["thoughtSignature", "thought_signature"]).text();
    let call = part.any(&["functionCall", "function_call"]);
    let response = part.any(&["functionResponse", "function_response"]);
    let media = part.any(&["inlineData", "inline_data", "fileData", "file_data"]);
    let text = part.get("text");
    let content = if call.exists() {
        let arguments =
            if call.get("args").exists() { call.get("args").compact() } else { "{}".into() };
        Content::Call(Call {
            id: call.get("id").text(),
            name: call.get("name").text(),
            arguments: arguments.into(),
            signature,
            ..Call::default()
        })
    } else if response.exists() {
        Content::Result(result(response)?)
    } else if media.exists() {
        Content::Media(Media {
            mime: media.any(&["mimeType", "mime_type"]).text(),
            data: media.get("data").text(),
            url: media.any(&["fileUri", "file_uri"]).text(),
            detail: detail(part).into(),
        })
    } else if part.get("thought").is_true() || (!signature.is_empty() && text.text().is_empty()) {
        Content::Thinking { text: text.text(), opaque: signature }
    } else if text.exists() {
        return text_block(part, "text");
    } else {
        Content::Other {
            kind: part.fields().next().map(|(key, _)| key).unwrap_or_default(),
            link: part
                .any(&["toolCall", "tool_call", "toolResponse", "tool_response"])
                .get("id")
                .str(),
        }
    };
    whole(part, content)
}

/// A part's resolution, as a level or a number of tokens, and a video's frame rate.
fn detail(part: Value<'_, '_>) -> String {
    let asked = part.any(&["mediaResolution", "media_resolution"]);
    let tokens = asked.any(&["numTokens", "num_tokens"]).count();
    let level =
        tokens.map_or_else(|| asked.get("level").text().into(), |tokens| tokens.to_string());
    match part.any(&["videoMetadata", "video_metadata"]).get("fps") {
        rate if rate.exists() => format!("{level}@{}", rate.raw()),
        _ => level,
    }
}

/// A response is an object. One that only wraps a string is read as that string.
fn result<'a>(response: Value<'_, 'a>) -> Result<ToolResult<'a>, ReadError> {
    let body = response.get("response");
    let (text, slot) = match body.fields().take(2).collect::<Vec<_>>()[..] {
        [(_, only)] if only.is_string() => (only.text(), only.raw()),
        _ => (body.compact().into(), body.raw()),
    };
    let mut all = vec![Part { content: Content::Text(text), raw: "", slot }];
    all.extend(parts(response)?);
    for part in &mut all {
        // In a response, a document's pages are billed like images.
        if let Content::Media(media) = &mut part.content
            && media.detail.is_empty()
            && !media.mime.starts_with("video/")
        {
            media.detail = "high".into();
        }
    }
    let (id, name) = (response.get("id").text(), response.get("name").text());
    let is_error = body.get("error").exists();
    Ok(ToolResult { id, name, parts: all, is_error, ..ToolResult::default() })
}

pub(super) fn write(message: &Message<'_>) -> String {
    let role = if message.role == Role::Assistant { "model" } else { "user" };
    Object::new()
        .str("role", role)
        .raw("parts", array(message.parts.iter().filter_map(write_part)))
        .end()
}

pub(super) fn write_part(part: &Part<'_>) -> Option<String> {
    let named = |id: &str, name: &str| {
        if id.is_empty() { Object::new() } else { Object::new().str("id", id) }.str("name", name)
    };
    let object = match &part.content {
        _ if !part.raw.is_empty() => return Some(part.raw.into()),
        Content::Text(text) => Object::new().str("text", text),
        Content::Call(call) => {
            let object = Object::new().raw(
                "functionCall",
                named(&call.id, &call.name).raw("args", object_arguments(call)).end(),
            );
            if call.signature.is_empty() {
                object
            } else {
                object.str("thoughtSignature", &call.signature)
            }
        }
        Content::Result(result) => {
            let body = Object::new()
                .str(if result.is_error { "error" } else { "output" }, &joined(&result.parts));
            let media: Vec<_> = result
                .parts
                .iter()
                .filter(|part| part.as_text().is_none())
                .filter_map(write_part)
                .collect();
            let response = named(&result.id, &result.name).raw("response", body.end());
            Object::new().raw(
                "functionResponse",
                response.maybe("parts", (!media.is_empty()).then(|| array(media))).end(),
            )
        }
        Content::Media(media) => {
            let typed = Object::new().str("mimeType", &media.mime);
            match &*media.data {
                "" => Object::new().raw("fileData", typed.str("fileUri", &media.url).end()),
                data => Object::new().raw("inlineData", typed.str("data", data).end()),
            }
        }
        _ => return None,
    };
    Some(object.end())
}

/// Gives the request's own resolution to the media that name none.
pub(super) fn resolve_media(root: Value<'_, '_>, messages: &mut [Message<'_>]) {
    let config = settings(root).or(root.get("config"));
    let Some(level) = config.any(&["mediaResolution", "media_resolution"]).str() else { return };
    for part in messages.iter_mut().flat_map(|message| &mut message.parts) {
        let leaves = match &mut part.content {
            Content::Result(result) => &mut result.parts[..],
            _ => std::slice::from_mut(part),
        };
        for leaf in leaves {
            if let Content::Media(media) = &mut leaf.content
                && (media.detail.is_empty() || media.detail.starts_with('@'))
            {
                media.detail = format!("{level}{}", media.detail).into();
            }
        }
    }
}
