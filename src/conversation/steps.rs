//! Which result answers which call, and so where a history can be cut.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::{Call, Content, Message, Role, ToolResult};

/// A part's place: the index of its message, then its own.
pub(crate) type Place = (usize, usize);

/// The pairing of calls and results. Ids may repeat or be missing, as they do in real histories.
/// A call that goes on running has several results.
pub(crate) struct Calls {
    call_of: HashMap<Place, Place>,
    result_of: HashMap<Place, Place>,
}

impl Calls {
    pub fn of(messages: &[Message<'_>]) -> Self {
        let mut pairs = Self { call_of: HashMap::default(), result_of: HashMap::default() };
        let mut open: HashMap<&str, VecDeque<Place>> = HashMap::default();
        for (at, message) in messages.iter().enumerate() {
            for (index, part) in message.parts.iter().enumerate() {
                match &part.content {
                    Content::Call(Call { id, name, .. }) => {
                        let waiting =
                            open.entry(if id.is_empty() { name } else { id }).or_default();
                        // An id used again in a later turn leaves its earlier call unanswered.
                        if waiting.back().is_some_and(|earlier| earlier.0 != at) {
                            waiting.clear();
                        }
                        waiting.push_back((at, index));
                    }
                    Content::Result(ToolResult { id, name, is_running, .. }) => {
                        let mut take = |key: &str| {
                            let waiting = open.get_mut(key)?;
                            if *is_running { waiting.front().copied() } else { waiting.pop_front() }
                        };
                        if let Some(call) = take(id).or_else(|| take(name)) {
                            pairs.call_of.insert((at, index), call);
                            pairs.result_of.entry(call).or_insert((at, index));
                        }
                    }
                    _ => {}
                }
            }
        }
        pairs
    }

    pub fn call_place(&self, result: Place) -> Option<Place> {
        self.call_of.get(&result).copied()
    }

    /// The first result of the call.
    pub fn result_place(&self, call: Place) -> Option<Place> {
        self.result_of.get(&call).copied()
    }

    /// The call that the result at `place` answers.
    pub fn call<'m, 'a>(&self, messages: &'m [Message<'a>], place: Place) -> Option<&'m Call<'a>> {
        let (message, part) = self.call_place(place)?;
        match &messages.get(message)?.parts.get(part)?.content {
            Content::Call(call) => Some(call),
            _ => None,
        }
    }
}

/// What may happen at each gap between messages. Gap `i` is just before message `i`.
pub(crate) struct Steps {
    roles: Vec<Role>,
    closed: Vec<bool>,
}

impl Steps {
    pub fn of(messages: &[Message<'_>]) -> Self {
        // For each message, the last one that must stay with it.
        let mut reach: Vec<usize> = (0..messages.len()).collect();
        for (result, call) in Calls::of(messages).call_of {
            reach[call.0] = reach[call.0].max(result.0);
        }
        let mut links: HashMap<&str, usize> = HashMap::default();
        for (at, message) in messages.iter().enumerate() {
            for part in &message.parts {
                let link = match &part.content {
                    Content::Other { link: Some(link), .. } => link,
                    Content::Call(Call { caller, .. }) if !caller.is_empty() => caller,
                    _ => continue,
                };
                let first = *links.entry(link).or_insert(at);
                reach[first] = reach[first].max(at);
            }
        }
        let mut closed = vec![true];
        let mut furthest = 0;
        for (at, end) in reach.into_iter().enumerate() {
            furthest = furthest.max(end);
            closed.push(furthest == at);
        }
        Self { roles: messages.iter().map(|message| message.role).collect(), closed }
    }

    /// Whether no call before `gap` is answered after it.
    pub fn is_closed(&self, gap: usize) -> bool {
        self.closed[gap]
    }

    /// Whether a request to the model could end at `gap`.
    pub fn ends_request(&self, gap: usize) -> bool {
        gap > 0 && self.closed[gap] && self.roles[gap - 1] != Role::Assistant
    }

    /// Whether a reply of the model starts at `gap`, so that the history can be cut there.
    pub fn starts_reply(&self, gap: usize) -> bool {
        self.ends_request(gap) && self.roles.get(gap) == Some(&Role::Assistant)
    }
}
