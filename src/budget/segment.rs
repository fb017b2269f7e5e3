//! The kinds of content that tokens are spent on.

use std::fmt;
use std::str::FromStr;

/// A kind of content in the window.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Segment {
    /// The system prompt and the request's own framing.
    System,
    /// Tool definitions.
    ToolDefinitions,
    /// Instruction files and memory.
    Instructions,
    /// Texts that the host attaches.
    Attachments,
    /// What a person typed.
    User,
    /// Notifications and command output that a host sends as the user.
    Host,
    /// The model's replies.
    Assistant,
    /// The model's reasoning, readable or not.
    Thinking,
    /// The arguments of tool calls.
    ToolCalls,
    /// Tool results other than file reads.
    ToolResults,
    /// Tool results that show a file.
    FileReads,
    /// Images, documents and sound.
    Media,
    /// Summaries, and the record of a fold.
    Summary,
    /// What a session's reported usage shows and its recording does not.
    Unrecorded,
    /// Room for the reply. It is no part of the input's total.
    ReservedOutput,
}

impl Segment {
    const NAMES: [(Self, &str); 15] = [
        (Self::System, "system"),
        (Self::ToolDefinitions, "tool_definitions"),
        (Self::Instructions, "instructions"),
        (Self::Attachments, "attachments"),
        (Self::User, "user"),
        (Self::Host, "host"),
        (Self::Assistant, "assistant"),
        (Self::Thinking, "thinking"),
        (Self::ToolCalls, "tool_calls"),
        (Self::ToolResults, "tool_results"),
        (Self::FileReads, "file_reads"),
        (Self::Media, "media"),
        (Self::Summary, "summary"),
        (Self::Unrecorded, "unrecorded"),
        (Self::ReservedOutput, "reserved_output"),
    ];

    /// The name in reports and on the command line.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is no segment's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown segment `{0}`: expected one of {names}", names = Segment::NAMES.map(|(_, name)| name).join(", "))]
pub struct SegmentError(String);

impl FromStr for Segment {
    type Err = SegmentError;

    fn from_str(text: &str) -> Result<Self, SegmentError> {
        let wanted = text.to_ascii_lowercase().replace('-', "_");
        let found = Self::NAMES.into_iter().find(|(_, name)| *name == wanted);
        found.map(|(segment, _)| segment).ok_or_else(|| SegmentError(text.into()))
    }
}
