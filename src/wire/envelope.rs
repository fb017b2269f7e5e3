//! Writes what stands around the messages: model, system prompt, tools and settings.

use std::borrow::Cow;

use foldhash::HashSet;

use super::{Format, anthropic, gemini, responses};
use crate::conversation::{Conversation, Family, Lineage, Tally, Tool, ToolChoice, joined};
use crate::json::{Document, Object, Value, array, quote};

/// Anthropic requires an output limit.
const DEFAULT_MAX_OUTPUT: usize = 4096;
const NO_PARAMETERS: &str = r#"{"type":"object","properties":{}}"#;
/// The parameters of a tool that took free text.
const FREE_TEXT: &str = r#"{"type":"object","properties":{"input":{"type":"string"}}}"#;

/// Fields that the neutral model carries, in any format's spelling.
const CARRIED: &str = "model messages input contents system instructions systemInstruction \
    system_instruction tools tool_choice toolConfig tool_config max_tokens max_completion_tokens \
    max_output_tokens maxOutputTokens generationConfig generation_config functions function_call";

/// The whole request. `source` is the request that it was converted from, if there is one.
pub(super) fn write(
    conversation: &Conversation<'_>,
    source: Option<Value<'_, '_>>,
    to: Format,
    model: Lineage,
    tally: &mut Tally,
) -> String {
    let Conversation { system, options, .. } = conversation;
    let system = Some(system).filter(|parts| !parts.is_empty());
    let messages = conversation.messages.iter().flat_map(|message| to.write(message));
    let tools = tools(conversation, to, tally);
    let choice = tools.as_ref().and_then(|_| tool_choice(&options.tool_choice, to));
    let limit = options.max_output.map(|tokens| tokens.to_string());
    // Gemini's model is in the URL. A name from another family would only mislead the count.
    let name = conversation
        .model
        .as_deref()
        .filter(|_| to != Format::Gemini || model.family == Family::Gemini);
    let start = Object::new().maybe("model", name.map(quote));
    let sampling = source.map(|root| sampling(root, to, model, tally)).unwrap_or_default();
    let settings =
        |object: Object| sampling.iter().fold(object, |object, (key, json)| object.raw(key, json));
    let object = match to {
        Format::Anthropic => settings(start)
            .raw("max_tokens", limit.unwrap_or(DEFAULT_MAX_OUTPUT.to_string()))
            .maybe("system", system.map(|parts| anthropic::write_blocks(parts))),
        Format::OpenAiChat => settings(start).maybe("max_completion_tokens", limit),
        Format::OpenAiResponses => settings(start)
            .maybe("max_output_tokens", limit)
            .maybe("instructions", system.map(|parts| quote(&joined(parts)))),
        Format::Gemini => {
            let config = Some(settings(Object::new()).maybe("maxOutputTokens", limit).end())
                .filter(|json| json != "{}");
            let parts = system.map(|parts| array(parts.iter().filter_map(gemini::write_part)));
            start.maybe("generationConfig", config).maybe(
                "systemInstruction",
                parts.map(|parts| Object::new().raw("parts", parts).end()),
            )
        }
    };
    let choice_key = if to == Format::Gemini { "toolConfig" } else { "tool_choice" };
    object.maybe("tools", tools).maybe(choice_key, choice).list(to.list_name(), messages).end()
}

/// The sampling settings that both formats have, in the spelling of `to`. The rest is reported.
fn sampling(
    root: Value<'_, '_>,
    to: Format,
    model: Lineage,
    tally: &mut Tally,
) -> Vec<(&'static str, String)> {
    let fixed = model.since(Family::Claude, 4, 7);
    let mut kept = Vec::new();
    for (key, value) in root.fields().chain(gemini::settings(root).fields()) {
        // One name for each format, in the order of `Format::ALL`.
        let names = match &*key {
            _ if CARRIED.split(' ').any(|name| name == key) || !value.exists() => continue,
            "temperature" if !fixed => ["temperature"; 4],
            "top_p" | "topP" if !fixed => ["top_p", "top_p", "top_p", "topP"],
            "stop" | "stop_sequences" | "stopSequences" => {
                ["stop_sequences", "stop", "", "stopSequences"]
            }
            "stream" => ["stream", "stream", "stream", ""],
            _ => [""; 4],
        };
        match names[to as usize] {
            "" => tally.add(format!("`{key}` fields left out, which are not carried over to {to}")),
            "temperature"
                if to == Format::Anthropic && value.raw().parse().is_ok_and(|it: f64| it > 1.0) =>
            {
                tally.add("`temperature` fields lowered to 1, the most that anthropic takes");
                kept.push(("temperature", "1".into()));
            }
            name if name.starts_with("stop") && value.is_string() => {
                kept.push((name, array([value.raw()])))
            }
            name => kept.push((name, value.compact())),
        }
    }
    kept
}

fn tools(conversation: &Conversation<'_>, to: Format, tally: &mut Tally) -> Option<String> {
    let mut names = HashSet::default();
    let write = |tool: Tool<'_>| {
        let schema = match (&tool.schema, &*tool.kind) {
            (Some(schema), _) => {
                Document::parse(schema).map_or(schema.clone(), |it| json_schema(it.root()))
            }
            (None, "" | "function") => NO_PARAMETERS.into(),
            (None, "custom") => FREE_TEXT.into(),
            (None, _) => {
                tally.add("provider's own tools left out");
                return None;
            }
        };
        if !names.insert(tool.name.to_string()) {
            tally.add("tools left out because another has their name");
            return None;
        }
        Some(to.tool(&tool.name, &tool.description, &schema))
    };
    let tools: Vec<_> = conversation.tools.iter().flat_map(members).filter_map(write).collect();
    let list = (!tools.is_empty()).then(|| array(tools))?;
    Some(if to == Format::Gemini {
        array([Object::new().raw("functionDeclarations", list).end()])
    } else {
        list
    })
}

/// The tools in a namespace, or else the tool itself.
fn members<'a>(tool: &Tool<'a>) -> Vec<Tool<'a>> {
    let inside = || responses::tools(Document::parse(tool.raw).ok()?.root()).ok();
    (tool.kind == "namespace").then(inside).flatten().unwrap_or_else(|| vec![tool.clone()])
}

/// Gemini's own schemas spell their types in capitals, which JSON Schema does not allow.
fn json_schema(node: Value<'_, '_>) -> String {
    if node.is_array() {
        return array(node.items().map(json_schema));
    }
    if !node.is_object() {
        return node.raw().into();
    }
    let field = |all: Object, (key, value): (Cow<'_, str>, Value<'_, '_>)| match &*value.text() {
        "OBJECT" | "ARRAY" | "STRING" | "NUMBER" | "INTEGER" | "BOOLEAN" | "NULL"
            if key == "type" =>
        {
            all.raw(&key, value.raw().to_ascii_lowercase())
        }
        _ => all.raw(&key, json_schema(value)),
    };
    node.fields().fold(Object::new(), field).end()
}

impl Format {
    /// A function tool's definition; for Gemini, one element of `functionDeclarations`.
    pub(crate) fn tool(self, name: &str, description: &str, schema: &str) -> String {
        let named = |object: Object| object.str("name", name).str("description", description);
        let tool = match self {
            Self::Anthropic => named(Object::new()).raw("input_schema", schema),
            Self::OpenAiChat => Object::typed("function")
                .raw("function", named(Object::new()).raw("parameters", schema).end()),
            // Responses defaults to strict schemas, which most are not.
            Self::OpenAiResponses => {
                named(Object::typed("function")).raw("parameters", schema).raw("strict", "false")
            }
            Self::Gemini => named(Object::new()).raw("parametersJsonSchema", schema),
        };
        tool.end()
    }
}

fn tool_choice(choice: &ToolChoice<'_>, to: Format) -> Option<String> {
    let calling = |mode: &str, name: Option<&str>| {
        let config = Object::new()
            .str("mode", mode)
            .maybe("allowedFunctionNames", name.map(|name| array([quote(name)])));
        Object::new().raw("functionCallingConfig", config.end()).end()
    };
    Some(match (choice, to) {
        (ToolChoice::Auto, _) => return None,
        (ToolChoice::None, Format::Anthropic) => Object::typed("none").end(),
        (ToolChoice::Any, Format::Anthropic) => Object::typed("any").end(),
        (ToolChoice::Named(name), Format::Anthropic) => {
            Object::typed("tool").str("name", name).end()
        }
        (ToolChoice::None, Format::Gemini) => calling("NONE", None),
        (ToolChoice::Any, Format::Gemini) => calling("ANY", None),
        (ToolChoice::Named(name), Format::Gemini) => calling("ANY", Some(name)),
        (ToolChoice::None, _) => quote("none"),
        (ToolChoice::Any, _) => quote("required"),
        (ToolChoice::Named(name), Format::OpenAiChat) => {
            Object::typed("function").raw("function", Object::new().str("name", name).end()).end()
        }
        (ToolChoice::Named(name), _) => Object::typed("function").str("name", name).end(),
    })
}
