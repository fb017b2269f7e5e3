//! The edits of a fit, each with its reason.

use std::fmt;
use std::ops::Range;

use similar::{Algorithm, DiffTag, TextDiff, capture_diff_slices};

use super::Fitted;
use crate::conversation::{Content, Conversation, Hash, Hasher, Message, Part, Plan, Role, joined};
use crate::wire::{ReadError, Request};

/// How much of a folded message is shown.
const PREVIEW_CHARS: usize = 100;
const MENDED: &str = "mended, since the provider would refuse it";

/// One difference between a request and its fitted form. It displays as a hunk of a diff.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// Where it is in the request as it came, such as `messages[3..40]`.
    pub place: String,
    /// Why it was made.
    pub reason: String,
    /// Lines that start with `-`, `+` or a space. A message that went is one shortened line.
    pub diff: String,
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@@ {} @@ {}\n{}", self.place, self.reason, self.diff)
    }
}

impl Fitted {
    /// The edits that turned `request`, the text that was fitted, into this result.
    pub fn explain(&self, request: &str) -> Result<Vec<Edit>, ReadError> {
        let before = Request::parse(request.trim_start_matches('\u{feff}'), Some(self.format))?;
        let after = Request::parse(&self.body, Some(self.format))?;
        let (old, new) = (&before.conversation.messages, &after.conversation.messages);
        let mut edits = Vec::new();
        let mut add = |place: String, reason: String, diff: String| {
            edits.extend((!diff.is_empty()).then_some(Edit { place, reason, diff }));
        };
        let list = self.format.list_name();
        let place = |range: &Range<usize>| match range.len() {
            1 => format!("{list}[{}]", range.start),
            _ => format!("{list}[{range:?}]"),
        };
        let tools = changes(&tools(&before.conversation), &tools(&after.conversation));
        add("tools".into(), "definitions wait until a search loads them".into(), tools);
        // The plan counts from the originals, which a request that was mended or folded before
        // no longer matches. So the messages are lined up, and the plan gives the reasons.
        let [old_ids, new_ids] = [old, new].map(|all| all.iter().map(identity).collect::<Vec<_>>());
        for op in capture_diff_slices(Algorithm::Patience, &old_ids, &new_ids) {
            let (tag, gone, came) = op.as_tag_tuple();
            if tag == DiffTag::Equal {
                for (at, kept) in gone.zip(&new[came]).filter(|(at, kept)| old[*at].raw != kept.raw)
                {
                    let diff = changes(&shown(&old[at]), &shown(kept));
                    add(place(&(at..at + 1)), self.why_changed(&old[at], kept), diff);
                }
                continue;
            }
            add(place(&gone), self.why_gone(), old[gone.clone()].iter().map(preview).collect());
            for message in &new[came] {
                let diff = shown(message).lines().map(|line| format!("+{line}\n")).collect();
                add(format!("before {list}[{}]", gone.end), self.why_added(message), diff);
            }
        }
        Ok(edits)
    }

    fn why_gone(&self) -> String {
        self.fold.as_ref().map_or(MENDED.into(), |fold| {
            format!(
                "folded to fit {} tokens; handle {} returns the originals",
                self.budget, fold.handle
            )
        })
    }

    fn why_changed(&self, old: &Message<'_>, new: &Message<'_>) -> String {
        self.cut_in(new).unwrap_or_else(|| match old.has_thinking() && !new.has_thinking() {
            true => "thinking stripped, since it is bound to the history before the fold".into(),
            false => MENDED.into(),
        })
    }

    fn why_added(&self, message: &Message<'_>) -> String {
        let text = joined(&message.parts);
        match (&self.plan, &self.fold) {
            (Some(plan), Some(_)) if plan.record == text => "the record of what was folded".into(),
            (Some(plan), None) if plan.record == text => "documents that the host supplies".into(),
            _ if text == Plan::NEW_TURN => {
                "opens a turn, since the last one lost its thinking".into()
            }
            _ => self.cut_in(message).unwrap_or(MENDED.into()),
        }
    }

    /// The mark of the plan's cut in `message`, which says what went and why.
    fn cut_in(&self, message: &Message<'_>) -> Option<String> {
        let mut cuts = self.plan.iter().flat_map(|plan| &plan.cuts);
        let cut =
            cuts.find(|cut| message.leaves().any(|leaf| leaf.as_text() == Some(&cut.text)))?;
        Some(
            cut.text.lines().next()?.trim_matches(['[', ']']).trim_start_matches("ctxfold ").into(),
        )
    }
}

/// What stays the same when a message's results are cut or its thinking is stripped.
fn identity(message: &Message<'_>) -> Hash {
    let add = |all: Hasher, part: &Part<'_>| match &part.content {
        Content::Thinking { .. } => all,
        Content::Result(result) => all.text(&result.id).text(&result.name),
        _ => all.part(part),
    };
    message.parts.iter().fold(Hasher::default().number(message.role as usize), add).0
}

fn shown(message: &Message<'_>) -> String {
    let line = |part: &Part<'_>| match &part.content {
        Content::Text(text) | Content::Compaction { text, .. } => format!("{text}\n"),
        Content::Thinking { text, .. } => format!("(thinking) {text}\n"),
        Content::Call(call) => format!("{} {}\n", call.name, call.arguments),
        Content::Media(media) => format!("({})\n", media.mime),
        _ => format!("{}\n", part.raw),
    };
    message.leaves().map(line).collect()
}

fn preview(message: &Message<'_>) -> String {
    let speaker = match message.role {
        Role::System => "system",
        Role::Assistant => "assistant",
        Role::User if message.has_result() => "tool",
        Role::User => "user",
    };
    let text = shown(message);
    let mut chars = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let start: String = chars.by_ref().take(PREVIEW_CHARS).collect();
    format!("-{speaker}:{start}{}\n", if chars.next().is_some() { "…" } else { "" })
}

fn tools(conversation: &Conversation<'_>) -> String {
    let loaded = conversation.tools.iter().filter(|tool| !tool.deferred);
    loaded.map(|tool| format!("{}\n", tool.name)).collect()
}

fn changes(old: &str, new: &str) -> String {
    let diff =
        TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    let ops = diff.grouped_ops(1).concat();
    let lines = ops.iter().flat_map(|op| diff.iter_changes(op));
    lines.map(|line| format!("{}{}", line.tag(), line.value())).collect()
}
