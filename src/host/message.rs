//! What a query streams. As JSON, the messages have the Claude Agent SDK's shapes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use crate::gate::Mode;
use crate::{Handle, Usage};

/// One item of a [`Query`](super::Query). A subagent's have the id of the call that started it as
/// their `parent_tool_use_id`.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// News from the host.
    System(System),
    /// A whole reply of the model.
    Assistant {
        /// Its text, thinking and calls.
        message: Turn,
        /// Set for a subagent.
        parent_tool_use_id: Option<String>,
    },
    /// The result of a call, or words that the host or a hook adds.
    User {
        /// What the model is given.
        message: Turn,
        /// Set for a subagent.
        parent_tool_use_id: Option<String>,
    },
    /// A part of a reply, if the options ask for them. After a retry the reply starts over.
    StreamEvent {
        /// The event as the provider sent it.
        event: Value,
        /// Set for a subagent.
        parent_tool_use_id: Option<String>,
    },
    /// The last message.
    Result(Outcome),
}

/// News from the host.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
#[non_exhaustive]
pub enum System {
    /// The first message.
    Init(Init),
    /// The history was folded for the next call.
    CompactBoundary {
        /// The fold.
        compact_metadata: Fold,
        /// Set for a subagent.
        parent_tool_use_id: Option<String>,
    },
    /// Something for a person to know, such as a retry or a server that did not start.
    Notice {
        /// One sentence.
        text: String,
    },
}

/// What a session starts with.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Init {
    /// Names the session, for [`Options::resume`](super::Options::resume).
    pub session_id: String,
    /// The folder that it works in.
    pub cwd: PathBuf,
    /// The model.
    pub model: String,
    /// The most input tokens in a request.
    pub budget: usize,
    /// The mode in force.
    #[serde(rename = "permissionMode")]
    pub permission_mode: Mode,
    /// The tools that the model can call.
    pub tools: Vec<String>,
    /// Every MCP server that is configured.
    pub mcp_servers: Vec<ServerState>,
    /// The subagents.
    pub agents: Vec<String>,
    /// The skills.
    pub skills: Vec<String>,
}

/// Whether an MCP server's tools are there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ServerState {
    /// The server's name.
    pub name: String,
    /// `connected`, `failed`, or `disabled` for one that is denied or not trusted.
    pub status: &'static str,
}

/// One fold of the history.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fold {
    /// Recalls the originals, in the scope that the session's id names.
    pub handle: Handle,
    /// The tokens of the whole history.
    pub pre_tokens: usize,
    /// The tokens that are sent.
    pub post_tokens: usize,
}

/// How a query ended.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Why it ended.
    pub subtype: Ending,
    /// False only for [`Ending::Success`].
    pub is_error: bool,
    /// The model's last words.
    pub result: String,
    /// What went wrong.
    pub errors: Vec<String>,
    /// The model's replies, the last one included and a subagent's not.
    pub num_turns: usize,
    /// The calls that the gate stopped, a subagent's too.
    pub permission_denials: Vec<Denial>,
    /// What the provider reported in all, for subagents too.
    #[serde(serialize_with = "as_billed")]
    pub usage: Usage,
    /// The time from start to end.
    pub duration_ms: u128,
    /// Names the session.
    pub session_id: String,
}

/// Why a query ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The model answered.
    Success,
    /// The model still had work to do after its last allowed turn.
    ErrorMaxTurns,
    /// The query failed, was interrupted or was stopped by a hook.
    ErrorDuringExecution,
}

/// A call that the gate stopped.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Denial {
    /// The tool.
    pub tool_name: String,
    /// The call.
    pub tool_use_id: String,
    /// Its arguments.
    pub tool_input: Value,
    /// The rule, hook or mode that stopped it.
    pub reason: String,
}

/// One message of the conversation, in Anthropic's form whichever endpoint is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Whose it is.
    pub role: Role,
    /// What it holds.
    pub content: Vec<Block>,
}

/// Whose a [`Turn`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The user's, a tool's or the host's.
    User,
    /// The model's.
    Assistant,
}

/// One part of a [`Turn`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Block {
    /// Words.
    Text {
        /// The words.
        text: String,
    },
    /// The model's reasoning.
    Thinking {
        /// As much of it as the provider shows.
        thinking: String,
        /// Anthropic's signature; empty from any other provider.
        #[serde(default)]
        signature: String,
    },
    /// A call of a tool.
    ToolUse(ToolUse),
    /// The answer to a call.
    ToolResult {
        /// The call's id.
        tool_use_id: String,
        /// A string, except where a tool search answers with Anthropic's references.
        content: Value,
        /// Whether the call failed or was denied.
        is_error: bool,
    },
    /// Any other block, which goes back to the provider as it came.
    #[serde(untagged)]
    Other(Value),
}

/// A call of a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolUse {
    /// Pairs it with its result.
    pub id: String,
    /// The tool.
    pub name: String,
    /// Its arguments; empty if they could not be read.
    pub input: Value,
    /// What a Chat Completions server wants back with the call, such as Gemini's signature.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub extra_content: Value,
}

impl Turn {
    /// Its text blocks, joined.
    pub fn text(&self) -> String {
        self.content.iter().filter_map(Block::text).collect()
    }

    /// Its calls.
    pub fn calls(&self) -> impl Iterator<Item = &ToolUse> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolUse(call) => Some(call),
            _ => None,
        })
    }

    pub(super) fn user(content: Vec<Block>) -> Self {
        Self { role: Role::User, content }
    }
}

impl Block {
    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text { text } = self { Some(text) } else { None }
    }

    pub(super) fn result(call: &ToolUse, answer: Result<Value, String>) -> Self {
        let (tool_use_id, is_error) = (call.id.clone(), answer.is_err());
        Self::ToolResult { tool_use_id, content: answer.unwrap_or_else(Value::from), is_error }
    }
}

fn as_billed<S: Serializer>(usage: &Usage, serializer: S) -> Result<S::Ok, S::Error> {
    let usage = json!({
        "input_tokens": usage.input.saturating_sub(usage.cached),
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
    });
    usage.serialize(serializer)
}
