//! Which result answers which call, and so where a history can be cut.

use foldhash::HashMap;

use super::{Call, Content, Message, Role, ToolResult};

/// A part's place: the index of its message, then its own.
pub(crate) type Place = (usize, usize);

/// The pairing of calls and results. Ids may repeat or be missing, as they do in real histories.
/// A call that goes on running has several results.
pub(crate) struct Calls {
    /// How many parts come before each message.
    offsets: Vec<usize>,
    /// For each part: a result's call, or a call's first result.
    partners: Vec<Option<Place>>,
}

impl Calls {
    pub fn of(messages: &[Message<'_>]) -> Self {
        let (mut offsets, mut partners) = (Vec::with_capacity(messages.len()), Vec::new());
        // For each id, the first and the last call that wait. Each names the one after it in `next`.
        let mut open: HashMap<&str, (Place, Place)> = HashMap::default();
        let mut next: HashMap<Place, Place> = HashMap::default();
        for (at, message) in messages.iter().enumerate() {
            offsets.push(partners.len());
            for (index, part) in message.parts.iter().enumerate() {
                let (place, mut partner) = ((at, index), None);
                match &part.content {
                    Content::Call(Call { id, name, .. }) => {
                        let key = if id.is_empty() { name } else { id };
                        match open.get_mut(&**key) {
                            Some((_, last)) if last.0 == at => {
                                next.insert(std::mem::replace(last, place), place);
                            }
                            // An id used again in a later turn leaves its earlier call unanswered.
                            _ => _ = open.insert(key, (place, place)),
                        }
                    }
                    Content::Result(ToolResult { id, name, is_running, .. }) => {
                        let mut take = |key: &str| {
                            let (first, _) = open.get_mut(key)?;
                            Some(match next.get(first) {
                                _ if *is_running => *first,
                                Some(&second) => std::mem::replace(first, second),
                                None => open.remove(key)?.0,
                            })
                        };
                        partner = take(id).or_else(|| take(name));
                    }
                    _ => {}
                }
                partners.push(partner);
                if let Some(call) = partner {
                    partners[offsets[call.0] + call.1].get_or_insert(place);
                }
            }
        }
        Self { offsets, partners }
    }

    fn partner(&self, (message, part): Place) -> Option<Place> {
        *self.partners.get(self.offsets.get(message)? + part)?
    }

    pub fn call_place(&self, result: Place) -> Option<Place> {
        self.partner(result).filter(|&call| call < result)
    }

    /// The first result of the call.
    pub fn result_place(&self, call: Place) -> Option<Place> {
        self.partner(call).filter(|&result| result > call)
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
        let calls = Calls::of(messages);
        let mut links: HashMap<&str, usize> = HashMap::default();
        for (at, message) in messages.iter().enumerate() {
            for (index, part) in message.parts.iter().enumerate() {
                if let Some((call, _)) = calls.call_place((at, index)) {
                    reach[call] = reach[call].max(at);
                }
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
