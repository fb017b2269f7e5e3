//! Slices logs, and any text with no structure to follow.

use foldhash::{HashMap, HashSet};

use super::document::{Document, Span};
use super::lines::{is_failure, is_verdict, shape};
use super::picker::Picker;
use super::query::Hit;

/// How many different lines are counted.
const SHAPES: usize = 1 << 17;
/// How many failures are remembered from each end of a log.
const FAILURES: usize = 2000;
/// A line that occurs this often is shown once, with its count.
const REPEATS: usize = 8;

/// Shows failures, the closing summary and matches, then whatever is not a repeat.
pub(super) fn pick(picker: &mut Picker, hits: &[Hit]) {
    let document = picker.document;
    let mut repeats = Repeats::count(document);
    let failures = failures(document);
    let context = |row: &Span, before, after| document.with_context(row, before, after);

    picker.within(30, |picker| picker.take_each(hits.iter().take(1).map(|hit| hit.row.clone())));
    picker.within(20, |picker| repeats.take_run(picker, document.rows_backwards().take(4)));
    picker.within(if hits.is_empty() { 70 } else { 55 }, |picker| {
        // The first failure is usually the cause, and what follows it says where.
        picker.offer(failures.first(), |picker, row| repeats.take(picker, row.clone()));
        picker.within(45, |picker| {
            for row in failures.iter().take(3) {
                if repeats.take(picker, row.clone()) {
                    picker.take_each(heading(document, row));
                    repeats.take_run(picker, document.rows_from(row.end).take(3));
                }
            }
        });
        picker.offer(&failures, |picker, row| {
            repeats.is_shown(row) || repeats.take(picker, row.clone())
        });
    });
    picker.within(15, |picker| repeats.take_run(picker, document.rows_from(0).take(2)));
    picker.within(if failures.is_empty() { 70 } else { 50 }, |picker| {
        let mut seen = HashSet::default();
        let differs =
            |hit: &&Hit| seen.insert((shape(document.get(&hit.row)), hit.score.to_bits()));
        picker.offer(hits.iter().filter(differs), |picker, hit| {
            repeats.take(picker, hit.row.clone())
        });
    });
    picker.within(50, |picker| {
        let rows = failures.iter().take(8).chain(hits.iter().take(3).map(|hit| &hit.row));
        picker.take_each(rows.map(|row| context(row, 1, 1)));
    });
    // Failures and matches that differ only in a number may still be different facts.
    picker.within(60, |picker| {
        let mut seen = HashSet::default();
        let best = hits.first().map_or(0.0, |hit| hit.score);
        let strong = hits.iter().take_while(|hit| hit.is_pattern || hit.score >= best);
        let rows = strong.map(|hit| &hit.row).chain(&failures);
        picker.take_each(rows.filter(|row| seen.insert(document.get(row))).cloned());
    });
    picker.widen_with(true, |picker, row| !repeats.is_shown(&row) && repeats.take(picker, row));
    let firsts = std::mem::take(&mut repeats.firsts);
    picker.offer(firsts, |picker, row| repeats.is_shown(&row) || repeats.take(picker, row));
}

/// Spends what is left on lines that differ only in their numbers, which may be data.
pub(super) fn fill(picker: &mut Picker) {
    let document = picker.document;
    picker.widen_with(true, |picker, row| {
        let copies = |other: Span| document.get(&other) == document.get(&row);
        !copies(document.row_before(row.start))
            && !copies(document.row_after(row.end))
            && picker.take(row)
    });
}

/// The line above a failure that stands apart under it, which is how linters name the place.
fn heading(document: &Document, row: &Span) -> Option<Span> {
    let blank = document.row_before(row.start);
    let is_apart = document.get(row).starts_with(' ') && document.get(&blank).trim().is_empty();
    is_apart.then(|| document.row_before(blank.start))
}

/// Shows the failures that a text reports, with the line after each, and then its last lines.
pub(super) fn keep_failures(picker: &mut Picker) {
    let document = picker.document;
    let failures = failures(document);
    if !failures.is_empty() {
        picker.within(75, |picker| {
            picker.offer(&failures, |picker, row| {
                picker.take(document.with_context(row, 0, 1)) || picker.take(row.clone())
            })
        });
        picker.take_while_room(document.rows_backwards().take(2));
    }
}

/// The rows that report a failure, from both ends in turn: verdicts first, repeats last.
pub(super) fn failures(document: &Document) -> Vec<Span> {
    let mut counts = HashMap::<u64, usize>::default();
    let (mut distinct, mut repeated) = (std::collections::VecDeque::new(), Vec::new());
    for row in document.rows_from(0).filter(|row| is_failure(document.get(row).trim_end())) {
        if counts.len() == SHAPES {
            counts.clear();
        }
        if *counts.entry(shape(document.get(&row))).and_modify(|count| *count += 1).or_insert(1)
            == 1
        {
            distinct.push_back(row);
            if distinct.len() > 2 * FAILURES {
                distinct.remove(FAILURES);
            }
        } else if repeated.len() < FAILURES {
            repeated.push(row);
        }
    }
    let (verdicts, others): (Vec<_>, _) =
        distinct.into_iter().partition(|row| is_verdict(document.get(row)));
    let from_both_ends = |rows: Vec<Span>| {
        let index = |turn, len| if turn % 2 == 0 { turn / 2 } else { len - 1 - turn / 2 };
        (0..rows.len()).map(move |turn| rows[index(turn, rows.len())].clone())
    };
    from_both_ends(verdicts).chain(from_both_ends(others)).chain(repeated).collect()
}

/// Knows which lines are alike but for their numbers, and which of those are shown.
struct Repeats<'a> {
    document: &'a Document<'a>,
    counts: HashMap<u64, usize>,
    /// The first row of each shape.
    firsts: Vec<Span>,
    shown: HashSet<u64>,
}

impl<'a> Repeats<'a> {
    fn count(document: &'a Document<'a>) -> Self {
        let (mut counts, mut firsts) = (HashMap::default(), Vec::new());
        for row in document.rows_from(0) {
            let Some(shape) = Self::shape(document, &row) else { continue };
            if let Some(count) = counts.get_mut(&shape) {
                *count += 1;
            } else if counts.len() < SHAPES {
                counts.insert(shape, 1);
                firsts.push(row);
            }
        }
        Self { document, counts, firsts, shown: HashSet::default() }
    }

    /// Only whole lines repeat, and blank ones are not worth a count.
    fn shape(document: &Document, row: &Span) -> Option<u64> {
        let is_line = document.starts_line(row.start)
            && (document.starts_line(row.end) || row.end == document.len());
        is_line.then(|| shape(document.get(row))).filter(|&shape| shape != 0)
    }

    /// The shape of a row that repeats, and how often.
    fn repeat(&self, row: &Span) -> Option<(u64, usize)> {
        let shape = Self::shape(self.document, row)?;
        let count = *self.counts.get(&shape)?;
        // Brackets and rules recur between things that differ.
        let is_filler = count < 200 && !self.document.get(row).contains(char::is_alphanumeric);
        (count >= REPEATS && !is_filler).then_some((shape, count))
    }

    fn is_shown(&self, row: &Span) -> bool {
        self.repeat(row).is_some_and(|(shape, _)| self.shown.contains(&shape))
    }

    /// Shows a row, with its count if it is the first of its kind to be shown.
    fn take(&mut self, picker: &mut Picker, row: Span) -> bool {
        match self.repeat(&row).filter(|(shape, _)| !self.shown.contains(shape)) {
            Some((shape, count)) => {
                picker.take_noted(row, &format!("{count} like this")) && self.shown.insert(shape)
            }
            None => picker.take(row),
        }
    }

    fn take_run(&mut self, picker: &mut Picker, mut rows: impl Iterator<Item = Span>) {
        let _ = rows.all(|row| self.take(picker, row));
    }
}
