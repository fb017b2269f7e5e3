//! Tools: the host's own, the caller's and those of MCP servers are all one type.

mod bash;
mod files;
mod grep;
mod skill;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::ToolUse;
use super::agent::Agent;
use crate::Recall;
use crate::recall::NO_MATCH;
use crate::tools::Deferral;
pub(super) use bash::child;
pub(super) use files::Seen;
pub(super) use skill::{Skills, skills};

/// The built-in tools. The tool search is there whenever definitions are deferred.
pub(super) const NAMES: [&str; 9] = [
    "Read",
    "Grep",
    "Write",
    "Edit",
    "Bash",
    Recall::TOOL_NAME,
    "Skill",
    "Agent",
    Deferral::TOOL_NAME,
];
/// The longest name that every provider takes.
const LONGEST_NAME: usize = 64;

/// What a tool returns. The text of an error goes to the model as an error result.
pub type ToolOutput = Result<String, Box<dyn std::error::Error + Send + Sync>>;

type Handler = dyn Fn(&Agent<'_>, &ToolUse) -> ToolOutput + Send + Sync;

/// A tool that runs in this process.
#[derive(Clone)]
pub struct Tool {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) schema: Value,
    pub(super) is_read_only: bool,
    pub(super) handler: Arc<Handler>,
}

impl Tool {
    /// A tool whose arguments follow the JSON `schema`. They reach `handler` as an `A`, which may be
    /// a plain [`Value`]; those that are no `A` give an error result, as does a panic.
    pub fn new<A: DeserializeOwned>(
        name: &str,
        description: &str,
        schema: Value,
        handler: impl Fn(A) -> ToolOutput + Send + Sync + 'static,
    ) -> Self {
        Self::of_agent(name, description, schema, move |_, call| handler(arguments(call)?))
    }

    /// Lets calls of this tool run side by side with other such calls. It grants nothing.
    pub fn read_only(mut self) -> Self {
        self.is_read_only = true;
        self
    }

    pub(super) fn of_agent(
        name: &str,
        description: &str,
        mut schema: Value,
        handler: impl Fn(&Agent<'_>, &ToolUse) -> ToolOutput + Send + Sync + 'static,
    ) -> Self {
        // One schema that a provider refuses would fail every request.
        if !schema.is_object() {
            schema = json!({});
        }
        schema["type"] = "object".into();
        if !schema["properties"].is_object() {
            schema["properties"] = json!({});
        }
        let (name, description) = (name.into(), description.into());
        Self { name, description, schema, is_read_only: false, handler: Arc::new(handler) }
    }

    /// The name that the model sees. Rules and hooks get the whole one.
    pub(super) fn alias(&self) -> String {
        plain_name(&self.name)
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}

pub(super) fn built_in(skills: &Skills) -> Vec<Tool> {
    let schema = serde_json::from_str(Recall::TOOL_SCHEMA).unwrap_or_default();
    let recall =
        Tool::of_agent(Recall::TOOL_NAME, Recall::TOOL_DESCRIPTION, schema, |agent, call| {
            let (window, request) = (&agent.window, agent.request.text());
            let mut recall = Recall::from_arguments(&call.input.to_string())?;
            let (None, Some(query)) = (recall.handle, recall.query.clone()) else {
                return Ok(window.recall(request, &recall)?);
            };
            // What was sliced from a result is in the archive, and not in the history.
            recall.budget = recall.budget.map(|tokens| tokens / 2);
            let sliced = window.search_archive(&query, Some(&agent.shelf()), recall.budget)?;
            let mut answers = vec![window.recall(request, &recall)?, sliced];
            answers.retain(|answer| answer != NO_MATCH);
            Ok(if answers.is_empty() { NO_MATCH.into() } else { answers.join("\n\n") })
        });
    let always = [files::read(), grep::tool(), files::write(), files::edit(), bash::tool()];
    always.into_iter().chain([recall.read_only()]).chain(skill::tool(skills)).collect()
}

/// Answers the tool search, whose definition the window writes itself.
pub(super) fn search() -> Tool {
    let tool = Tool::of_agent(Deferral::TOOL_NAME, "", Value::Null, |agent, call| {
        let found = agent.window.search_tools(agent.request.text(), &call.input.to_string())?;
        Ok(found.message(&call.id))
    });
    tool.read_only()
}

/// The result in the search's `message`: references, which spare the cached prefix, or else text.
pub(super) fn found_tools(message: &str) -> Value {
    let message: Value = serde_json::from_str(message).unwrap_or_default();
    message.pointer("/content/0/content").unwrap_or(&message["content"]).clone()
}

/// The text of an output that is a string, a list of MCP's blocks or any other JSON.
pub(super) fn text_of(output: &Value) -> String {
    let block = |block: &Value| {
        let held = block.get("resource").unwrap_or(block);
        match (held["text"].as_str(), held["mimeType"].as_str()) {
            (Some(text), _) => text.into(),
            (None, Some(kind)) if block["type"] != "resource_link" => {
                format!("[{kind} content left out: this host passes text only]")
            }
            _ => block.as_str().map_or_else(|| block.to_string(), Into::into),
        }
    };
    let blocks = output.as_array().map_or(std::slice::from_ref(output), Vec::as_slice);
    blocks.iter().map(block).collect::<Vec<String>>().join("\n")
}

/// Whether `pattern` is the tool's `name`, its server's, or a start of it followed by `*`.
pub(super) fn selects(pattern: &str, name: &str) -> bool {
    let is_server =
        || pattern.matches("__").count() == 1 && name.starts_with(&format!("{pattern}__"));
    pattern == name
        || is_server()
        || pattern.strip_suffix('*').is_some_and(|it| name.starts_with(it))
}

/// `name` in the characters that providers take.
pub(super) fn plain_characters(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// `name` as every provider takes it. One that is too long ends in a hash.
pub(super) fn plain_name(name: &str) -> String {
    let name = plain_characters(name);
    if name.len() <= LONGEST_NAME {
        return name;
    }
    let hash = xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32;
    format!("{}_{hash:08x}", &name[..LONGEST_NAME - 9])
}

pub(super) fn arguments<A: DeserializeOwned>(call: &ToolUse) -> Result<A, String> {
    A::deserialize(&call.input).map_err(|error| format!("The arguments are wrong: {error}."))
}

/// The schema of arguments that each have a name, a type and perhaps a description. The first
/// `required` of them must be given.
pub(super) fn schema(required: usize, arguments: &[(&str, &str, &str)]) -> Value {
    let property = |&(name, kind, about): &(&str, &str, &str)| match about {
        "" => (name.to_owned(), json!({"type": kind})),
        _ => (name.to_owned(), json!({"type": kind, "description": about})),
    };
    json!({
        "type": "object",
        "properties": arguments.iter().map(property).collect::<Value>(),
        "required": arguments.iter().take(required).map(|it| it.0).collect::<Value>(),
    })
}
