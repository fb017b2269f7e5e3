//! The rules whose breach makes a provider answer 400.

use std::fmt;

use foldhash::HashSet;

use super::{Format, ReadError, Request};
use crate::conversation::{
    Calls, Content, Family, Lineage, Message, Part, Role, Thinking, ToolResult,
};
use crate::json::Value;

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Violation {
    /// A path such as `messages[3]`.
    pub place: String,
    /// What is wrong there.
    pub rule: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.rule)
    }
}

/// Lists the provider rules that `request` breaks. `format` and `model` default to its own.
pub fn check(
    request: &str,
    format: Option<Format>,
    model: Option<&str>,
) -> Result<Vec<Violation>, ReadError> {
    Ok(Request::parse(request, format)?.violations(model))
}

pub(super) const MAX_CACHE_MARKS: usize = 4;
const MAX_MESSAGES: usize = 100_000;
const MAX_IMAGES: usize = 600;

struct Checker<'r, 'a> {
    request: &'r Request<'a>,
    messages: &'r [Message<'a>],
    model: Lineage,
    found: Vec<Violation>,
}

impl Request<'_> {
    /// The lineage of `model`, or else of the request's own.
    pub(super) fn lineage(&self, model: Option<&str>) -> Lineage {
        Lineage::of(model.or(self.conversation.model.as_deref()).unwrap_or_default())
    }

    pub fn violations(&self, model: Option<&str>) -> Vec<Violation> {
        let model = self.lineage(model);
        let mut checker = Checker {
            request: self,
            messages: &self.conversation.messages,
            model,
            found: Vec::new(),
        };
        checker.roles();
        checker.pairs();
        match self.format {
            Format::Anthropic => checker.anthropic(),
            Format::OpenAiChat => checker.chat(),
            Format::OpenAiResponses => checker.responses(),
            Format::Gemini => checker.gemini(),
        }
        checker.found
    }
}

impl<'r, 'a> Checker<'r, 'a> {
    fn report(&mut self, place: &str, rule: impl Into<String>) {
        self.found.push(Violation { place: place.into(), rule: rule.into() });
    }

    fn at(&mut self, index: usize, rule: impl Into<String>) {
        self.report(&format!("{}[{index}]", self.request.format.list_name()), rule);
    }

    fn elements(&self) -> impl Iterator<Item = (usize, Value<'r, 'a>)> + use<'r, 'a> {
        self.request.format.list(self.request.root()).items().enumerate()
    }

    fn role(&self, index: usize) -> Option<Role> {
        self.messages.get(index).map(|message| message.role)
    }

    fn roles(&mut self) {
        let known: &[&str] = match self.request.format {
            Format::Anthropic => &["user", "assistant", "system"],
            Format::OpenAiChat => &["user", "assistant", "system", "developer", "tool", "function"],
            Format::OpenAiResponses => &["user", "assistant", "system", "developer", ""],
            Format::Gemini => &["user", "model", "function", ""],
        };
        for (at, message) in self.elements() {
            let role = message.get("role").text();
            if !known.contains(&&*role) {
                self.at(at, format!("unknown role `{role}`"));
            }
        }
        if self.messages.is_empty() && self.request.conversation.options.server_held.is_none() {
            self.at(0, "a request needs at least one message");
        }
    }

    fn pairs(&mut self) {
        let (format, messages) = (self.request.format, self.messages);
        let calls = Calls::of(messages);
        // The number of the turn that each message is in. Anthropic and Gemini merge neighbours
        // of one role; in Chat, the tool messages after a call are one turn.
        let mut turn = vec![0];
        for (at, pair) in messages.windows(2).enumerate() {
            let joins = match format {
                Format::Anthropic | Format::Gemini => pair[0].role == pair[1].role,
                Format::OpenAiChat => pair[0].has_result() && pair[1].has_result(),
                _ => false,
            };
            turn.push(turn[at] + usize::from(!joins));
        }
        let server_held = self.request.conversation.options.server_held.is_some();
        for (at, message) in messages.iter().enumerate() {
            for (index, part) in message.parts.iter().enumerate() {
                match &part.content {
                    Content::Call(call) => {
                        let fault = match calls.result_place((at, index)) {
                            _ if message.role != Role::Assistant => "is not the assistant's",
                            None if call.is_async => continue,
                            None => "has no result",
                            Some((to, _))
                                if format == Format::OpenAiResponses
                                    || turn[to] == turn[at] + 1 =>
                            {
                                continue;
                            }
                            Some(_) => "is not followed directly by its result",
                        };
                        let name = if call.id.is_empty() { &call.name } else { &call.id };
                        self.at(at, format!("tool call `{name}` {fault}"));
                    }
                    Content::Result(result)
                        if !server_held
                            && calls.call_place((at, index)).is_none()
                            && !needs_no_call(result, format) =>
                    {
                        let name = if result.id.is_empty() { &result.name } else { &result.id };
                        self.at(at, format!("tool result `{name}` answers no call"));
                    }
                    Content::Result(_) if message.role != Role::User => {
                        self.at(at, "a tool result is not in the user's turn")
                    }
                    _ => {}
                }
            }
        }
    }

    fn anthropic(&mut self) {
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
        self.server_tools();
        let is_image = |part: &&Part| matches!(&part.content, Content::Media(it) if it.is_image());
        let read = &messages[self.request.conversation.ignored()..];
        if read.iter().flat_map(Message::leaves).filter(is_image).count() > MAX_IMAGES {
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
                if !self.model.takes_system_messages() {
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

    fn server_tools(&mut self) {
        for (at, pair) in self.messages.windows(2).enumerate() {
            if pair[1].has_result()
                && pair[1].has(|content| !matches!(content, Content::Result(_)))
                && awaits_server(&pair[0])
            {
                self.at(at + 1, "while a server tool has no result, only tool results may follow");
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

    fn chat(&mut self) {
        for (at, message) in self.messages.iter().enumerate() {
            if message.has_result() && message.leaves().any(|part| part.as_text().is_none()) {
                self.at(at, "a tool message may hold only text");
            }
        }
    }

    fn responses(&mut self) {
        for (at, message) in self.messages.iter().enumerate() {
            match message.parts.first().map(|part| &part.content) {
                Some(Content::Thinking { .. }) if self.role(at + 1) != Some(Role::Assistant) => {
                    self.at(at, "a reasoning item lacks the item that followed it");
                }
                Some(Content::Other { kind, .. })
                    if kind == "compaction_trigger" && self.role(at + 1).is_some() =>
                {
                    self.at(at, "compaction_trigger must be the last item");
                }
                _ => {}
            }
        }
    }

    fn gemini(&mut self) {
        let opens_turn = |message: &Message| message.role == Role::User && !message.has_result();
        let turn = self.messages.iter().rposition(opens_turn).unwrap_or(0);
        for (at, message) in self.messages.iter().enumerate() {
            if message.parts.is_empty() {
                self.at(at, "a turn needs at least one part");
            }
            let Some(call) = message.calls().next() else { continue };
            if self.messages[..at].iter().all(|before| before.role != Role::User) {
                self.at(at, "a function call must follow a user or function response turn");
            }
            if at > turn && call.signature.is_empty() && self.model.since(Family::Gemini, 3, 0) {
                self.at(
                    at,
                    "from Gemini 3, a step's first function call needs its thoughtSignature",
                );
            }
        }
    }
}

pub(super) fn is_plain_id(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// Responses takes a function's output that names no call.
pub(super) fn needs_no_call(result: &ToolResult<'_>, format: Format) -> bool {
    format == Format::OpenAiResponses && result.id.is_empty()
}

pub(super) fn has_server_tool(message: &Message<'_>) -> bool {
    message.has(|content| matches!(content, Content::Other { link: Some(_), .. }))
}

/// Whether `reply` calls one of the provider's own tools and lacks its result.
fn awaits_server(reply: &Message<'_>) -> bool {
    let mut open = HashSet::default();
    for part in &reply.parts {
        match &part.content {
            Content::Other { kind, link: Some(id) } if kind == "server_tool_use" => open.insert(id),
            Content::Other { link: Some(id), .. } => open.remove(id),
            _ => continue,
        };
    }
    !open.is_empty()
}

/// Whether Anthropic takes a system message at `at`.
pub(super) fn system_is_placed(messages: &[Message<'_>], at: usize) -> bool {
    messages[..at]
        .last()
        .is_some_and(|before| before.role != Role::Assistant || has_server_tool(before))
        && messages.get(at + 1).is_none_or(|next| next.role != Role::User)
}

/// The message that opens the assistant's unfinished turn, if it does not start with thinking.
pub(super) fn turn_without_thinking(messages: &[Message<'_>]) -> Option<usize> {
    let spoke = |message: &Message| {
        message.role == Role::User && message.has(|content| !matches!(content, Content::Result(_)))
    };
    let start = messages.iter().rposition(spoke)?;
    let at = (start..messages.len()).find(|&at| messages[at].role == Role::Assistant)?;
    (!messages[at].parts.is_empty() && !opens_with_thinking(&messages[at])).then_some(at)
}

pub(super) fn opens_with_thinking(message: &Message<'_>) -> bool {
    message.parts.first().is_some_and(|first| matches!(first.content, Content::Thinking { .. }))
}

/// Everything in an Anthropic request that has a cache mark, in the order of the prompt.
pub(super) fn cache_marks<'d, 'a>(root: Value<'d, 'a>) -> Vec<Value<'d, 'a>> {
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

pub(super) fn is_long_lived(marked: Value<'_, '_>) -> bool {
    marked.get("cache_control").get("ttl").text() == "1h"
}
