//! The tool that a host gives its model, so that it can recall for itself.

use super::Recall;
use crate::conversation::Tool;
use crate::json::Document;
use crate::wire::Format;

/// The size of an answer to the model.
const TOOL_BUDGET: usize = 4000;

impl Recall {
    /// The tool's name.
    pub const TOOL_NAME: &str = "recall";
    /// What the model is told about the tool.
    pub const TOOL_DESCRIPTION: &str = "Get back text that was folded or cut out of this conversation. Give a query, a handle, or both.";
    /// The JSON schema of the tool's arguments.
    pub const TOOL_SCHEMA: &str = r#"{"type":"object","properties":{"query":{"type":"string","description":"Words to search for"},"handle":{"type":"string","description":"From a mark, such as 0123456789abcdef.12"},"lines":{"type":"string","description":"A range such as 40-80"}}}"#;

    /// The tool's definition as JSON; for Gemini, one element of `functionDeclarations`.
    pub fn tool(format: Format) -> String {
        format.tool(Self::TOOL_NAME, Self::TOOL_DESCRIPTION, Self::TOOL_SCHEMA)
    }

    /// Reads the arguments of the model's call. The error is worded for the model.
    pub fn from_arguments(json: &str) -> Result<Self, String> {
        let document = Document::parse(json)
            .map_err(|error| format!("The arguments are not JSON: {error}"))?;
        let field = |key| document.root().get(key).str().filter(|text| !text.trim().is_empty());
        let recall = Self {
            handle: field("handle")
                .map(|handle| handle.parse())
                .transpose()
                .map_err(|error| format!("{error}"))?,
            lines: field("lines").map(|lines| Self::parse_lines(&lines)).transpose()?,
            query: field("query").map(Into::into),
            budget: Some(TOOL_BUDGET),
        };
        if recall.handle.is_none() && recall.query.is_none() {
            Err("Give a query or a handle.".into())
        } else {
            Ok(recall)
        }
    }

    /// Parses `40-80`, `40-` or `40`.
    pub(crate) fn parse_lines(text: &str) -> Result<std::ops::RangeInclusive<usize>, String> {
        let (first, last) = text.split_once(['-', ':', ',']).unwrap_or((text, text));
        let last = if last.trim().is_empty() { Ok(usize::MAX) } else { last.trim().parse() };
        match (first.trim().parse(), last) {
            (Ok(first), Ok(last)) if 0 < first && first <= last => Ok(first..=last),
            _ => Err(format!("`{text}` is not a range of lines such as 40-80")),
        }
    }
}

/// Whether a tool's name, or a label that starts with it, is this tool's, directly or through MCP.
pub(super) fn is_recall(label: &str) -> bool {
    label.split(' ').next().and_then(|name| name.rsplit("__").next()) == Some(Recall::TOOL_NAME)
}

/// The name under which a request offers this tool, if it does.
pub(crate) fn name_in<'t>(tools: &'t [Tool<'_>]) -> Option<&'t str> {
    let takes_handle =
        |tool: &Tool<'_>| tool.schema.as_ref().is_some_and(|schema| schema.contains("\"handle\""));
    tools.iter().find(|tool| is_recall(&tool.name) && takes_handle(tool)).map(|tool| &*tool.name)
}
