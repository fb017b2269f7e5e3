//! The definitions of a text: functions and types in code, sections in anything else.

use super::document::{Document, Span};
use super::lines::indent;
use super::signature::{defined_name, is_statement};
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
        return Outline::new(by_layout(document));
    };
    let (mut definitions, mut unclear) = (parsed.definitions, parsed.unclear);
    if !unclear.is_empty() {
        unclear.sort_by_key(|span| span.start);
        let mut reach = 0;
        unclear
            .iter_mut()
            .for_each(|span| (reach, span.end) = (reach.max(span.end), reach.max(span.end)));
        let is_unclear = |whole: &Span| {
            let before = unclear.partition_point(|span| span.start < whole.end);
            before > 0 && unclear[before - 1].end > whole.start
        };
        let known: foldhash::HashMap<_, _> = definitions
            .iter()
            .enumerate()
            .map(|(index, found)| (found.name.start, index))
            .collect();
        for guess in by_layout(document).into_iter().filter(|guess| is_unclear(&guess.whole)) {
            match known.get(&guess.name.start) {
                // An error can end a definition early, or make it swallow the rest of the file.
                Some(&index) if guess.whole.end > guess.head.end => {
                    let found = &mut definitions[index];
                    (found.whole.end, found.role) = (guess.whole.end, found.role.min(guess.role));
                }
                Some(_) => {}
                None => definitions.push(guess),
            }
        }
    }
    Outline::new(definitions)
}

/// Takes a line that looks like a signature, and what is indented under it, for a definition.
fn by_layout(document: &Document) -> Vec<Definition> {
    let mut definitions: Vec<Definition> = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut end = 0;
    for (row, line) in document.lines() {
        let (code, depth) = (line.trim_start(), indent(line));
        let is_label = code.strip_suffix(':').is_some_and(|label| !label.contains(' '));
        if code.is_empty()
            || code.starts_with(['#', '*'])
            || code.starts_with("//")
            || code.starts_with("/*")
            || is_label && code != "else:" && code != "try:"
        {
            continue;
        }
        while let Some(&(index, _)) = open.last().filter(|&&(_, outer)| depth <= outer) {
            let is_level = open.last().is_some_and(|&(_, outer)| depth == outer);
            let continues = code.starts_with(['{', ')', '>', ':'])
                || code.starts_with("where")
                || code.starts_with('}') && code.ends_with(['{', '(', '>']);
            if is_level && continues {
                break;
            }
            let closes = is_level && (code.starts_with('}') || code == "end");
            definitions[index].whole.end = if closes { row.end } else { end };
            open.pop();
        }
        end = row.end;
        let name = defined_name(line).or_else(|| name_before_brace(document, &row));
        if let Some(name) = name.filter(|_| definitions.len() < MOST) {
            let start = row.start + (name.as_ptr().addr() - line.as_ptr().addr());
            let role = if code.contains('(') && !code.starts_with("class") {
                Role::Function
            } else {
                Role::Type
            };
            open.push((definitions.len(), depth));
            definitions.push(Definition::new(role, start..start + name.len(), row.clone(), row));
        }
    }
    open.into_iter().for_each(|(index, _)| definitions[index].whole.end = end);
    definitions
}

/// The name in a head such as C's `name(int a,` whose brace opens a later line at its own depth.
fn name_before_brace<'a>(document: &'a Document, row: &Span) -> Option<&'a str> {
    let line = document.get(row);
    let before = line.split_once('(')?.0.trim_end();
    let name = before.rsplit([' ', '\t', '*', '&', ':']).next()?;
    let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_') && !name.is_empty();
    if !is_name
        || before.contains(['=', '.'])
        || line.trim_end().ends_with([';', '{'])
        || is_statement(before.trim_start())
    {
        return None;
    }
    let mut next = document.rows_from(row.end).take(12).map(|row| document.get(&row));
    let level = next.find(|next| indent(next) <= indent(line) || next.trim_end().ends_with(';'))?;
    (indent(level) == indent(line) && level.trim_start().starts_with('{')).then_some(name)
}
