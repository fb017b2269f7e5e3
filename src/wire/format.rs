//! The four wire formats, and how to tell them apart.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{ReadError, anthropic, chat, gemini, responses};
use crate::conversation::{Family, Lineage, Message, Role};
use crate::json::Value;

/// A provider's request format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Format {
    /// Anthropic Messages.
    #[serde(rename = "anthropic")]
    Anthropic,
    /// OpenAI Chat Completions.
    #[serde(rename = "openai-chat")]
    OpenAiChat,
    /// OpenAI Responses.
    #[serde(rename = "openai-responses")]
    OpenAiResponses,
    /// Gemini `generateContent`.
    #[serde(rename = "gemini")]
    Gemini,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 4] =
        [Self::Anthropic, Self::OpenAiChat, Self::OpenAiResponses, Self::Gemini];

    /// The name that [`FromStr`] and `--to` take.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::Gemini => "gemini",
        }
    }

    pub(crate) fn list_name(self) -> &'static str {
        match self {
            Self::Anthropic | Self::OpenAiChat => "messages",
            Self::OpenAiResponses => "input",
            Self::Gemini => "contents",
        }
    }

    /// The request's messages. A bare list is its own.
    pub(super) fn list<'d, 'a>(self, root: Value<'d, 'a>) -> Value<'d, 'a> {
        if root.is_array() { root } else { root.get(self.list_name()) }
    }

    pub(crate) fn message<'a>(self, message: Value<'_, 'a>) -> Result<Message<'a>, ReadError> {
        match self {
            Self::Anthropic => anthropic::message(message),
            Self::OpenAiChat => chat::message(message),
            Self::OpenAiResponses => responses::item(message),
            Self::Gemini => gemini::message(message),
        }
    }

    /// The message as this format's list elements, of which there may be several.
    pub(crate) fn write(self, message: &Message<'_>) -> Vec<String> {
        match self {
            _ if !message.raw.is_empty() => vec![message.raw.into()],
            Self::Anthropic => vec![anthropic::write(message)],
            Self::OpenAiChat => chat::write(message),
            Self::OpenAiResponses => responses::write(message),
            Self::Gemini => vec![gemini::write(message)],
        }
    }

    pub(crate) fn user_text(self, text: &str) -> String {
        self.write(&Message::text(Role::User, text)).concat()
    }

    pub(crate) fn detect(root: Value<'_, '_>) -> Result<Self, ReadError> {
        let has = |key| root.get(key).exists();
        if root.is_array() || has("messages") {
            Ok(Self::of_messages(root))
        } else if has("contents") {
            Ok(Self::Gemini)
        } else if has("input") || has("previous_response_id") {
            Ok(Self::OpenAiResponses)
        } else {
            let cause = "expected a request with `messages`, `input` or `contents`, a list of messages, or a recorded session";
            Err(ReadError::shape("top level", cause))
        }
    }

    fn of_messages(root: Value<'_, '_>) -> Self {
        let list = Self::OpenAiChat.list(root);
        let by_message =
            list.items().find_map(|message| Self::of_message(message, root.is_array()));
        let tool = |key| root.get("tools").items().any(|tool| tool.get(key).exists());
        let opens_with_system =
            list.items().take(1).any(|first| super::role(first) == Ok(Role::System));
        let claude = Lineage::of(&root.get("model").text()).family == Family::Claude;
        match by_message {
            Some(format) => format,
            None if root.get("system").exists() || tool("input_schema") => Self::Anthropic,
            None if tool("function") || opens_with_system => Self::OpenAiChat,
            None if claude && root.get("max_tokens").exists() => Self::Anthropic,
            None => Self::OpenAiChat,
        }
    }

    /// The format that a message gives away, if it does. Only a bare list can be in any of the four.
    fn of_message(message: Value<'_, '_>, bare: bool) -> Option<Self> {
        let kind = message.get("type").text();
        let is_item = kind.contains('_') || kind == "reasoning" || kind == "compaction";
        match &*message.get("role").text() {
            _ if bare && message.get("parts").exists() => Some(Self::Gemini),
            _ if bare && is_item => Some(Self::OpenAiResponses),
            "tool" | "function" => Some(Self::OpenAiChat),
            _ if message.get("tool_calls").exists() => Some(Self::OpenAiChat),
            _ => {
                message.get("content").items().find_map(|block| match &*block.get("type").text() {
                    "image_url" | "file" | "input_audio" | "refusal" => Some(Self::OpenAiChat),
                    "input_text" | "output_text" | "input_image" | "input_file" if bare => {
                        Some(Self::OpenAiResponses)
                    }
                    "tool_use" | "tool_result" | "thinking" | "redacted_thinking" | "image" => {
                        Some(Self::Anthropic)
                    }
                    "document" | "server_tool_use" | "compaction" => Some(Self::Anthropic),
                    _ => None,
                })
            }
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is no format's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown format `{0}`: expected anthropic, openai-chat, openai-responses or gemini")]
pub struct FormatError(String);

impl FromStr for Format {
    type Err = FormatError;

    fn from_str(name: &str) -> Result<Self, FormatError> {
        let found = Self::ALL.into_iter().find(|format| format.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| FormatError(name.into()))
    }
}
