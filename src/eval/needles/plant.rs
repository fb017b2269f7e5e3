//! Plants needles in a session, and lets the session go on after them.

use std::collections::BTreeMap;

use super::generate::{lookup, work};
use super::needle::{Needle, Speaker, Standing, Statement};
use super::phrases::{Topic, Writer};
use crate::conversation::{Action, Calls, Content, Message, Part, Role, Voice, host_note, voices};
use crate::eval::session::{Session, extended};
use crate::json::{Splices, quote};
use crate::wire::Format;

/// How far, as a share of the length, a statement may move to find a text that suits it.
const REACH: f64 = 0.04;
/// A typed message longer than this is mostly a paste.
const MAX_TYPED_BYTES: usize = 400;

/// What a session is about, and the files that it changes.
pub(super) fn survey(session: &Session) -> (Topic, Vec<String>) {
    let (whole, mut files, mut topic) = (session.parsed(), Vec::new(), Topic::Office);
    for call in whole.conversation.messages.iter().flat_map(Message::calls) {
        match Action::of(call) {
            Action::Change(effects) => files.extend(effects.into_iter().map(|effect| effect.path)),
            Action::Run { .. } => topic = Topic::Code,
            _ => {}
        }
    }
    (topic, files)
}

/// `session` up to its last call, continued with generated work if it has fewer than `tokens`.
pub(super) fn lengthened(session: &Session, tokens: usize, writer: &mut Writer) -> Session {
    let sizes = session.sizes();
    let enough = session.calls.iter().find(|&&end| sizes[end] >= tokens);
    let end = enough.or(session.calls.last()).map_or(sizes.len() - 1, |&end| end);
    let mut more = vec![Message::text(Role::Assistant, "That part is finished.")];
    more.extend(work(writer, tokens.saturating_sub(sizes[end]) * 5 / 4));
    let more: Vec<_> = more.iter().flat_map(|message| session.format.write(message)).collect();
    let body = extended(&session.until(end), session.format, more.iter().map(String::as_str));
    session.with_body(body.expect("a part of a session is a request"))
}

/// A session with needles in its first tokens.
pub(super) struct Haystack {
    pub session: Session,
    /// How many messages the planted part has.
    pub planted: usize,
}

/// Plants each needle at its depth in the first `length` tokens of `session`, which has more.
pub(super) fn plant(
    session: &Session,
    length: usize,
    needles: &[(Needle, f64)],
    writer: &mut Writer,
) -> Haystack {
    let (whole, sizes) = (session.parsed(), session.sizes());
    let messages = &whole.conversation.messages;
    let call_at = |tokens: usize| {
        let at = session.calls.partition_point(|&end| sizes[end] < tokens);
        session.calls[at.min(session.calls.len() - 1)]
    };
    let end = call_at(length);
    let mut plot = Plot {
        messages,
        calls: Calls::of(messages),
        edits: BTreeMap::new(),
        added: BTreeMap::new(),
    };
    for (needle, depth) in needles {
        let ordered = needle.statements.iter().filter(|said| said.is != Standing::Decoy).count();
        let (mut earliest, mut rank) = (0, 0);
        for said in &needle.statements {
            let share = if said.is == Standing::Decoy {
                writer.rng.f64()
            } else {
                rank += 1;
                depth * rank as f64 / ordered as f64 + (writer.rng.f64() - 0.75) * REACH
            };
            let [from, to] = [share, share + REACH]
                .map(|share| call_at((share * length as f64) as usize).min(end));
            if said.is == Standing::Decoy {
                plot.place(said, from..to, session.format, writer);
            } else {
                let from = session
                    .calls
                    .iter()
                    .copied()
                    .find(|&gap| gap >= from.max(earliest))
                    .unwrap_or(end);
                earliest = plot.place(said, from.min(end)..to, session.format, writer);
            }
        }
    }
    let (mut all, mut planted) = (Vec::new(), 0);
    for (at, message) in messages.iter().enumerate() {
        all.extend(plot.added.remove(&at).into_iter().flatten());
        planted = if at == end { all.len() } else { planted };
        let mut splices = Splices::new(message.raw);
        for (&(_, leaf), text) in plot.edits.range((at, 0)..(at + 1, 0)) {
            splices.replace(message.leaves().nth(leaf).map_or("", |part| part.slot), quote(text));
        }
        all.push(splices.finish());
    }
    Haystack { session: session.with_body(whole.with_messages(all)), planted }
}

struct Plot<'m, 'a> {
    messages: &'m [Message<'a>],
    calls: Calls,
    /// New texts, by message and leaf.
    edits: BTreeMap<(usize, usize), String>,
    /// New messages, by the one that they stand before.
    added: BTreeMap<usize, Vec<String>>,
}

impl Plot<'_, '_> {
    /// Puts `said` into the first text in `range` that suits it, or else into a message of its own
    /// before the reply that `range` starts with. Returns the first message that comes after it.
    fn place(
        &mut self,
        said: &Statement,
        mut range: std::ops::Range<usize>,
        format: Format,
        writer: &mut Writer,
    ) -> usize {
        let gap = range.start;
        if let Some((place, old)) = range.find_map(|at| self.host(at, said.by)) {
            let text = self.edits.entry(place).or_insert(old);
            if said.by == Speaker::Tool {
                let breaks = text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>();
                text.insert_str(
                    writer.rng.choice(breaks).unwrap_or(text.len()),
                    &format!("\n{}", said.text),
                );
            } else {
                *text = format!("{} {}", text.trim_end(), said.text);
            }
            return place.0 + 1;
        }
        let own = match said.by {
            Speaker::User => vec![Message::text(Role::User, &*said.text)],
            Speaker::Assistant => {
                vec![
                    Message::text(Role::Assistant, &*said.text),
                    Message::text(Role::User, host_note("Continue.")),
                ]
            }
            Speaker::Tool => {
                let [before, after] = [(); 2].map(|()| writer.several("output", 2..12, "\n"));
                lookup(writer, [&*before, &said.text, &after].join("\n")).into()
            }
        };
        self.added
            .entry(gap)
            .or_default()
            .extend(own.iter().flat_map(|message| format.write(message)));
        gap
    }

    /// The text in message `at` where `by` could have said something, and its place.
    fn host(&self, at: usize, by: Speaker) -> Option<((usize, usize), String)> {
        let (message, mut leaf) = (&self.messages[at], 0);
        for (index, part) in message.parts.iter().enumerate() {
            let first = part.leaves().first().filter(|first| first.slot.starts_with('"'));
            let suits = |text: &&str| match (by, message.role, &part.content) {
                (Speaker::Tool, _, Content::Result(_)) => {
                    let action = self.calls.call(self.messages, (at, index)).map(Action::of);
                    let is_output =
                        matches!(action, Some(Action::Run { reads: None, .. } | Action::Other));
                    is_output && text.lines().count() > 2 && !text.starts_with(['{', '['])
                }
                (Speaker::Assistant, Role::Assistant, Content::Text(_)) => {
                    text.trim_end().ends_with(['.', '!'])
                }
                (Speaker::User, Role::User, Content::Text(_)) => {
                    text.len() < MAX_TYPED_BYTES
                        && voices(text).iter().all(|span| span.0 == Voice::User)
                }
                _ => false,
            };
            // A text takes one statement, so that keeping one needle does not keep another.
            let free = !self.edits.contains_key(&(at, leaf));
            if let Some(text) = first.and_then(Part::as_text).filter(suits).filter(|_| free) {
                return Some(((at, leaf), text.into()));
            }
            leaf += part.leaves().len();
        }
        None
    }
}
