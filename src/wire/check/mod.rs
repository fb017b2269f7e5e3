//! The rules whose breach makes a provider answer 400.

pub(super) mod anthropic;

use std::fmt;

use super::{Format, ReadError, Request};
use crate::conversation::{Calls, Content, Family, Lineage, Message, Role, ToolResult};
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

/// Responses takes a function's output that names no call.
pub(super) fn needs_no_call(result: &ToolResult<'_>, format: Format) -> bool {
    format == Format::OpenAiResponses && result.id.is_empty()
}
