//! The definitions of a text: functions and types in code, sections in anything else.

use super::document::{Document, Span};
use super::layout;
use super::syntax::{self, Language};

/// No outline holds more definitions than this.
pub(super) const MOST: usize = 200_000;
/// Definitions nested deeper than this are part of the one around them.
const DEEPEST: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// Holds other definitions: a class, a module, a file in a diff.
    Type,
    Function,
    /// A constant, a field, or a function declared without its body.
    Value,
}

pub(crate) struct Definition {
    pub role: Role,
    pub name: Span,
    /// The lines that stand for it in an outline.
    pub head: Span,
    pub whole: Span,
    pub parent: Option<usize>,
    pub depth: usize,
    /// A remark to show after the head.
    pub note: Option<String>,
}

impl Definition {
    pub fn new(role: Role, name: Span, head: Span, whole: Span) -> Self {
        Self { role, name, head, whole, parent: None, depth: 0, note: None }
    }
}

/// Definitions in the order of the text, each after the one that holds it.
pub(crate) struct Outline {
    pub definitions: Vec<Definition>,
}

impl Outline {
    pub fn new(mut definitions: Vec<Definition>) -> Self {
        definitions.sort_by_key(|found| (found.whole.start, std::cmp::Reverse(found.whole.end)));
        let mut open: Vec<(usize, Span)> = Vec::new();
        for (index, found) in definitions.iter_mut().enumerate() {
            while open
                .pop_if(|(_, outer)| outer.end < found.whole.end || *outer == found.whole)
                .is_some()
            {}
            (found.parent, found.depth) = (open.last().map(|outer| outer.0), open.len());
            if open.len() < DEEPEST {
                open.push((index, found.whole.clone()));
            }
        }
        Self { definitions }
    }

    /// The definition at `index` and those around it, from the inside out.
    pub fn lineage(&self, index: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(index, |&index| self.definitions[index].parent)
    }

    /// The innermost definition that holds byte `at`.
    pub fn around(&self, at: usize) -> Option<usize> {
        let last = self.definitions.partition_point(|found| found.whole.start <= at).checked_sub(1);
        self.lineage(last).find(|&index| at < self.definitions[index].whole.end)
    }
}

/// Outlines code by its syntax tree, and by its layout wherever the parser could not follow.
pub(crate) fn of_code(document: &Document, language: Option<&Language>) -> Outline {
    let Some(parsed) = language.and_then(|language| syntax::parse(language, document)) else {
        return Outline::new(layout::definitions(document));
    };
    let mut definitions = parsed.definitions;
    if parsed.errors.is_empty() && parsed.opaque.is_empty() {
        return Outline::new(definitions);
    }
    let (is_broken, is_opaque) = (overlaps_any(parsed.errors), overlaps_any(parsed.opaque));
    let names = definitions.iter().map(|found| found.name.start);
    let known: foldhash::HashMap<_, _> = names.zip(0..).collect();
    let guesses = layout::definitions(document);
    let starts: Vec<_> = guesses.iter().map(|guess| guess.whole.start).collect();
    for guess in guesses {
        match known.get(&guess.name.start) {
            // An error can end a definition early, or make it swallow those that follow.
            Some(&index) if is_broken(&guess.whole) && guess.whole.end > guess.head.end => {
                let found = &mut definitions[index];
                let next = starts.get(starts.partition_point(|&start| start < guess.whole.end));
                if found.whole.end < guess.whole.end
                    || next.is_some_and(|&next| next < found.whole.end)
                {
                    found.whole.end = guess.whole.end;
                }
                found.role = found.role.min(guess.role);
            }
            None if is_broken(&guess.whole) || is_opaque(&guess.name) => definitions.push(guess),
            _ => {}
        }
    }
    Outline::new(definitions)
}

/// A test for whether a span overlaps any of `spans`.
fn overlaps_any(mut spans: Vec<Span>) -> impl Fn(&Span) -> bool {
    spans.sort_by_key(|span| span.start);
    for index in 1..spans.len() {
        spans[index].end = spans[index].end.max(spans[index - 1].end);
    }
    move |other| {
        let before = spans.partition_point(|span| span.start < other.end);
        before > 0 && spans[before - 1].end > other.start
    }
}
