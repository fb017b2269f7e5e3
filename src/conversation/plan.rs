//! A fold as plain data, and the marks that it leaves in a request.

use serde::{Deserialize, Serialize};

use super::{Handle, Message, Role};

/// The edits that turn a history into a fitted one. Indices count from the end of the head.
///
/// The result is `before`, the record, `after`, and every message from `recent` on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// The fold point: nothing from here on went into the plan.
    pub point: usize,
    /// The first message that stays in its place.
    pub recent: usize,
    /// Earlier messages that stay, ahead of the record.
    pub before: Vec<usize>,
    /// Earlier messages that stay, behind the record.
    pub after: Vec<usize>,
    /// The text that stands for what went; empty if nothing did.
    pub record: String,
    pub cuts: Vec<Cut>,
    /// The length of the history when the plan was made. Thinking before this was produced under
    /// another prefix, or may have been.
    pub made_at: usize,
    /// What the host should be told about how the plan was made.
    pub notes: Vec<String>,
}

impl Plan {
    /// A user text that opens a new turn, for providers whose turns must open with thinking.
    pub const NEW_TURN: &str =
        "<ctxfold-note>The history above was folded. Continue.</ctxfold-note>";
}

/// Replaces one text, or one piece of media, in a message that stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cut {
    pub message: usize,
    /// The index among the message's [leaves](Message::leaves).
    pub leaf: usize,
    pub text: String,
}

impl Cut {
    const OPEN: &str = "[ctxfold cut ";
    const HANDLE: &str = "; original: handle ";

    /// The line that heads a cut text. `what` says what stood there.
    pub fn mark(what: &str, handle: Handle, recall_tool: Option<&str>) -> String {
        let tool = recall_tool.map(|tool| format!(", through the {tool} tool")).unwrap_or_default();
        format!("{}{what}{}{handle}{tool}]", Self::OPEN, Self::HANDLE)
    }

    /// The handle in the mark that heads `text`.
    pub fn handle(text: &str) -> Option<Handle> {
        let line = text.strip_prefix(Self::OPEN)?.lines().next()?;
        line.split_once(Self::HANDLE)?.1.split([',', ']']).next()?.parse().ok()
    }
}

/// The opening tag of a fold's record, which lets a later fold undo it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    pub handle: Handle,
    /// How many messages the record replaces.
    pub replaces: usize,
    /// How many of those stand behind it all the same.
    pub kept: usize,
}

impl Stamp {
    pub const OPEN: &str = "<ctxfold-record ";
    pub const CLOSE: &str = "</ctxfold-record>";

    pub fn tag(self) -> String {
        let Self { handle, replaces, kept } = self;
        format!("{}handle=\"{handle}\" replaces=\"{replaces}\" kept=\"{kept}\">", Self::OPEN)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut values = text.strip_prefix(Self::OPEN)?.split('"').skip(1).step_by(2);
        Some(Self {
            handle: values.next()?.parse().ok()?,
            replaces: values.next()?.parse().ok()?,
            kept: values.next()?.parse().ok()?,
        })
    }

    /// The record of an earlier fold and its index. It comes before the model's first word, where
    /// no tool output can stand.
    pub fn find(history: &[Message<'_>]) -> Option<(usize, Self)> {
        let opening = history.iter().take_while(|message| message.role != Role::Assistant);
        opening.enumerate().find_map(|(at, message)| {
            let text = message.parts.first().filter(|_| message.role == Role::User)?.as_text()?;
            Some((at, Self::parse(text)?))
        })
    }
}
