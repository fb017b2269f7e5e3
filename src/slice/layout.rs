//! Finds definitions without a parse: a line that looks like a signature, and the block under it.

use super::document::{Document, Span};
use super::lines::indent;
use super::outline::{Definition, MOST, Role};
use super::signature::{defined_name, is_statement};

/// A definition whose end has not been seen.
struct Open {
    index: usize,
    depth: usize,
    /// It opened with a brace, so a line at the margin, as in a long string, does not end it.
    is_braced: bool,
}

pub(super) fn definitions(document: &Document) -> Vec<Definition> {
    let mut definitions: Vec<Definition> = Vec::new();
    let mut open: Vec<Open> = Vec::new();
    let mut end = 0;
    for (row, line) in document.lines().filter(|(_, line)| !is_aside(line.trim_start())) {
        let (code, depth) = (line.trim_start(), indent(line));
        let name = name_at(document, &row);
        while let Some(last) = open.last_mut().filter(|last| depth <= last.depth) {
            let is_level = depth == last.depth;
            let is_in_head = code.starts_with(['{', ')', '>', ':'])
                || code.starts_with("where")
                || document.text()[..end].trim_end().ends_with("=>")
                || code.starts_with('}') && code.ends_with(['{', '(', '>']);
            if is_level && is_in_head {
                last.is_braced |= code.ends_with('{');
                break;
            } else if last.is_braced && name.is_none() && !code.starts_with('}') {
                break;
            }
            let closes = is_level && (code.starts_with('}') || code == "end");
            definitions[last.index].whole.end = if closes { row.end } else { end };
            open.pop();
        }
        end = row.end;
        if let Some(name) = name.filter(|_| definitions.len() < MOST) {
            let start = row.start + (name.as_ptr().addr() - line.as_ptr().addr());
            let is_function = code.contains('(') && !code.starts_with("class");
            let role = if is_function { Role::Function } else { Role::Type };
            open.push(Open { index: definitions.len(), depth, is_braced: code.ends_with('{') });
            definitions.push(Definition::new(role, start..start + name.len(), row.clone(), row));
        }
    }
    open.into_iter().for_each(|last| definitions[last.index].whole.end = end);
    definitions
}

/// Blank lines, comments, directives, labels and lone macros, whose indentation says nothing.
fn is_aside(code: &str) -> bool {
    let label = code.strip_suffix(':').filter(|label| !matches!(*label, "else" | "try"));
    code.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
        || ["#", "*", "//", "/*"].iter().any(|mark| code.starts_with(mark))
        || label.is_some_and(|label| label.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

/// The name that a definition starting on `row` would have.
pub(super) fn name_at<'a>(document: &'a Document, row: &Span) -> Option<&'a str> {
    defined_name(document.get(row)).or_else(|| name_before_brace(document, row))
}

/// The name in a head such as C's `name(int a,`, whose brace comes on a later line.
fn name_before_brace<'a>(document: &'a Document, row: &Span) -> Option<&'a str> {
    let line = document.get(row).trim_end();
    let before = line.split_once('(')?.0.trim_end();
    let operator =
        before.rfind("operator").filter(|_| before.ends_with(|c: char| c.is_ascii_punctuation()));
    let name = match operator {
        Some(start) => &before[start..],
        None => before.rsplit([' ', '\t', '*', '&', ':']).next()?,
    };
    let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_') && !name.is_empty();
    let is_call = before[..before.len() - name.len()].contains('=') || line.ends_with([';', '{']);
    if !is_name && operator.is_none() || is_call || is_statement(before.trim_start()) {
        return None;
    }
    let depth = indent(line);
    let below = document.rows_from(row.end).take(12).map(|row| document.get(&row).trim_end());
    let mut below = below.filter(|next| !is_aside(next.trim_start()));
    let last = below.find(|next| indent(next) <= depth || next.ends_with([';', '{']))?;
    let opens_below = indent(last) == depth && last.trim_start().starts_with('{');
    let opens_after =
        depth == 0 && line.ends_with(',') && last.ends_with(") {") && !last.contains('(');
    (opens_below || opens_after).then_some(name)
}
