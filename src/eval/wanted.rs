//! What an agent went on to need from the history before a cut.

use std::collections::BTreeSet;

use super::session::Session;
use super::text::{self, holds};
use crate::conversation::{Message, Part, Role, Voice, voices};

/// How many model calls must follow a cut, and how many tool calls are looked at.
const HORIZON: usize = 20;
const MIN_TERM: usize = 6;
const MIN_LINE: usize = 30;
const USER_CHARS: std::ops::RangeInclusive<usize> = 20..=1000;

/// A model call, and the needles that its request should still hold.
pub(super) struct Wanted {
    /// Its index among the session's calls.
    pub call: usize,
    pub history_tokens: usize,
    /// Terms, lines and the user's messages.
    pub needles: [Vec<String>; 3],
}

/// `count` evenly spaced cuts, from the first call whose history is twice `budget` to the last that
/// enough calls follow.
pub(super) fn cuts(session: &Session, budget: usize, count: usize) -> Vec<Wanted> {
    let (sizes, calls) = (session.sizes(), &session.calls);
    let first = calls.partition_point(|&end| sizes[end] / 2 < budget);
    let Some(span) = calls.len().checked_sub(first + HORIZON) else { return Vec::new() };
    let chosen: BTreeSet<_> = (0..count.min(span + 1))
        .map(|cut| first + cut * span / (count.min(span + 1) - 1).max(1))
        .collect();
    let whole = session.parsed();
    let wanted = |call: usize| {
        let (before, after) = whole.conversation.messages.split_at(calls[call]);
        let [terms, lines] = reused(&text::of_messages(before), after);
        Wanted { call, history_tokens: sizes[calls[call]], needles: [terms, lines, typed(before)] }
    };
    chosen.into_iter().map(wanted).collect()
}

/// The terms and lines in the next tool calls that can only have come from `history`.
fn reused(history: &str, after: &[Message<'_>]) -> [Vec<String>; 2] {
    let (mut found, mut shown, mut left) =
        ([BTreeSet::new(), BTreeSet::new()], String::new(), HORIZON);
    for message in after {
        if message.role != Role::Assistant {
            shown += &text::of_messages(std::slice::from_ref(message));
        }
        for call in message.calls().take(left) {
            let arguments = text::of_call(call);
            let pieces: [BTreeSet<_>; 2] =
                [terms(&arguments).collect(), lines(&arguments).collect()];
            for (found, pieces) in found.iter_mut().zip(pieces) {
                let old = |piece: &&str| !holds(&shown, piece) && holds(history, piece);
                found.extend(pieces.into_iter().filter(old).map(String::from));
            }
            left -= 1;
        }
        if left == 0 {
            break;
        }
    }
    found.map(Vec::from_iter)
}

/// Paths, identifiers and hashes.
fn terms(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_./-".contains(c));
    words.map(|word| word.trim_matches(['.', '/', '-'])).filter(|word| {
        let (bytes, has) =
            (word.as_bytes(), |test: fn(&u8) -> bool| word.as_bytes().iter().any(test));
        let camel = || {
            bytes.windows(2).any(|two| two[0].is_ascii_lowercase() && two[1].is_ascii_uppercase())
        };
        word.len() >= MIN_TERM
            && has(u8::is_ascii_alphabetic)
            && (word.contains(['_', '/', '.']) || has(u8::is_ascii_digit) || camel())
    })
}

/// Long lines, without indentation and diff signs.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let bare = text.lines().map(|line| line.trim().trim_start_matches(['+', '-']).trim_start());
    bare.filter(|line| line.chars().count() >= MIN_LINE)
}

fn typed(history: &[Message<'_>]) -> Vec<String> {
    let users = history.iter().filter(|message| message.role == Role::User);
    let spans = users.flat_map(|message| &message.parts).filter_map(Part::as_text).flat_map(voices);
    let typed = spans.filter(|span| span.0 == Voice::User).map(|span| span.1.trim());
    typed.filter(|text| USER_CHARS.contains(&text.chars().count())).map(String::from).collect()
}
