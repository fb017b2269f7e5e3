//! Anthropic's rules. Repairs and folds ask the same questions.

use foldhash::{HashMap, HashSet};

use super::Checker;
use crate::conversation::{Content, Family, Lineage, Message, Part, Role, Thinking, items};
use crate::json::Value;
use crate::wire::Format;

pub(in crate::wire) const MAX_CACHE_MARKS: usize = 4;
const MAX_MESSAGES: usize = 100_000;
/// Anthropic takes fewer for a model with a small window.
pub(crate) const MAX_IMAGES: usize = 600;

impl Checker<'_, '_> {
    pub(super) fn anthropic(&mut self) {
        let messages = self.messages;
        if messages.len() > MAX_MESSAGES {
            self.at(MAX_MESSAGES, "more than 100,000 messages");
        }
        if messages
            .get(self.request.loose_system())
            .is_some_and(|first| first.role != Role::User && !first.has_compaction())
        {
            self.at(0, "the first message must be the user's");
        }
        let prefilled = messages
            .last()
            .is_some_and(|last| last.role == Role::Assistant && !has_server_tool(last));
        if prefilled && !self.model.takes_prefill() {
            self.at(
                messages.len() - 1,
                "from Claude 4.6, the last message may not be the assistant's",
            );
        }
        self.anthropic_blocks();
        for (at, _) in stranded_server_calls(messages) {
            self.at(at, "while a server tool has no result, only tool results may follow");
        }
        let read = &messages[self.request.conversation.ignored()..];
        if read.iter().map(Message::images).sum::<usize>() > MAX_IMAGES {
            self.report("messages", "more than 600 images");
        }
        if self.request.conversation.options.thinking == Thinking::Required
            && let Some(at) = turn_without_thinking(messages)
        {
            self.at(at, "with thinking enabled, the assistant's current turn must open with a thinking block");
        }
        for (key, least) in [("temperature", 1.0), ("top_p", 0.99), ("top_k", f64::INFINITY)] {
            let value = self.request.root().get(key);
            if value.exists()
                && !value.raw().parse().is_ok_and(|value| (least..=1.0).contains(&value))
                && self.model.since(Family::Claude, 4, 7)
            {
                self.report(key, "from Claude 4.7, sampling settings must keep their defaults");
            }
        }
        self.cache_marks();
        self.deferred_tools();
    }

    fn anthropic_blocks(&mut self) {
        let messages = self.messages;
        let (mut ids, mut past_results) = (HashSet::default(), false);
        let first_in_history = self.request.loose_system().max(1);
        for ((at, value), message) in self.elements().zip(messages) {
            let prefill = at + 1 == messages.len() && message.role == Role::Assistant;
            let blank = message
                .parts
                .iter()
                .filter_map(Part::as_text)
                .any(|text| text.trim_start().is_empty());
            if (blank || message.parts.is_empty())
                && !prefill
                && !value.get("output_config").exists()
            {
                self.at(at, "content and text blocks may not be empty or only white space");
            }
            if message.role == Role::System && at >= first_in_history {
                if is_refused_by(message, self.model) {
                    self.at(at, "this model takes no system message in its history");
                } else if !system_is_placed(messages, at) {
                    self.at(at, "a system message must follow a user turn, and be followed by the assistant or nothing");
                }
            }
            past_results &= message.role == Role::User;
            for part in &message.parts {
                match &part.content {
                    Content::Result(_) if past_results => {
                        self.at(at, "tool results must come before any other content")
                    }
                    Content::Result(_) => {}
                    Content::Call(call) if !is_plain_id(&call.id) => {
                        self.at(
                            at,
                            format!(
                                "tool call id `{}` may hold only letters, digits, _ and -",
                                call.id
                            ),
                        );
                    }
                    Content::Call(call) if !ids.insert((at, &call.id)) => self
                        .at(at, format!("tool call id `{}` is used twice in one message", call.id)),
                    Content::Thinking { opaque, .. } if opaque.is_empty() => {
                        self.at(at, "a thinking block has no signature")
                    }
                    _ => past_results = message.role == Role::User,
                }
            }
        }
    }

    fn cache_marks(&mut self) {
        let marks = cache_marks(self.request.root());
        if marks.len() > MAX_CACHE_MARKS {
            self.report(
                "cache_control",
                format!("{} cache marks, where 4 are allowed", marks.len()),
            );
        }
        if marks.windows(2).any(|pair| !is_long_lived(pair[0]) && is_long_lived(pair[1])) {
            self.report("cache_control", "a 1h cache mark may not follow a 5m one");
        }
        if marks.iter().any(|block| block.get("type").text().ends_with("thinking")) {
            self.report("cache_control", "a thinking block may not take a cache mark");
        }
        if marks.iter().any(|block| block.get("defer_loading").is_true()) {
            self.report("tools", "a deferred tool may not take a cache mark");
        }
    }

    fn deferred_tools(&mut self) {
        let tools = &self.request.conversation.tools;
        if !tools.is_empty() && tools.iter().all(|tool| tool.deferred) {
            self.report("tools", "at least one tool must not be deferred");
        }
        // A toolset's members are not in the request.
        if tools.iter().any(|tool| tool.kind.contains("toolset")) {
            return;
        }
        let mut known: HashSet<_> = tools.iter().map(|tool| &tool.name).collect();
        for (at, message) in self.messages.iter().enumerate() {
            for part in message.leaves() {
                match &part.content {
                    Content::Tools(tools) => known.extend(tools.iter().map(|tool| &tool.name)),
                    Content::ToolReference(name) if !known.contains(name) => {
                        self.at(at, format!("tool reference `{name}` names no tool"))
                    }
                    _ => {}
                }
            }
        }
    }
}

pub(in crate::wire) fn is_plain_id(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

pub(in crate::wire) fn has_server_tool(message: &Message<'_>) -> bool {
    message.has(|content| matches!(content, Content::Other { link: Some(_), .. }))
}

/// The places of the calls of the provider's own tools that never got a result, in replies whose
/// other calls were answered with more than results.
pub(in crate::wire) fn stranded_server_calls(messages: &[Message<'_>]) -> Vec<(usize, usize)> {
    let mut open = HashMap::default();
    for (_, place, part) in items(messages) {
        match &part.content {
            Content::Other { kind, link: Some(id) } if kind == "server_tool_use" => {
                open.insert(id, place)
            }
            Content::Other { link: Some(id), .. } => open.remove(id),
            _ => None,
        };
    }
    let is_interrupted = |&(at, _): &(usize, usize)| {
        let mut answer = messages[at + 1..].iter().take_while(|next| next.role == Role::User);
        messages[at].calls().next().is_some()
            && answer.any(|next| next.has(|content| !matches!(content, Content::Result(_))))
    };
    let mut stranded: Vec<_> = open.into_values().filter(is_interrupted).collect();
    stranded.sort_unstable();
    stranded
}

/// Whether `system` is words for a `model` that takes no system message in its history. One that
/// changes tools or effort has no other form, and is the provider's to judge.
pub(in crate::wire) fn is_refused_by(system: &Message<'_>, model: Lineage) -> bool {
    !model.takes_system_messages()
        && system.parts.iter().all(|part| part.as_text().is_some())
        && !system.raw.contains("\"output_config\"")
}

/// Whether Anthropic takes a system message at `at`.
pub(in crate::wire) fn system_is_placed(messages: &[Message<'_>], at: usize) -> bool {
    messages[..at]
        .last()
        .is_some_and(|before| before.role != Role::Assistant || has_server_tool(before))
        && messages.get(at + 1).is_none_or(|next| next.role != Role::User)
}

/// The message that opens the assistant's unfinished turn, if it does not start with thinking.
pub(in crate::wire) fn turn_without_thinking(messages: &[Message<'_>]) -> Option<usize> {
    let spoke = |message: &Message| {
        message.role == Role::User && message.has(|content| !matches!(content, Content::Result(_)))
    };
    let start = messages.iter().rposition(spoke)?;
    let at = (start..messages.len()).find(|&at| messages[at].role == Role::Assistant)?;
    (!messages[at].parts.is_empty() && !opens_with_thinking(&messages[at])).then_some(at)
}

pub(in crate::wire) fn opens_with_thinking(message: &Message<'_>) -> bool {
    message.parts.first().is_some_and(|first| matches!(first.content, Content::Thinking { .. }))
}

/// Everything in an Anthropic request that has a cache mark, in the order of the prompt.
pub(in crate::wire) fn cache_marks<'d, 'a>(root: Value<'d, 'a>) -> Vec<Value<'d, 'a>> {
    fn visit<'d, 'a>(holder: Value<'d, 'a>, marks: &mut Vec<Value<'d, 'a>>) {
        let inner = holder.get("content").or(holder.get("source").get("content"));
        inner.items().for_each(|block| visit(block, marks));
        marks.extend(Some(holder).filter(|holder| holder.get("cache_control").exists()));
    }
    let blocks =
        Format::Anthropic.list(root).items().flat_map(|message| message.get("content").items());
    let mut marks = Vec::new();
    for holder in
        root.get("tools").items().chain(root.get("system").items()).chain(blocks).chain([root])
    {
        visit(holder, &mut marks);
    }
    marks
}

pub(in crate::wire) fn is_long_lived(marked: Value<'_, '_>) -> bool {
    marked.get("cache_control").get("ttl").text() == "1h"
}
