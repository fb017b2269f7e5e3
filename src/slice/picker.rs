//! Spends a budget on parts of a document. Every slicer is an order of offers to a picker.

use std::collections::{BTreeMap, VecDeque};

use super::document::{Document, Span};
use super::render;
use crate::tokens::Counter;

/// After this many refusals in a row, the room that is left is not worth searching for.
const PATIENCE: usize = 12;

pub(crate) struct Picker<'a> {
    pub document: &'a Document<'a>,
    counter: &'a dyn Counter,
    budget: usize,
    /// What may be spent by the end of the current step.
    ceiling: usize,
    /// The sum of the parts' counts, which is close to the count of the whole.
    spent: usize,
    gap_cost: usize,
    /// The end of each run of shown text, by its start.
    shown: BTreeMap<usize, usize>,
    notes: BTreeMap<usize, String>,
    /// What was taken, most important first, with what was spent before it.
    history: Vec<(Span, usize)>,
}

impl<'a> Picker<'a> {
    pub fn new(document: &'a Document<'a>, counter: &'a dyn Counter, budget: usize) -> Self {
        let last = document.number(document.line_index(document.len() / 2)).unwrap_or(1000);
        let in_lines = counter.count(&format!("… lines {last}-{last}\n"));
        let gap_cost = in_lines + usize::from(last == 1);
        let (shown, notes, history) = Default::default();
        Self {
            document,
            counter,
            budget,
            ceiling: budget,
            spent: gap_cost,
            gap_cost,
            shown,
            notes,
            history,
        }
    }

    /// Runs a step that may spend `percent` of the room that is left.
    pub fn within(&mut self, percent: usize, step: impl FnOnce(&mut Self)) {
        let outer = self.ceiling;
        self.ceiling = self.spent + self.room().saturating_mul(percent) / 100;
        step(self);
        self.ceiling = outer;
    }

    pub fn room(&self) -> usize {
        self.ceiling.saturating_sub(self.spent)
    }

    /// Whether all of `span` is shown.
    pub fn has(&self, span: &Span) -> bool {
        self.shown.range(..=span.start).next_back().is_some_and(|(_, &end)| end >= span.end)
    }

    /// Shows all of `span` or, if there is no room, none of it.
    pub fn take(&mut self, span: Span) -> bool {
        if span.is_empty() || self.has(&span) {
            return true;
        }
        let span = self.bridged(span);
        let mut added = Vec::new();
        let mut at = span.start;
        let touched = self.touching(&span);
        for run in touched.iter().chain([&(span.end..span.end)]) {
            added.extend((at < run.start).then_some(at..run.start));
            at = run.end;
        }
        // Spares the work of writing out a part that no tokenizer could fit.
        if added.iter().map(Span::len).sum::<usize>() / 32 > self.room() + self.gap_cost {
            return false;
        }
        let mut text = String::new();
        added.iter().for_each(|part| render::part(self.document, part.clone(), &mut text));
        let reaches = |edge| added.iter().any(|part| part.start == edge || part.end == edge);
        let closed =
            touched.len() + usize::from(reaches(0)) + usize::from(reaches(self.document.len()));
        let base = (self.spent + self.gap_cost).saturating_sub(closed * self.gap_cost);
        let room = self.ceiling.checked_sub(base);
        let Some(cost) = room.and_then(|room| self.counter.count_up_to(&text, room)) else {
            return false;
        };
        self.history.push((span.clone(), self.spent));
        self.spent = base + cost;
        self.show(span);
        true
    }

    /// Extends `span` over a gap to its neighbours that is smaller than the gap's mark.
    fn bridged(&self, span: Span) -> Span {
        let before = self.shown.range(..span.start).next_back().map_or(0, |(_, &end)| end);
        let after =
            self.shown.range(span.end..).next().map_or(self.document.len(), |(&start, _)| start);
        let slight = |gap: Span| {
            let text = self.document.text().get(gap).filter(|text| text.len() < 24);
            text.is_some_and(|text| text.trim().len() < 8 && text.matches('\n').count() < 3)
        };
        let start = if slight(before..span.start) { before } else { span.start };
        start..if slight(span.end..after) { after } else { span.end }
    }

    /// The shown runs that overlap or adjoin `span`, in order.
    fn touching(&self, span: &Span) -> Vec<Span> {
        let runs = self.shown.range(..=span.end).rev().map(|(&start, &end)| start..end);
        let mut runs: Vec<_> = runs.take_while(|run| run.end >= span.start).collect();
        runs.reverse();
        runs
    }

    fn show(&mut self, mut span: Span) {
        for run in self.touching(&span) {
            self.shown.remove(&run.start);
            span = span.start.min(run.start)..span.end.max(run.end);
        }
        self.shown.insert(span.start, span.end);
    }

    /// Shows `span` with a remark after its last visible character.
    pub fn take_noted(&mut self, span: Span, remark: &str) -> bool {
        let place = span.start + self.document.get(&span).trim_end().len();
        if self.notes.contains_key(&place) {
            return self.take(span);
        }
        let note = format!(" [… {remark}]");
        let cost = self.counter.count(&note);
        self.spent += cost;
        let taken = self.spent <= self.ceiling && self.take(span);
        if taken {
            self.notes.insert(place, note);
        } else {
            self.spent -= cost;
        }
        taken
    }

    /// Offers each item in turn to `take`, until too many in a row are refused.
    pub fn offer<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut take: impl FnMut(&mut Self, T) -> bool,
    ) {
        let mut refused = 0;
        for item in items {
            refused = if take(self, item) { 0 } else { refused + 1 };
            if refused == PATIENCE {
                break;
            }
        }
    }

    /// Shows those of `spans` that fit.
    pub fn take_each(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.offer(spans, Self::take);
    }

    /// Shows `spans` up to the first that does not fit.
    pub fn take_while_room(&mut self, spans: impl IntoIterator<Item = Span>) {
        let _ = spans.into_iter().all(|span| self.take(span));
    }

    /// Shows as much of the start of `span` as fits.
    pub fn take_start(&mut self, span: Span) {
        let rows = self.document.rows_from(span.start).take_while(|row| row.start < span.end);
        self.take_while_room(rows.map(|row| row.start..row.end.min(span.end)));
    }

    /// Grows every shown run a row at a time, in turn, until the room is spent. A run stops
    /// growing at a row that `take` refuses.
    pub fn widen_with(&mut self, upwards: bool, mut take: impl FnMut(&mut Self, Span) -> bool) {
        let mut edges: VecDeque<_> = self.shown.values().map(|&end| (end, true)).collect();
        edges.extend(self.shown.keys().filter(|_| upwards).map(|&start| (start, false)));
        while let Some((at, down)) = edges.pop_front() {
            let row = if down { self.document.row_after(at) } else { self.document.row_before(at) };
            if !row.is_empty() && !self.has(&row) && take(self, row.clone()) {
                edges.push_back((if down { row.end } else { row.start }, down));
            }
        }
    }

    /// Spends what is left on the text after each shown run, and then before it.
    pub fn widen(&mut self) {
        self.take(self.document.row_after(0));
        self.widen_with(false, Self::take);
        self.widen_with(true, Self::take);
    }

    /// The text, its count, and whether all that was taken is in it.
    ///
    /// Counts do not simply add, so the whole is counted again, and the least important parts are
    /// given back until it fits.
    pub fn finish(mut self) -> (String, usize, bool) {
        if self.history.is_empty() {
            // Not one row fits, but part of one may.
            let row = self.document.get(&self.document.row_after(0));
            self.take(0..self.counter.prefix(row, self.room().saturating_sub(self.gap_cost)).len());
        }
        let mut attempt = 0;
        loop {
            let runs = self.shown.iter().map(|(&start, &end)| start..end);
            let text = render::slice(self.document, runs, &self.notes);
            let tokens = self.counter.count(&text);
            if tokens <= self.budget {
                return (text, tokens, attempt == 0);
            } else if self.history.is_empty() {
                return (String::new(), 0, false);
            }
            let target =
                self.spent.saturating_sub((tokens - self.budget).max(1 << attempt.min(30)));
            while let Some((_, before)) = self.history.pop() {
                self.spent = before;
                if before <= target {
                    break;
                }
            }
            self.shown.clear();
            for index in 0..self.history.len() {
                self.show(self.history[index].0.clone());
            }
            attempt += 1;
        }
    }
}
