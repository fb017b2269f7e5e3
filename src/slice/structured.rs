//! Slices anything that has an outline: code, Markdown, diffs and search results.

use std::cmp::Reverse;

use super::document::{Document, Span};
use super::outline::{Outline, Role};
use super::picker::Picker;
use super::query::{Asked, Hit, Query};
use crate::search::words;

/// Shows the definitions asked for, then the best matches, inside an outline of the rest.
pub(super) fn pick(picker: &mut Picker, outline: Outline, query: &Query, hits: &[Hit]) {
    let document = picker.document;
    let window = |picker: &mut Picker, hit: &Hit, context| {
        let shown = picker.take(document.with_context(&hit.row, context, context))
            || picker.take(hit.row.clone());
        shown && take_heads(picker, &outline, outline.around(hit.at))
    };
    picker.within(60, |picker| {
        picker
            .offer(hits.iter().filter(|hit| hit.is_pattern), |picker, hit| window(picker, hit, 0));
    });

    let named = named(document, &outline, query);
    let is_sure = named.iter().any(|&(_, asked)| asked > Asked::Perhaps);
    let named: Vec<_> = named.into_iter().map(|(index, _)| index).collect();
    let whole = |index: usize| outline.definitions[index].whole.clone();
    let (mut fitted, mut too_large) = (Vec::new(), Vec::new());
    for (rank, &index) in named.iter().enumerate() {
        // Words that are names by chance must leave room for what the sentence is about.
        picker.within(if is_sure || rank == 0 { 100 } else { 35 }, |picker| {
            let from_head = outline.definitions[index].head.start..whole(index).end;
            let fits = picker.take(whole(index)) || picker.take(from_head);
            if fits { &mut fitted } else { &mut too_large }.push(index);
        });
        if too_large.len() > 64 {
            break;
        }
    }
    picker.offer(&fitted, |picker, &index| take_heads(picker, &outline, Some(index)));
    picker.within(50, |picker| {
        picker.take_each(fitted.iter().map(|&index| preamble(document, whole(index).start)));
        picker.offer(&too_large, |picker, &index| take_heads(picker, &outline, Some(index)));
    });
    // Of one that is too large, its members and its start; but not if it only qualifies another.
    if let Some(&index) = too_large.first().filter(|&index| named.first() == Some(index)) {
        picker.within(if is_sure { 85 } else { 40 }, |picker| {
            let is_member = |member: usize| outline.definitions[member].parent == Some(index);
            picker.within(70, |picker| take_outline(picker, &outline, is_member));
            picker.take_start(whole(index));
        });
    }

    let best = hits.first().map_or(0.0, |hit| hit.score);
    let strong = || hits.iter().take_while(|hit| hit.score * 2.0 >= best);
    if !is_sure {
        picker.within(65, |picker| {
            picker.within(40, |picker| {
                picker.offer(hits.first(), |picker, hit| window(picker, hit, 0))
            });
            picker.offer(ranked(document, &outline, query, hits), |picker, (index, hit)| {
                picker.take(whole(index)) && take_heads(picker, &outline, Some(index))
                    || window(picker, hit, 2)
            });
        });
    }
    picker.within(40, |picker| picker.offer(strong(), |picker, hit| window(picker, hit, 0)));
    take_outline(picker, &outline, |_| true);
    picker.within(70, |picker| picker.offer(hits, |picker, hit| window(picker, hit, 1)));
    picker.widen();
}

/// The definitions that the query names, the likeliest first.
fn named(document: &Document, outline: &Outline, query: &Query) -> Vec<(usize, Asked)> {
    let mut named = Vec::new();
    for (index, found) in outline.definitions.iter().enumerate() {
        let name = document.get(&found.name);
        let asked = query.asks_for(name);
        if asked > Asked::No {
            // In `Decimal.quantize` the other word is on the head of the class, or on its own.
            let is_qualified = outline.lineage(Some(index)).any(|outer| {
                let outer = &outline.definitions[outer];
                let head = document.get(&(outer.head.start..outer.name.end));
                words(head).any(|(_, word)| !name.contains(word) && query.mentions(word))
            });
            // Of plain words, a longer one is less likely to be there by chance.
            let likelihood = Reverse((is_qualified, asked, name.len()));
            named.push((likelihood, found.role == Role::Value, found.depth, index));
        }
    }
    named.sort_unstable();
    named.into_iter().map(|(Reverse((_, asked, _)), .., index)| (index, asked)).collect()
}

/// The definitions that match nearly as well as the best, best first, each with its best hit.
fn ranked<'h>(
    document: &Document,
    outline: &Outline,
    query: &Query,
    hits: &'h [Hit],
) -> Vec<(usize, &'h Hit)> {
    let mut scores = std::collections::BTreeMap::<usize, (f32, f32, &Hit)>::new();
    for hit in hits {
        let Some(index) = outline.around(hit.at) else { continue };
        let found = &outline.definitions[index];
        let (score, weight, _) = scores.entry(index).or_insert((0.0, 1.0, hit));
        // Each further hit counts less, so that length alone does not win.
        *score += hit.score * *weight;
        *weight *= 0.4;
        if found.head.contains(&hit.at) {
            *score += 2.0 * hit.score * query.overlap(document.get(&found.name));
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().collect();
    ranked.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let best = ranked.first().map_or(0.0, |(_, (score, ..))| *score);
    let close = ranked.into_iter().take_while(|(_, (score, ..))| score * 3.0 >= best);
    close.map(|(index, (.., hit))| (index, hit)).collect()
}

/// Shows the head of a definition and of those around it.
fn take_heads(picker: &mut Picker, outline: &Outline, index: Option<usize>) -> bool {
    outline.lineage(index).map(|index| &outline.definitions[index]).all(|found| match &found.note {
        Some(note) => picker.take_noted(found.head.clone(), note),
        None => picker.take(found.head.clone()),
    })
}

/// Shows heads from the outside in: public before private, and values last.
fn take_outline(picker: &mut Picker, outline: &Outline, wanted: impl Fn(usize) -> bool) {
    let mut order: Vec<_> = (0..outline.definitions.len()).filter(|&index| wanted(index)).collect();
    order.sort_by_cached_key(|&index| {
        let found = &outline.definitions[index];
        let name = picker.document.get(&found.name);
        let is_private = name.starts_with('_') && !name.ends_with("__");
        let is_local =
            found.parent.is_some_and(|outer| outline.definitions[outer].role == Role::Function);
        (
            found.role == Role::Value,
            found.depth + usize::from(is_private) * 2 + usize::from(is_local) * 2,
            found.role,
        )
    });
    picker.offer(order, |picker, index| take_heads(picker, outline, Some(index)));
}

/// The comments and attributes just above `start`.
fn preamble(document: &Document, start: usize) -> Span {
    let above = std::iter::successors(Some(document.row_before(start)), |row| {
        Some(document.row_before(row.start))
    });
    let is_preamble = |row: &Span| document.get(row).trim_start().starts_with(['#', '/', '*', '@']);
    above.take(60).take_while(is_preamble).last().map_or(start, |row| row.start)..start
}
