//! Writes parts of a document as numbered lines, and the gaps between them as marks.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use super::document::{Document, Span};

/// Writes `parts`, which are in order and apart, with each of `notes` at its offset.
pub(super) fn slice(
    document: &Document,
    parts: impl Iterator<Item = Span>,
    notes: &BTreeMap<usize, String>,
) -> String {
    let mut out = String::new();
    let mut at = 0;
    for shown in parts {
        gap(document, at..shown.start, &mut out);
        at = shown.start;
        for (&place, note) in notes.range(shown.start + 1..=shown.end) {
            part(document, at..place, &mut out);
            out.push_str(note);
            at = place;
        }
        part(document, at..shown.end, &mut out);
        at = shown.end;
    }
    gap(document, at..document.len(), &mut out);
    out
}

/// Writes `span`, with a number before each line that starts in it.
pub(super) fn part(document: &Document, span: Span, out: &mut String) {
    let first = document.line_index(span.start);
    for (index, line) in document.get(&span).split_inclusive('\n').enumerate() {
        if index > 0 || document.starts_line(span.start) {
            number(document, first + index, out);
        }
        out.push_str(line);
    }
}

fn number(document: &Document, index: usize, out: &mut String) {
    if let Some(number) = document.number(index) {
        let _ = write!(out, "{number}\t");
    }
}

/// Marks what `span` hides: the end of a shown line, whole lines, and the start of a shown line.
fn gap(document: &Document, mut span: Span, out: &mut String) {
    let bytes = |hidden: &str, out: &mut String| match hidden.len() {
        0 => {}
        len => drop(write!(out, "[… {len} bytes]")),
    };
    if !document.starts_line(span.start) {
        let Some((rest, _)) = document.get(&span).split_once('\n') else {
            return bytes(document.get(&span), out);
        };
        let content = rest.strip_suffix('\r').unwrap_or(rest);
        bytes(content, out);
        out.extend([&rest[content.len()..], "\n"]);
        span.start += rest.len() + 1;
    }
    let mut lines_end = span.end;
    if span.end < document.len() {
        lines_end = document.get(&span).rfind('\n').map_or(span.start, |end| span.start + end + 1);
    }
    if span.start < lines_end {
        lines(document, document.line_index(span.start)..=document.line_index(lines_end - 1), out);
    }
    if lines_end < span.end {
        number(document, document.line_index(lines_end), out);
        bytes(document.get(&(lines_end..span.end)), out);
    }
}

/// Marks hidden lines. A command that prints several numbered files starts counting again.
fn lines(document: &Document, indices: RangeInclusive<usize>, out: &mut String) {
    let mut runs: Vec<(usize, usize)> = Vec::new();
    if document.is_numbered() {
        for number in indices.clone().filter_map(|index| document.number(index)) {
            let run = runs.pop_if(|(_, last)| *last < number);
            runs.push((run.map_or(number, |(first, _)| first), number));
        }
    } else {
        runs.push((indices.start() + 1, indices.end() + 1));
    }
    let _ = match runs[..] {
        [(first, last)] if first == last => writeln!(out, "… line {first}"),
        [] | [_, _, _, _, _, ..] => writeln!(out, "… {} lines", indices.count()),
        _ => {
            let runs: Vec<_> = runs.iter().map(|(first, last)| format!("{first}-{last}")).collect();
            writeln!(out, "… lines {}", runs.join(", "))
        }
    };
}
