//! Slices JSON and JSON Lines: the shape, the items that match and the items that stand out.
//!
//! Values are found by their brackets and never built, so a cut-off document works too.

use std::collections::VecDeque;

use super::document::{Document, Span};
use super::picker::Picker;
use super::query::Hit;
use super::table::Survey;

/// Each level reads its text once more, so the depth bounds the time.
const DEEPEST: usize = 12;
/// An item of at most this many bytes is shown whole.
const SMALL: usize = 400;

pub(super) fn pick(picker: &mut Picker, hits: &[Hit]) {
    let document = picker.document;
    let root = 0..document.len();
    let best = hits.first().map_or(0.0, |hit| hit.score);
    // Each round of hits reads the text once, so they are few and best first.
    let (top, strong) = (
        hits.partition_point(|hit| hit.score >= best),
        hits.partition_point(|hit| hit.score * 2.0 >= best),
    );
    picker.within(65, |picker| {
        for round in [&hits[..top], &hits[top..strong]] {
            let mut places: Vec<_> =
                round.iter().take(picker.room() / 16 + 1).map(|hit| hit.at).collect();
            places.sort_unstable();
            take_matches(picker, root.clone(), &places, 0);
        }
    });
    picker.within(30, |picker| {
        let failures = super::log::failures(document);
        let mut places: Vec<_> = failures
            .iter()
            .take(4)
            .map(|row| document.text().floor_char_boundary(row.start.midpoint(row.end)))
            .collect();
        places.sort_unstable();
        take_matches(picker, root.clone(), &places, 0);
    });
    take_shape(picker, root);
    picker.within(50, |picker| picker.take_each(hits.iter().map(|hit| hit.row.clone())));
    picker.widen();
}

/// Shows the small item around each of `places`, and the keys that lead to it.
fn take_matches(picker: &mut Picker, inside: Span, mut places: &[usize], depth: usize) {
    let document = picker.document;
    let mut items = items(document, inside, depth == 0);
    while !places.is_empty()
        && let Some(item) = items.next()
    {
        let here;
        (here, places) = places.split_at(places.partition_point(|&at| at < item.end));
        if here.is_empty() || item.len() <= SMALL && picker.take(shown(document, &item)) {
            continue;
        }
        let opening = match contents(document, &item).filter(|_| depth < DEEPEST) {
            Some(inner) => {
                take_matches(picker, inner.clone(), here, depth + 1);
                // An object's first member is usually what tells it from its neighbours.
                let is_object = document.text()[..inner.start].ends_with('{');
                let start = inner.start..inner.end.min(inner.start + SMALL / 4);
                let first = self::items(document, start.clone(), false).next();
                item.start
                    ..first
                        .filter(|first| is_object && first.end < start.end)
                        .map_or(inner.start, |first| first.end)
            }
            None => {
                picker.take_each(here.iter().map(|&at| document.row_around(at)));
                start_of(document, &item)
            }
        };
        picker.take(shown(document, &opening));
    }
}

/// Shows, from the outside in, each object's members and each list's first and unusual items.
fn take_shape(picker: &mut Picker, root: Span) {
    let document = picker.document;
    let mut queue = VecDeque::from([(root.clone(), root, 0)]);
    while let Some((item, inner, depth)) = queue.pop_front() {
        let is_list = depth == 0 || document.text()[..inner.start].ends_with('[');
        let (mut count, mut chosen, mut last) = (0, Vec::new(), None);
        let mut survey = Survey::default();
        for member in items(document, inner.clone(), depth == 0) {
            count += 1;
            if count == 1 || !is_list && count <= 64 {
                chosen.push(member.clone());
            }
            if member.len() <= SMALL * 16 {
                survey.add(&member, fields(document, &member));
            }
            last = Some(member);
        }
        chosen.extend(survey.unusual().into_iter().take(16));
        chosen.extend(last.filter(|last| last.len() <= SMALL));
        let opening = shown(document, &(item.start..inner.start));
        let opened = if depth == 0 {
            true
        } else if count > chosen.len() {
            picker
                .take_noted(opening, &format!("{count} {}", if is_list { "items" } else { "keys" }))
        } else {
            picker.take(opening)
        };
        if !opened {
            return;
        }
        if depth > 0 {
            picker.take(shown(document, &(inner.end..item.end)));
        }
        picker.within(if queue.is_empty() { 90 } else { 50 }, |picker| {
            picker.offer(chosen, |picker, member| {
                if member.len() <= SMALL && picker.take(shown(document, &member)) {
                    return true;
                }
                match contents(document, &member).filter(|_| depth < DEEPEST) {
                    Some(_) if queue.iter().take(64).any(|(queued, ..)| *queued == member) => true,
                    Some(inner) => {
                        queue.push_back((member, inner, depth + 1));
                        true
                    }
                    None => picker.take(shown(document, &start_of(document, &member))),
                }
            });
        });
    }
}

/// Adds the indentation before `span`, and the comma and line end after it.
fn shown(document: &Document, span: &Span) -> Span {
    let text = document.text();
    let end = span.end + usize::from(text[span.end..].starts_with(','));
    let lines = document.whole_lines(span.start..end);
    let is_blank = |part: Span| text[part].trim().is_empty();
    let start = if is_blank(lines.start..span.start) { lines.start } else { span.start };
    start..if is_blank(end..lines.end) { lines.end } else { end }
}

/// A key and the first words of its long value.
fn start_of(document: &Document, item: &Span) -> Span {
    item.start..document.text().floor_char_boundary(item.end.min(item.start + 100))
}

/// The bytes of `span` that are outside strings, with their offsets.
fn structure<'a>(document: &'a Document, span: Span) -> impl Iterator<Item = (usize, u8)> + 'a {
    let bytes = &document.text().as_bytes()[..span.end];
    let mut at = span.start;
    std::iter::from_fn(move || {
        let found = (at, *bytes.get(at)?);
        at += 1;
        while found.1 == b'"' && at < bytes.len() {
            at = memchr::memchr3(b'"', b'\\', b'\n', &bytes[at..])
                .map_or(bytes.len(), |stop| at + stop + 1);
            if bytes[at - 1] != b'\\' {
                break;
            }
            at += 1;
        }
        Some(found)
    })
}

/// The items or members in `inside`. At the top, a line end separates them too.
fn items<'a>(
    document: &'a Document,
    inside: Span,
    is_top: bool,
) -> impl Iterator<Item = Span> + 'a {
    let mut depth = 0_usize;
    let separators = structure(document, inside.clone()).filter(move |&(_, byte)| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (byte == b',' || is_top && byte == b'\n')
    });
    let mut start = inside.start;
    separators.map(|(at, _)| at).chain([inside.end]).filter_map(move |end| {
        let text = document.text().get(std::mem::replace(&mut start, end + 1)..end)?.trim_start();
        (!text.is_empty()).then(|| end - text.len()..end - text.len() + text.trim_end().len())
    })
}

/// What is between the brackets of an item whose value is a list or an object.
fn contents(document: &Document, item: &Span) -> Option<Span> {
    let (open, _) = structure(document, item.clone()).find(|(_, byte)| b"[{".contains(byte))?;
    let is_closed = item.end > open + 1 && document.get(item).ends_with([']', '}']);
    Some(open + 1..item.end - usize::from(is_closed))
}

/// The keys and values of an object; anything else is one value without a key.
fn fields<'a>(
    document: &'a Document<'a>,
    item: &Span,
) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let inner = contents(document, item).unwrap_or(item.clone());
    items(document, inner, false).map(|member| {
        let mut outside =
            structure(document, member.clone()).take_while(|(_, byte)| !b"[{".contains(byte));
        match outside.find(|&(_, byte)| byte == b':') {
            Some((colon, _)) => (
                document.get(&(member.start..colon)),
                document.get(&(colon + 1..member.end)).trim_start(),
            ),
            None => ("", document.get(&member)),
        }
    })
}
