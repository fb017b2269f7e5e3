//! Finds originals again: by handle, by line range and by search.

mod passages;
mod tool;

use std::borrow::Cow;
use std::ops::RangeInclusive;

pub(crate) use passages::search;
pub(crate) use tool::name_in;

use crate::conversation::{
    Calls, Content, Handle, Message, Part, Role, Voice, items, joined, voices,
};
use crate::json::array;
use crate::slice::Slicer;
use crate::tokens::Counter;
use crate::wire::Format;

/// The size of a search's answer when the caller sets none.
pub(crate) const SEARCH_BUDGET: usize = 2000;
pub(crate) const NO_MATCH: &str = "Nothing in the originals matches.";

/// What to recall. With neither lines, a query nor a budget, the answer is the exact original.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recall {
    /// The original to read, or to search in. Without one, a search covers the whole conversation.
    pub handle: Option<Handle>,
    /// Lines of the original, counted from 1.
    pub lines: Option<RangeInclusive<usize>>,
    /// Words to look for.
    pub query: Option<String>,
    /// The most tokens to return.
    pub budget: Option<usize>,
}

impl Recall {
    /// Asks for the whole original behind `handle`.
    pub fn handle(handle: Handle) -> Self {
        Self { handle: Some(handle), ..Self::default() }
    }

    /// Asks for the passages that best match `query`.
    pub fn search(query: &str) -> Self {
        Self { query: Some(query.into()), ..Self::default() }
    }

    /// Answers from `history`, whose own handle is `whole`. `None` if it has no such item.
    pub(crate) fn answer(
        &self,
        history: &[Message<'_>],
        format: Format,
        whole: Handle,
        counter: &dyn Counter,
    ) -> Option<String> {
        let texts = || readable(history, whole);
        match (self.handle.and_then(|handle| handle.item), &self.query) {
            (Some(item), _) => {
                let (_, _, part) = items(history).nth(item.checked_sub(1)?)?;
                let exact = self.budget.is_none()
                    && part.leaves().iter().any(|leaf| leaf.as_text().is_none());
                Some(self.excerpt(
                    &if exact && !matches!(part.content, Content::Call(_)) {
                        part.raw.into()
                    } else {
                        text(part)
                    },
                    counter,
                ))
            }
            (None, Some(query)) => Some(passages::search(
                &texts(),
                query,
                self.budget.unwrap_or(SEARCH_BUDGET),
                counter,
            )),
            (None, None) if self.budget.is_none() && self.lines.is_none() => {
                Some(array(history.iter().flat_map(|message| format.write(message))))
            }
            (None, None) => {
                let listing: String = texts()
                    .iter()
                    .map(|item| format!("#{} {}:\n{}\n", item.number(), item.source, item.text))
                    .collect();
                Some(self.excerpt(&listing, counter))
            }
        }
    }

    /// The part of one text that is asked for.
    pub(crate) fn excerpt(&self, text: &str, counter: &dyn Counter) -> String {
        let asked = self.lines.as_ref().map_or(text.into(), |lines| {
            let numbered = text.split_inclusive('\n').zip(1..).take(*lines.end());
            Cow::Owned(
                numbered
                    .filter(|(_, number)| lines.contains(number))
                    .map(|(line, _)| line)
                    .collect(),
            )
        });
        let budget = self.budget.or(self.query.as_ref().map(|_| SEARCH_BUDGET));
        match budget.filter(|&budget| counter.count_up_to(&asked, budget).is_none()) {
            None => asked.into(),
            Some(budget) => match (&self.query, &self.lines) {
                (Some(query), _) => Slicer::new(counter).query(query).slice(&asked, budget).text,
                (None, Some(lines)) => page(&asked, *lines.start(), budget, counter),
                (None, None) => page(text, 1, budget, counter),
            },
        }
    }
}

/// The start of `text`, whose first line is number `first`, and a note on where to read on.
fn page(text: &str, first: usize, budget: usize, counter: &dyn Counter) -> String {
    const NOTE_TOKENS: usize = 30;
    let start = counter.prefix(text, budget.saturating_sub(NOTE_TOKENS));
    let last = first.max(1) - 1 + text.lines().count();
    let page = match start.rfind('\n') {
        Some(end) => format!(
            "{}\n[lines {}-{last} follow]",
            &start[..end],
            first.max(1) + start.matches('\n').count()
        ),
        None => format!("{start}\n[this line goes on; give a query to find a part of it]"),
    };
    counter.prefix(&page, budget).into()
}

/// An item of a history as text.
pub(crate) struct Readable<'h> {
    pub handle: Handle,
    /// The index of its message.
    pub message: usize,
    /// Set where a search covers more than one conversation.
    pub conversation: Option<&'h str>,
    pub source: Cow<'h, str>,
    pub text: Cow<'h, str>,
}

impl Readable<'_> {
    pub fn number(&self) -> usize {
        self.handle.item.unwrap_or_default()
    }
}

fn text<'h>(part: &'h Part<'_>) -> Cow<'h, str> {
    match &part.content {
        Content::Text(text) | Content::Thinking { text, .. } | Content::Compaction { text, .. } => {
            (&**text).into()
        }
        Content::Label(text) => (&**text).into(),
        Content::Call(call) => (&*call.arguments).into(),
        Content::Result(result) => joined(&result.parts),
        Content::Media(media) => format!("[{}, which cannot be shown as text]", media.mime).into(),
        _ => part.raw.into(),
    }
}

/// The items of `history`, whose own handle is `whole`, less its thinking and media.
pub(crate) fn readable<'h>(history: &'h [Message<'_>], whole: Handle) -> Vec<Readable<'h>> {
    let calls = Calls::of(history);
    let one = |(number, place, part): (usize, (usize, usize), &'h Part<'_>)| {
        let source: Cow<str> = match (&part.content, history[place.0].role) {
            (Content::Thinking { .. } | Content::Media(_), _) => return None,
            (Content::Call(call), _) => format!("{} call", call.name).into(),
            (Content::Result(_), _) => {
                format!("{} result", calls.call(history, place).map_or("tool", |call| &call.name))
                    .into()
            }
            (_, Role::Assistant) => "assistant".into(),
            (Content::Text(text), Role::User)
                if voices(text).iter().all(|span| span.0 == Voice::User) =>
            {
                "user".into()
            }
            _ => "host".into(),
        };
        let handle = whole.item(number);
        Some(Readable { handle, message: place.0, conversation: None, source, text: text(part) })
    };
    items(history).filter_map(one).collect()
}
